# SPDX-License-Identifier: MIT
kernel_module = custom_target(
  'kernel-module',
  output: 'virtio_vgpu.ko',
  command: [find_program('build-module'), '@OUTPUT@', '/usr/src/linux-headers-' + kernel_release],
  depend_files: files(
    '../../protocol/virtio_vgpu.h',
    'Kbuild',
    'vgpu_blob.c',
    'vgpu_drv.c',
    'vgpu_drv.h',
    'vgpu_file.c',
    'vgpu_ioctl.h',
    'vgpu_vq.c',
  ),
  install: true,
  install_dir: data_dir / 'vm',
)

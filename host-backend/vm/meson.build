# SPDX-License-Identifier: MIT
vm_channel_sources = files('channel.c')

if have_vm
  vm_init = executable(
    'vgpu-init', 'init.c', 'init-boot.c', vm_channel_sources,
    include_directories: root_include,
    link_args: '-static',
    override_options: 'b_sanitize=none',
  )

  custom_target(
    'vm-image',
    output: ['initramfs.cpio', 'vmlinux', 'bios-256k.bin', 'kvmvapic.bin', 'pvh.bin'],
    command: [find_program('build-image'), '@OUTDIR@', kernel_release, vm_init, kernel_module],
    install: true,
    install_dir: data_dir / 'vm',
  )
endif

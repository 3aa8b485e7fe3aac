# SPDX-License-Identifier: GPL-2.0-only
specific_ss.add(when: 'CONFIG_VIRTIO_VGPU', if_true: files(
  'vgpu-connection.c',
  'vgpu-daemon.c',
  'vgpu-window.c',
  'virtio-vgpu-pci.c',
  'virtio-vgpu.c',
))

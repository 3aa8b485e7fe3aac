# SPDX-License-Identifier: MIT
shared_module(
  'vgpu-audit',
  'audit.c',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: guest_libdir,
)

# What OCL_ICD_VENDORS points to. It names no directory, so the tree can move.
configure_file(
  output: 'vgpu.icd',
  command: ['echo', 'libvgpu-opencl.so'],
  capture: true,
  install_dir: data_dir / 'opencl-vendors',
)

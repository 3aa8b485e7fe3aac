# SPDX-License-Identifier: MIT
shared_module(
  'vgpu-audit',
  'audit.c',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: guest_libdir,
)

# What OCL_ICD_VENDORS points to. It names no directory, so the tree can move.
install_data('vgpu.icd', install_dir: data_dir / 'opencl-vendors')

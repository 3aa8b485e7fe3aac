# SPDX-License-Identifier: MIT
executable(
  'nvidia-smi',
  'fields.c', 'main.c', 'report.c',
  dependencies: [host_common, nvml_headers],
  link_with: guest_nvml,
  install: true,
  install_dir: helper_dir / 'guest-bin',
  install_rpath: '$ORIGIN/../../..' / guest_libdir,
)

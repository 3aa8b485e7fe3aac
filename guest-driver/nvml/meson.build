# SPDX-License-Identifier: MIT
guest_nvml = shared_library(
  'nvidia-ml',
  'errors.c',
  'init.c',
  'queries.c',
  generated['nvml']['outputs'][4],
  dependencies: [guest_link, nvml_headers, generated['nvml']['remote']],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: 1,
  install: true,
  install_dir: guest_libdir,
)

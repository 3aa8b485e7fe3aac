# SPDX-License-Identifier: MIT
host_common = declare_dependency(
  link_with: static_library(
    'vgpu-host-common',
    'environment.c', 'error.c', 'layout.c', 'mode.c', 'startup.c',
    include_directories: root_include,
    dependencies: glib,
  ),
  include_directories: root_include,
  dependencies: glib,
)

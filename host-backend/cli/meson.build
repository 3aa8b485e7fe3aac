# SPDX-License-Identifier: MIT
cli_sources = files(
  'command.c',
  'env.c',
  'main.c',
  'private-daemon.c',
  'route.c',
  'run.c',
)
cli_dependencies = [host_common]

executable('vgpu', cli_sources, dependencies: cli_dependencies, install: true)

# SPDX-License-Identifier: MIT
cli_sources = files(
  'command.c',
  'doctor.c',
  'doctor-machine.c',
  'doctor-probe.c',
  'doctor-program.c',
  'elf-facts.c',
  'env.c',
  'main.c',
  'private-daemon.c',
  'python-libraries.c',
  'route.c',
  'run.c',
  'smi.c',
  'vm.c',
  'vm-qemu.c',
  'vm-relay.c',
) + vm_channel_sources
cli_dependencies = [host_common, dependency('libelf')]

cli_sources += files(
  'bench.c',
  'bench-footprint.c',
  'bench-pair.c',
  'bench-program.c',
  'bench-report.c',
  'bench-result.c',
  'bench-speed.c',
  'bench-torch.c',
  'demo.c',
  'demo-overlap.c',
)
cli_dependencies += [gio, dependency('json-glib-1.0')]

executable('vgpu', cli_sources, dependencies: cli_dependencies, install: true)

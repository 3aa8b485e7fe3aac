# SPDX-License-Identifier: MIT
executable(
  'vgpud',
  'client.c', 'config.c', 'fleet.c', 'library-path.c', 'listener.c', 'main.c', 'mps.c', 'pool.c', 'process.c',
  'record.c', 'runtime-dir.c', 'scrub.c', 'tenant.c', 'worker.c',
  dependencies: [host_common, gio],
  install: true,
)

# SPDX-License-Identifier: MIT
worker_core = files(
  'blobs.c',
  'callbacks.c',
  'dispatch.c',
  'handles.c',
  'main.c',
  'output.c',
  'ring.c',
  'scratch.c',
)

# Each backend adds a dependency with its sources.
worker_backends = []
foreach api : generated.keys()
  subdir(api)
endforeach

worker = executable(
  'vgpu-worker',
  worker_core,
  dependencies: [protocol, glib, threads, worker_backends],
  install: true,
  install_dir: helper_dir,
)

# SPDX-License-Identifier: MIT
toy_parts = custom_target(
  'toy-forwarding',
  input: 'toy.api',
  output: ['toy-remote.h', 'toy-remote.c', 'toy-exports.c', 'toy-dispatch.h', 'toy-dispatch.c'],
  command: [generate, '-I', cuda_root / 'include', '@INPUT@', '@OUTPUT@'],
  env: generator_env,
  depend_files: [generator_sources, 'toy.h'],
)

toy_library = shared_library(
  'toy', 'library.c',
  include_directories: root_include,
  dependencies: [glib, cuda_headers],
  link_with: fake_cuda,
  soversion: 1,
)

toy_worker = executable(
  'toy-worker', toy_parts[3], toy_parts[4],
  objects: worker_objects,
  dependencies: [protocol, glib, threads, cuda_headers],
)

toy_calls = executable(
  'toy-calls', 'cases.c', toy_parts[0], toy_parts[1], toy_parts[2],
  objects: libcuda_objects,
  dependencies: [glib, guest_link, cuda_headers],
)

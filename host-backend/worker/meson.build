# SPDX-License-Identifier: MIT
worker_core = files(
  'blobs.c',
  'callbacks.c',
  'choice.c',
  'dispatch.c',
  'handles.c',
  'main.c',
  'output.c',
  'ring.c',
  'roster.c',
  'scratch.c',
)

# Each backend adds a dependency with its sources.
worker_backends = []
foreach api : generated.keys()
  subdir(api)
endforeach

library_decoders = []
foreach name, outputs : cuda_libraries
  # Thousands of decoders, each dwarfed by the call that it makes: small matters more than fast.
  library_decoders += static_library(
    name + '-dispatch',
    outputs[2],
    outputs[3],
    c_args: ['-fno-inline', '-Wno-deprecated-declarations'],
    dependencies: [protocol, glib, cuda_headers],
    override_options: ['optimization=1', 'debug=false'],
  ).extract_all_objects(recursive: false)
  worker_backends += declare_dependency(sources: outputs[2])
  if fs.is_dir(name)
    subdir(name)
  endif
endforeach

worker = executable(
  'vgpu-worker',
  worker_core,
  objects: library_decoders,
  dependencies: [protocol, glib, threads, worker_backends],
  install: true,
  install_dir: helper_dir,
)

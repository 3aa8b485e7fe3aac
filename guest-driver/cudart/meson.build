# SPDX-License-Identifier: MIT
cudart_generated = custom_target(
  'cudart-calls',
  input: meson.project_source_root() / 'protocol/api/cudart.api',
  output: ['cudart-calls.h', 'cudart-calls.c', 'cudart.map'],
  command: [
    python, '-m', 'generator.runtime', '--soname', 'libcudart.so.13',
    '@INPUT@', cuda_root / 'include', '@OUTPUT@',
  ],
  env: generator_env,
  depend_files: files(
    '../../protocol/generator/headers.py',
    '../../protocol/generator/runtime.py',
    '../../protocol/generator/runtime_forward.py',
    '../../protocol/generator/runtime_spec.py',
  ),
)

# Only the soname libcuda.so.1 is recorded, so this runs on any driver.
cuda_driver_stub = cc.find_library('cuda', dirs: cuda_root / 'lib64/stubs')

cudart_map_source = files('map.c')

libcudart = shared_library(
  'cudart',
  'array.c',
  'context.c',
  'copy-shaped.c',
  'copy.c',
  'device.c',
  'error.c',
  'fill.c',
  'format.c',
  'graph-copy.c',
  'graph.c',
  'image.c',
  'launch.c',
  'memory.c',
  'properties.c',
  'registry.c',
  'texture.c',
  'version.c',
  cudart_map_source,
  cudart_generated[0],
  cudart_generated[1],
  include_directories: root_include,
  dependencies: [cuda_headers, cuda_driver_stub, threads],
  c_args: [
    '-Wno-deprecated-declarations', # deprecated calls are implemented too
    '-fno-strict-aliasing', # the two APIs have twin types
  ],
  link_args: [
    '-Wl,--version-script=' + cudart_generated[2].full_path(),
    '-Wl,-Bsymbolic-functions',
    '-Wl,-z,nodelete', # contexts and registered binaries outlive any one user
  ],
  link_depends: cudart_generated[2],
  gnu_symbol_visibility: 'hidden',
  soversion: '13',
  install: true,
  install_dir: guest_libdir,
)

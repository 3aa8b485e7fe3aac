# SPDX-License-Identifier: MIT
# Only the soname libcuda.so.1 is recorded, so this runs on any driver.
cuda_driver_stub = cc.find_library('cuda', dirs: cuda_root / 'lib64/stubs')

cudart_map_source = files('map.c')
cudart_sources = cudart_map_source + files(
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
)

cudart_toolkits = {'13': cuda_root}
if have_cuda12
  cudart_toolkits += {'12': cuda12_root}
endif

foreach major, toolkit : cudart_toolkits
  cudart_generated = custom_target(
    f'cudart@major@-calls',
    input: meson.project_source_root() / 'protocol/api/cudart.api',
    output: [f'cudart@major@-calls.h', f'cudart@major@-calls.c', f'cudart@major@.map'],
    command: [
      python, '-m', 'generator.runtime', '--major', major,
      '@INPUT@', toolkit / 'include', '@OUTPUT@',
    ],
    env: generator_env,
    depend_files: files(
      '../../protocol/generator/headers.py',
      '../../protocol/generator/runtime.py',
      '../../protocol/generator/runtime_forward.py',
      '../../protocol/generator/runtime_spec.py',
    ),
  )

  # A soversion also makes the link libcudart.so, which only one of them can have.
  shared_library(
    major == '13' ? 'cudart' : 'cudart.so',
    cudart_sources,
    cudart_generated[0],
    cudart_generated[1],
    kwargs: major == '13' ? {'soversion': major} : {'name_suffix': major},
    include_directories: root_include,
    dependencies: [cuda_driver_stub, threads],
    c_args: [
      '-isystem', toolkit / 'include',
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
    install: true,
    install_dir: guest_libdir,
  )
endforeach

# SPDX-License-Identifier: MIT
protocol = declare_dependency(
  link_with: static_library(
    'vgpu-protocol',
    'address.c',
    'message.c',
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root_include,
)

generator_sources = files(
  'generator/__main__.py',
  'generator/annotations.py',
  'generator/code.py',
  'generator/exports.py',
  'generator/guest.py',
  'generator/headers.py',
  'generator/host.py',
  'generator/library.py',
  'generator/model.py',
)
generator_env = {'PYTHONPATH': meson.current_source_dir(), 'PYTHONDONTWRITEBYTECODE': '1'}
generate = [python, '-m', 'generator', '-I', meson.project_source_root()]

# For each API, generated[API] has `remote` for its guest library and `dispatch` for the worker.
generated = {}
foreach api, needs : {
  'cuda': {'flags': ['-I', cuda_root / 'include'], 'more': ['cuda-exports.c'], 'on': have_cuda},
  'opencl': {'flags': [], 'more': [], 'on': true},
  'nvml': {'flags': ['-I', nvml_include], 'more': ['nvml-exports.c'], 'on': have_nvml},
}
  if not needs['on']
    continue
  endif
  outputs = custom_target(
    api + '-forwarding',
    input: 'api' / api + '.api',
    output: [
      api + '-remote.h',
      api + '-remote.c',
      api + '-dispatch.h',
      api + '-dispatch.c',
      needs['more'],
    ],
    command: [generate, needs['flags'], '@INPUT@', '@OUTPUT@'],
    env: generator_env,
    depend_files: [generator_sources, 'api' / api + '-private.h'],
  )
  here = include_directories('.')
  generated += {
    api: {
      'outputs': outputs,
      'remote': declare_dependency(sources: [outputs[0], outputs[1]], include_directories: here),
      'dispatch': declare_dependency(sources: [outputs[2], outputs[3]], include_directories: here),
    },
  }
endforeach

# The libraries on libcuda's connection. Each is built if the toolkit has its header.
cuda_libraries = {}
foreach name, header : {
  'cublas': 'cublas_api.h',
  'cublaslt': 'cublasLt.h',
  'cudnn': 'cudnn.h',
  'cufft': 'cufft.h',
  'curand': 'curand.h',
  'cusolver': 'cusolverDn.h',
  'cusparse': 'cusparse.h',
}
  if not have_cuda or not fs.exists(cuda_root / 'include' / header)
    continue
  endif
  cuda_libraries += {
    name: custom_target(
      name + '-forwarding',
      input: 'api' / name + '.api',
      output: [
        name + '-remote.h',
        name + '-remote.c',
        name + '-dispatch.h',
        name + '-dispatch.c',
        name + '-exports.c',
        name + '.map',
      ],
      command: [generate, '-I', cuda_root / 'include', '@INPUT@', '@OUTPUT@'],
      env: generator_env,
      depend_files: [generator_sources, 'api' / name + '-private.h'],
    ),
  }
endforeach

# SPDX-License-Identifier: MIT
if 'cublas' not in guest_libraries or not nvcc.found()
  subdir_done()
endif

cublas_cases = executable(
  'cublas-cases', 'handles.c', 'lt.c', 'numbers.c', 'products.c', 'vectors.c',
  include_directories: root_include,
  dependencies: [cuda_headers, threads, cc.find_library('m')],
  link_with: driver_harness,
  link_args: [
    '-Wl,-L' + cuda_root / 'lib64/stubs', '-Wl,-L' + cuda_root / 'lib64',
    '-lcuda', '-lcublas', '-lcublasLt',
  ],
)

fake_cublas = shared_library(
  'cublas-fake', 'fake.c',
  dependencies: cuda_headers,
  link_args: '-Wl,-Bsymbolic',
)

test(
  'cublas', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_cublas.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_CASES': cublas_cases.full_path(),
    'VGPU_FAKE_CUDA': fake_cuda.full_path(),
    'VGPU_FAKE_CUBLAS': fake_cublas.full_path(),
    'VGPU_TOOLKIT': cuda_root,
  },
  depends: [cublas_cases, fake_cublas, fake_cuda],
  suite: 'cuda',
  timeout: 120,
)

test(
  'cublas-on-gpu', find_program('../../../probes/with-gpu'),
  args: [stage / 'bin/vgpu', 'run', '--', cublas_cases],
  env: {'LD_LIBRARY_PATH': cuda_root / 'lib64'},
  suite: 'gpu',
  is_parallel: false,
  timeout: 180,
)

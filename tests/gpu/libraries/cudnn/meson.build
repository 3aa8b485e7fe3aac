# SPDX-License-Identifier: MIT
if 'cudnn' not in guest_libraries or not nvcc.found()
  subdir_done()
endif

# With no run path, it finds NVIDIA's libraries or vgpu's, as its environment says.
cudnn_cases = executable(
  'cudnn-cases', 'common.c', 'descriptors.c', 'echo-roles.c', 'graph.c', 'layers.c',
  include_directories: root_include,
  dependencies: [cuda_headers, threads],
  link_with: driver_harness,
  link_args: [
    '-Wl,-L' + cuda_root / 'lib64/stubs', '-Wl,-L' + cuda_root / 'lib64',
    '-lcuda', '-l:libcudnn.so.9', '-lm',
  ],
)

echo_cudnn = shared_library(
  'cudnn', 'echo-library.c',
  c_args: '-Wno-unused-parameter',
  dependencies: cuda_headers,
  link_args: ['-Wl,-L' + cuda_root / 'lib64', '-l:libcudnn_ops.so.9'],
  soversion: 9,
)

test(
  'cudnn', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_cudnn.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_BUILD': meson.project_build_root(),
    'VGPU_CUDA_LIBRARY': fake_cuda.full_path(),
    'VGPU_TOOLKIT_LIBRARIES': cuda_root / 'lib64',
  },
  depends: [cudnn_cases, echo_cudnn, fake_cuda],
  suite: 'cuda',
  timeout: 120,
)

test(
  'cudnn-on-gpu', find_program('../../../probes/with-gpu'),
  args: [stage / 'bin/vgpu', 'run', '--', cudnn_cases],
  env: {'LD_LIBRARY_PATH': cuda_root / 'lib64'},
  suite: 'gpu',
  timeout: 120,
)

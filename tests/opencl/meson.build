# SPDX-License-Identifier: MIT
opencl_test_api = declare_dependency(
  compile_args: ['-DCL_TARGET_OPENCL_VERSION=300', '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS'],
  dependencies: [opencl_loader, threads],
)

opencl_cases = executable(
  'opencl-cases',
  'main.c',
  'fixtures.c',
  'objects.c',
  'buffers.c',
  'images.c',
  'events.c',
  'kernels.c',
  dependencies: opencl_test_api,
)

# The native run shows that the cases ask for nothing that is peculiar to vgpu.
test('opencl-cases-native', opencl_cases, suite: 'opencl', timeout: 300)
test(
  'opencl-cases', find_program('env'),
  args: [stage / 'bin/vgpu', 'run', '--', opencl_cases],
  suite: 'opencl',
  timeout: 300,
)

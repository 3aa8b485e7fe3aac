# SPDX-License-Identifier: MIT
opencl_test_api = declare_dependency(
  compile_args: ['-DCL_TARGET_OPENCL_VERSION=300', '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS'],
  dependencies: [opencl_loader, threads],
)

opencl_runner = static_library('runner', 'main.c', 'fixtures.c', dependencies: opencl_test_api)

opencl_cases = executable(
  'opencl-cases',
  'objects.c',
  'buffers.c',
  'images.c',
  'events.c',
  'kernels.c',
  link_with: opencl_runner,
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

opencl_faults = executable(
  'opencl-faults', 'faults.c',
  link_with: opencl_runner,
  dependencies: opencl_test_api,
)
old_icd = shared_module('old-icd', 'old-icd.c', c_args: '-DCL_TARGET_OPENCL_VERSION=300')
test(
  'opencl-hosts', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_hosts.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_OLD_ICD': old_icd.full_path(),
    'VGPU_OPENCL_CASES': opencl_cases.full_path(),
    'VGPU_OPENCL_FAULTS': opencl_faults.full_path(),
  },
  depends: [old_icd, opencl_cases, opencl_faults],
  suite: 'opencl',
  timeout: 400,
)

test(
  'opencl-includes',
  executable(
    'test-includes',
    'test-includes.c',
    '../../guest-driver/opencl/includes.c',
    include_directories: root_include,
    dependencies: glib,
  ),
  suite: 'unit',
)

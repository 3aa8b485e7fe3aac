# SPDX-License-Identifier: MIT

vm_test_environment = {
  'VGPU_PREFIX': stage,
  'VGPU_BUILD': meson.project_build_root(),
  'VGPU_FAKE_CUDA': have_cuda ? fake_cuda.full_path() : '',
}
vm_skip = ['-c', 'print("built without -Dvm=enabled"); exit(77)']

foreach name : ['command', 'device', 'module', 'programs']
  test(
    'vm-' + name, python,
    args: have_vm ? ['-B', '-m', 'pytest', '-q', files('test_@0@.py'.format(name))] : vm_skip,
    env: vm_test_environment,
    suite: 'vm',
    is_parallel: false,
    timeout: 900,
  )
endforeach

# SPDX-License-Identifier: MIT
fake_worker = executable(
  'fake-worker',
  'fake-worker.c',
  include_directories: root_include,
  dependencies: glib,
)

foreach name : [
  'audit', 'clients', 'config', 'daemon', 'doctor', 'imports', 'library_path', 'linker', 'mps',
  'run', 'visible_devices',
]
  test(
    name, python,
    args: ['-B', '-m', 'pytest', '-q', files('test_' + name + '.py')],
    env: {
      'VGPU_PREFIX': stage,
      'VGPU_TOOLKIT': cuda_root,
      'VGPU_FAKE_CUDA': have_cuda ? fake_cuda.full_path() : '',
      'VGPU_FAKE_WORKER': fake_worker.full_path(),
    },
    depends: fake_worker,
    suite: 'host',
    timeout: 300,
  )
endforeach

test(
  'real-mps', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_real_mps.py')],
  env: {'VGPU_PREFIX': stage},
  suite: 'gpu',
  is_parallel: false,
  timeout: 180,
)

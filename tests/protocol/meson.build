# SPDX-License-Identifier: MIT
if have_cuda
  formats = executable('test-formats', 'test-formats.c', dependencies: [protocol, glib, cuda_headers])
  test('formats', formats, suite: 'unit')
endif

foreach name, suite : {'generator': 'unit', 'worker': 'host'}
  test(
    name, python,
    args: ['-B', '-m', 'pytest', '-q', files('test_' + name + '.py')],
    env: {
      'PYTHONPATH': meson.project_source_root() / 'protocol:' + meson.project_source_root() / 'tests/host',
      'VGPU_PREFIX': stage,
      'VGPU_TOOLKIT': cuda_root,
    },
    suite: suite,
    timeout: 120,
  )
endforeach

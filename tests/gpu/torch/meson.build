# SPDX-License-Identifier: MIT

# These use the first python3 on PATH, which is the one that users give PyTorch.
foreach suite : ['ops', 'features', 'jax', 'numba']
  test(
    'python-' + suite, find_program('env'),
    args: ['python3', '-B', files('compare.py'), suite],
    env: {'VGPU_PREFIX': stage},
    suite: 'gpu',
    is_parallel: false,
    timeout: 1500,
  )
endforeach

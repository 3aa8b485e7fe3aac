# SPDX-License-Identifier: MIT
test(
  'totals', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_totals.py')],
  suite: 'unit',
)

# SPDX-License-Identifier: MIT
subdir('probes')
subdir('bench')

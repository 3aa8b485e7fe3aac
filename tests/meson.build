# SPDX-License-Identifier: MIT
subdir('fake')
subdir('probes')
subdir('opencl')
subdir('bench')
subdir('gpu/driver')
subdir('gpu/runtime')
subdir('host')
subdir('vm')

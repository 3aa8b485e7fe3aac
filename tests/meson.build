# SPDX-License-Identifier: MIT
subdir('fake')
subdir('probes')
subdir('bench')
subdir('gpu/driver')
subdir('gpu/runtime')
subdir('host')

# SPDX-License-Identifier: MIT
subdir('probes')

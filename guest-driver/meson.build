# SPDX-License-Identifier: MIT
subdir('link')

# SPDX-License-Identifier: MIT
subdir('link')
subdir('audit')

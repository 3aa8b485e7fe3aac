# SPDX-License-Identifier: MIT
library_sources = files('about.c', 'descriptors.c', 'legacy.c', 'pack.c')

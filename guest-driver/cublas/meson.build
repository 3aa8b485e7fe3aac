# SPDX-License-Identifier: MIT
library_sources = files('about.c', 'transfer.c')

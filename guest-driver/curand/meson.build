# SPDX-License-Identifier: MIT
library_sources = files('tables.c')

# SPDX-License-Identifier: MIT
library_sources = files('counts.c', 'queries.c')

# SPDX-License-Identifier: MIT
worker_backends += declare_dependency(sources: files('about.c', 'matmul.c'))

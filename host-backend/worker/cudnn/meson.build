# SPDX-License-Identifier: MIT
worker_backends += declare_dependency(sources: files('graph.c', 'legacy.c'))

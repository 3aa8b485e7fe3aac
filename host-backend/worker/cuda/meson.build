# SPDX-License-Identifier: MIT
worker_backends += declare_dependency(
  sources: files(
    'backend.c',
    'copies.c',
    'graphs.c',
    'ipc.c',
    'kernels.c',
    'libraries.c',
    'modules.c',
    'pointers.c',
    'visible.c',
  ),
  dependencies: [generated['cuda']['dispatch'], cuda_headers],
)

# SPDX-License-Identifier: MIT
worker_backends += declare_dependency(
  sources: files('backend.c', 'event.c', 'kernel.c', 'memory.c', 'platform.c', 'program.c'),
  compile_args: '-DCL_TARGET_OPENCL_VERSION=300',
  dependencies: generated['opencl']['dispatch'],
)

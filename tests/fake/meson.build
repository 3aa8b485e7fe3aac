# SPDX-License-Identifier: MIT
if not have_cuda
  subdir_done()
endif

error_names = custom_target(
  input: cuda_root / 'include/cuda.h',
  output: 'error-names.inc',
  command: ['sed', '-nE', '/^ +CUDA_ERROR_[A-Z0-9_]+ *=/{s/ *=.*/),/;s/^ +/NAMED(/;p}', '@INPUT@'],
  capture: true,
)

# Its functions call each other, and must not reach another libcuda in the process.
fake_cuda_link_args = [
  '-Wl,-Bsymbolic',
  '-Wl,-z,nodelete',
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
]

fake_cuda = shared_library(
  'cuda-fake',
  'array.c', 'capture.c', 'context.c', 'copy.c', 'core.c', 'device.c', 'entry-points.c', 'event.c',
  'exec.c', 'function.c', 'graph.c', 'ipc.c', 'jit.c', 'kernels.c', 'launch.c', 'memops.c',
  'memory.c', 'memset.c', 'module.c', 'node.c', 'operation.c', 'pointer.c', 'pool.c', 'stream.c',
  'user-object.c', 'virtual.c', 'work.c', error_names,
  include_directories: root_include,
  dependencies: [cuda_headers, glib, threads],
  link_args: fake_cuda_link_args,
)

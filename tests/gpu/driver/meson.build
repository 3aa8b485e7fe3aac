# SPDX-License-Identifier: MIT
if not nvcc.found()
  subdir_done()
endif

kernel_images = []
foreach format : ['ptx', 'cubin', 'fatbin']
  kernel_images += custom_target(
    input: '../kernels.cu',
    output: 'kernels.' + format,
    depend_files: '../kernels.h',
    command: [nvcc, '-' + format, '-arch=' + get_option('gpu_arch'), '-o', '@OUTPUT@', '@INPUT@'],
  )
endforeach

# The compiler cannot tell ninja about the files that the assembler includes, so their sums are a
# header that it can.
image_sums = custom_target(
  input: kernel_images,
  output: 'image-sums.h',
  command: ['sh', '-c', 'echo "/* $(cat "$@" | cksum) */"', 'sh', '@INPUT@'],
  capture: true,
)

driver_harness = static_library(
  'driver-harness', 'harness.c', 'fixture.c', 'buffer.c', image_sums,
  c_args: '-DIMAGE_DIR="@0@"'.format(meson.current_build_dir()),
  include_directories: root_include,
  dependencies: cuda_headers,
)

driver_programs = []
foreach name, sources : {
  'driver-cases': [
    'contexts.c', 'modules.c', 'launches.c', 'memory.c', 'copies.c', 'boxes.c', 'arrays.c',
    'pools.c', 'streams.c', 'graphs.c', 'capture.c', 'threads.c', 'ipc.c', 'reuse.c',
    'roles.c',
  ],
  'driver-fault': ['fault.c'],
}
  driver_programs += executable(
    name, sources,
    include_directories: root_include,
    dependencies: [cuda_headers, threads],
    link_with: driver_harness,
    link_args: ['-Wl,-L' + cuda_root / 'lib64/stubs', '-lcuda'],
  )
endforeach

static_runtime = custom_target(
  input: 'static-runtime.cu',
  output: 'static-runtime',
  command: [nvcc, '-cudart=static', '-o', '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)

test(
  'driver', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_driver.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_BUILD': meson.project_build_root(),
    'VGPU_FAKE_CUDA': fake_cuda.full_path(),
  },
  depends: [driver_programs, static_runtime, fake_cuda],
  suite: 'cuda',
  timeout: 400,
)

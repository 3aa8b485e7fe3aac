# SPDX-License-Identifier: MIT
if 'cusolver' not in guest_libraries or 'cusparse' not in guest_libraries or not nvcc.found()
  subdir_done()
endif

undeprecated = ['-DDISABLE_CUSOLVER_DEPRECATED', '-DDISABLE_CUSPARSE_DEPRECATED']
run_isolated = [stage / 'bin/vgpu', 'run', '--mode=isolated', '--']

# With no run path, they find NVIDIA's libraries or vgpu's, as their environment says.
solver_cases = {}
keeping_libraries = []
foreach name, sources : {
  'cusolver-cases': ['cusolver.c'],
  'cusparse-cases': ['cusparse-generic.c', 'cusparse-typed.c'],
  'keeping-client': ['keeping-client.c'],
}
  solver_cases += {
    name: executable(
      name, 'common.c', sources,
      c_args: undeprecated,
      include_directories: root_include,
      dependencies: [cuda_headers, threads],
      link_with: driver_harness,
      link_args: [
        '-Wl,-L' + cuda_root / 'lib64/stubs', '-Wl,-L' + cuda_root / 'lib64',
        '-lcuda', '-lcusolver', '-lcusparse', '-lm',
      ],
    ),
  }
endforeach

foreach name : ['cusolver', 'cusparse']
  keeping_libraries += shared_library(
    name, 'keeping-library.c',
    c_args: [undeprecated, '-Wno-unused-parameter'],
    dependencies: cuda_headers,
    soversion: 12,
  )

  # NVIDIA's library runs these cases without a GPU.
  test(
    name + '-host-only', find_program('env'),
    args: [run_isolated, solver_cases[name + '-cases'], 'host_only'],
    env: {'LD_LIBRARY_PATH': cuda_root / 'lib64', 'VGPU_CUDA_LIBRARY': fake_cuda.full_path()},
    depends: fake_cuda,
    suite: 'cuda',
  )
  test(
    name + '-on-gpu', find_program('../../../probes/with-gpu'),
    args: [run_isolated, solver_cases[name + '-cases']],
    env: {'LD_LIBRARY_PATH': cuda_root / 'lib64'},
    suite: 'gpu',
    timeout: 120,
  )
endforeach

test(
  'solver-keeping', find_program('env'),
  args: [run_isolated, solver_cases['keeping-client']],
  env: {'LD_LIBRARY_PATH': meson.current_build_dir(), 'VGPU_CUDA_LIBRARY': fake_cuda.full_path()},
  depends: [fake_cuda, keeping_libraries],
  suite: 'cuda',
)

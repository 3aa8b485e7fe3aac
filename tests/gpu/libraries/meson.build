# SPDX-License-Identifier: MIT
# The libraries whose cases are one file. With no run path, a program finds NVIDIA's libraries or
# vgpu's, as its environment says.
if not nvcc.found()
  subdir_done()
endif

library_cases = {}
foreach name, library : guest_libraries + (have_nvml ? {'nvml': guest_nvml} : {})
  if not fs.exists(name + '.c')
    continue
  endif
  library_cases += {
    name: executable(
      name + '-cases', name + '.c',
      include_directories: root_include,
      dependencies: [cuda_headers, nvml_headers, threads],
      link_with: driver_harness,
      link_args: [
        library.full_path(), '-Wl,--allow-shlib-undefined',
        '-Wl,-L' + cuda_root / 'lib64/stubs', '-lcuda', '-lm',
      ],
      link_depends: library,
    ),
  }
  test(
    name + '-on-gpu', find_program('../../probes/with-gpu'),
    args: [stage / 'bin/vgpu', 'run', '--', library_cases[name]],
    env: {'LD_LIBRARY_PATH': cuda_root / 'lib64'},
    suite: 'gpu',
    timeout: 120,
  )
endforeach

if 'curand' in library_cases
  test(
    'curand-host-generators', find_program('env'),
    args: [stage / 'bin/vgpu', 'run', '--mode=isolated', '--', library_cases['curand'], 'host_'],
    env: {'LD_LIBRARY_PATH': cuda_root / 'lib64', 'VGPU_CUDA_LIBRARY': fake_cuda.full_path()},
    depends: fake_cuda,
    suite: 'cuda',
  )
endif

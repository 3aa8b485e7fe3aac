# SPDX-License-Identifier: MIT
# The programs that `vgpu bench` and `vgpu demo` run.

bench_program = static_library('bench-program', 'program.c', include_directories: root_include)

executable(
  'measure-opencl', 'opencl.c',
  include_directories: root_include,
  dependencies: dependency('OpenCL'),
  link_with: bench_program,
  install: true,
  install_dir: helper_dir,
)

install_data('measure_torch.py', install_dir: helper_dir, install_mode: 'rwxr-xr-x')
install_data('torch_models.py', install_dir: helper_dir)

if nvcc.found()
  custom_target(
    'measure-cuda',
    input: 'cuda.cu',
    output: 'measure-cuda',
    depfile: 'measure-cuda.d',
    command: [
      nvcc_program,
      # PTX for the oldest GPU that CUDA 13 supports, so that a bundle runs on all of them.
      '-gencode=arch=compute_75,code=compute_75',
      # The native side needs NVIDIA's runtime, which is seldom on the loader's path.
      '-Xlinker=--enable-new-dtags,-rpath=@0@/lib64:/usr/local/cuda/lib64'.format(cuda_root),
      '-Xlinker', bench_program,
    ],
    install: true,
    install_dir: helper_dir,
  )
endif

test(
  'bench-figures',
  executable(
    'test-figures',
    'test-figures.c',
    '../../host-backend/cli/bench-result.c',
    '../../host-backend/cli/demo-overlap.c',
    include_directories: root_include,
    dependencies: glib,
  ),
  suite: 'unit',
)

foreach name, suite : {'bench': 'host', 'demo': 'vm'}
  test(
    name, python,
    args: ['-B', '-m', 'pytest', '-q', files('test_@0@.py'.format(name))],
    env: {
      'VGPU_PREFIX': stage,
      'VGPU_BUILD': meson.project_build_root(),
      'VGPU_FAKE_CUDA': have_cuda ? fake_cuda.full_path() : '',
    },
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach

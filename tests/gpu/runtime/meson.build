# SPDX-License-Identifier: MIT
if not have_cuda or not nvcc.found()
  subdir_done()
endif

runtime_plugin = custom_target(
  input: 'plugin.cu',
  output: 'runtime-plugin.so',
  depfile: 'runtime-plugin.d',
  command: [nvcc_program, '-shared', '-Xcompiler=-fPIC,-fvisibility=hidden'],
)

foreach name, flags : {'runtime': [], 'runtime-per-thread': ['--default-stream=per-thread']}
  custom_target(
    input: 'runtime.cu',
    output: name,
    depfile: name + '.d',
    command: [
      nvcc_program, flags, '-Xcompiler=-O0', '-Wno-deprecated-declarations',
      '-L' + cuda_root / 'lib64/stubs', '-lcuda',
    ],
    depends: runtime_plugin,
    build_by_default: true,
  )
endforeach

# These run only on a GPU.
foreach name, flags : {
  'runtime-linked': ['-arch=' + get_option('gpu_arch')],
  'runtime-nested': ['-arch=' + get_option('gpu_arch'), '-DNESTED'], # a kernel launches another
  'runtime-relinked': ['-arch=sm_75'], # on a newer GPU, it is linked again as it loads
}
  custom_target(
    input: ['linked.cu', 'linked-part.cu'],
    output: name,
    command: [nvcc, '-rdc=true', flags, '-cudart=shared', '-o', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endforeach

if have_cuda12
  executable(
    'runtime12', 'runtime12.c',
    c_args: ['-isystem', cuda12_root / 'include', '-Wno-deprecated-declarations'],
    link_args: ['-L' + cuda12_root / 'lib64', '-l:libcudart.so.12'],
  )
endif

test(
  'cudart-map',
  executable(
    'test-map', 'test-map.c', cudart_map_source,
    include_directories: root_include,
    dependencies: glib,
  ),
  suite: 'unit',
)

test(
  'cudart', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_runtime.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_BUILD': meson.project_build_root(),
    'VGPU_TOOLKIT': cuda_root,
    'VGPU_TOOLKIT12': cuda12_root,
    'VGPU_FAKE_CUDA': fake_cuda.full_path(),
  },
  suite: 'cuda',
  timeout: 300,
)

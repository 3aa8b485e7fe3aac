# SPDX-License-Identifier: MIT
# Ordinary programs that check their own results, and pass natively. Each prints "ok NAME".

opencl_loader = dependency('OpenCL')
foreach name : ['cl_build_binary', 'cl_subbuffer_rect', 'cl_user_events']
  probe = executable(
    name, name + '.c',
    include_directories: root_include,
    dependencies: [opencl_loader, threads],
  )
  test(
    name, find_program('env'),
    args: [stage / 'bin/vgpu', 'run', '--', probe],
    suite: 'opencl',
    timeout: 120,
  )
endforeach

if nvcc.found()
  foreach name, flags : {
    'args_symbols': [],
    'async_copy_order': [],
    'cublas_pointer_mode': ['-lcublas'],
    'error_reporting': [],
    'graph_relaunch': [],
    'managed_memory': [],
    'mapped_pinned_poll': [],
    'nvrtc_driver': [
      '-lnvrtc', '-Xlinker=--disable-new-dtags,-rpath=' + cuda_root / 'lib64',
      '-lcuda', '-L' + cuda_root / 'lib64/stubs',
    ],
    'threads_default_stream': ['--default-stream', 'per-thread'],
  }
    probe = custom_target(
      name,
      input: name + '.cu',
      output: name,
      depfile: name + '.d',
      command: [nvcc_program, flags],
      build_by_default: true,
    )
    # Isolated, because error_reporting faults, which would end every context under MPS.
    test(
      name, find_program('with-gpu'),
      args: [stage / 'bin/vgpu', have_vm ? 'vm' : 'run', '--mode=isolated', '--', probe],
      suite: 'gpu',
      is_parallel: false,
      timeout: 180,
    )
  endforeach
endif

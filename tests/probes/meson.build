# SPDX-License-Identifier: MIT
# Ordinary programs that check their own results, and pass natively. Each prints "ok NAME".

opencl_loader = dependency('OpenCL')
opencl_probes = []
foreach name : ['cl_build_binary', 'cl_subbuffer_rect', 'cl_user_events']
  probe = executable(
    name, name + '.c',
    include_directories: root_include,
    dependencies: [opencl_loader, threads],
  )
  opencl_probes += probe
  test(
    name, find_program('env'),
    args: [stage / 'bin/vgpu', 'run', '--', probe],
    suite: 'opencl',
    timeout: 120,
  )
endforeach

cuda_probes = []
if nvcc.found()
  foreach name, flags : {
    'args_symbols': [],
    'async_copy_order': [],
    'error_reporting': [],
    'graph_relaunch': [],
    'managed_memory': [],
    'mapped_pinned_poll': [],
    'nvrtc_driver': ['-L' + cuda_root / 'lib64/stubs', '-lnvrtc', '-lcuda'],
    'threads_default_stream': ['--default-stream', 'per-thread'],
  }
    cuda_probes += custom_target(
      name,
      input: name + '.cu',
      output: name,
      depfile: name + '.d',
      command: [nvcc_program, flags],
      build_by_default: true,
    )
  endforeach
endif

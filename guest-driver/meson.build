# SPDX-License-Identifier: MIT
if have_vm
  subdir('kernel')
endif
subdir('link')
subdir('audit')
subdir('opencl')
if have_nvml
  subdir('nvml')
endif
if have_cuda
  subdir('cuda')
  subdir('cudart')
endif

library_sonames = {
  'cublas': ['cublas', 13],
  'cublaslt': ['cublasLt', 13],
  'cudnn': ['cudnn', 9],
  'cufft': ['cufft', 12],
  'curand': ['curand', 10],
  'cusolver': ['cusolver', 12],
  'cusparse': ['cusparse', 12],
}
guest_libraries = {}
foreach name, outputs : cuda_libraries
  library_sources = []
  if fs.is_dir(name)
    subdir(name)
  endif
  guest_libraries += {
    name: shared_library(
      library_sonames[name][0],
      library_sources,
      [outputs[0], outputs[1], outputs[4]],
      c_args: ['-fno-semantic-interposition', '-Wno-deprecated-declarations'],
      include_directories: root_include,
      dependencies: cuda_headers,
      link_with: libcuda,
      link_args: [guest_link_args, '-Wl,--version-script=' + outputs[5].full_path()],
      link_depends: outputs[5],
      override_options: ['optimization=1', 'debug=false'],
      soversion: library_sonames[name][1],
      install: true,
      install_dir: guest_libdir,
      install_rpath: '$ORIGIN',
    ),
  }
endforeach
if 'cudnn' in guest_libraries
  subdir('cudnn/parts')
endif

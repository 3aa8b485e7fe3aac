# SPDX-License-Identifier: MIT
if have_vm
  subdir('kernel')
endif
subdir('link')
subdir('audit')
subdir('opencl')
if have_cuda
  subdir('cuda')
  subdir('cudart')
endif

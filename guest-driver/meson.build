# SPDX-License-Identifier: MIT
if have_vm
  subdir('kernel')
endif
subdir('link')
subdir('audit')
if have_cuda
  subdir('cudart')
endif

# SPDX-License-Identifier: MIT
subdir('link')
subdir('audit')
if have_cuda
  subdir('cudart')
endif

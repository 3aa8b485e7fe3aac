# SPDX-License-Identifier: MIT
subdir('common')
subdir('vm')
subdir('cli')
subdir('worker')
subdir('daemon')
subdir('linker')
if have_nvml
  subdir('smi')
endif

# SPDX-License-Identifier: MIT
subdir('common')
subdir('cli')
subdir('worker')
subdir('daemon')
subdir('linker')

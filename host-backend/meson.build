# SPDX-License-Identifier: MIT
subdir('common')
subdir('vm')
subdir('cli')
subdir('worker')
subdir('daemon')
subdir('linker')

# SPDX-License-Identifier: MIT
linker_dir = helper_dir / 'linker'

executable(
  'ld',
  'main.c', 'response-file.c',
  dependencies: host_common,
  install: true,
  install_dir: linker_dir,
)

# The names that -fuse-ld makes a compiler look for.
foreach flavour : ['bfd', 'gold', 'lld', 'mold']
  install_symlink('ld.' + flavour, pointing_to: 'ld', install_dir: linker_dir)
endforeach

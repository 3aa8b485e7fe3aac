# SPDX-License-Identifier: MIT
# Programs may link cuDNN's parts by name. Each part has its soname for a symbol version, which a
# link to libcudnn.so.9 or a filter would not have.
cudnn_forwarders = static_library(
  'cudnn-forwarders',
  custom_target(
    input: meson.project_source_root() / 'protocol/generator/cudnn_parts.py',
    output: 'forwarders.c',
    command: [python, '-m', 'generator.cudnn_parts', cuda_root / 'include', '@OUTPUT@'],
    env: generator_env,
    depend_files: generator_sources,
  ),
  dependencies: cuda_headers,
  override_options: 'debug=false',
)

foreach part : ['graph', 'ops', 'cnn', 'adv']
  shared_library(
    'cudnn_' + part,
    link_whole: cudnn_forwarders,
    link_with: guest_libraries['cudnn'],
    link_args: ['-Wl,--default-symver', '-Wl,--no-as-needed'],
    soversion: 9,
    install: true,
    install_dir: guest_libdir,
    install_rpath: '$ORIGIN',
  )
endforeach

# SPDX-License-Identifier: MIT
guest_c_args = cc.get_supported_arguments('-mprfchw')
# Threads and fork handlers outlive a dlclose(), and a library calls its own functions directly.
guest_link_args = ['-Wl,-z,nodelete', '-Wl,-Bsymbolic']

link_library = static_library(
  'vgpu-link',
  'blobs.c',
  'call.c',
  'channel.c',
  'handles.c',
  'link.c',
  'parallel-copy.c',
  'trace.c',
  'transport-unix.c',
  'transport-virtio.c',
  c_args: guest_c_args,
  dependencies: [protocol, threads],
  gnu_symbol_visibility: 'hidden',
)

guest_link = declare_dependency(
  link_with: link_library,
  compile_args: guest_c_args,
  link_args: guest_link_args,
  dependencies: [protocol, threads],
)

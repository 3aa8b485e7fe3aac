# SPDX-License-Identifier: MIT
project(
  'vgpu', 'c',
  version: '0.1.0',
  license: ['MIT', 'GPL-2.0-only'],
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'],
)

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVGPU_VERSION="@0@"'.format(meson.project_version()),
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wvla',
  language: 'c',
)

root_include = include_directories('.')
threads = dependency('threads')
glib = dependency('glib-2.0', version: '>= 2.74')
gio = dependency('gio-unix-2.0')
python = find_program(get_option('python'))

cuda_root = get_option('toolkit')
have_cuda = fs.exists(cuda_root / 'include/cuda.h')
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
cuda12_root = get_option('toolkit12')
have_cuda12 = cuda12_root != ''
nvml_include = get_option('nvml_include') == '' ? cuda_root / 'include' : get_option('nvml_include')
have_nvml = fs.exists(nvml_include / 'nvml.h')
nvml_headers = declare_dependency(compile_args: '-idirafter' + nvml_include)
nvcc = find_program(cuda_root / 'bin/nvcc', required: false)
# A custom_target command that builds one CUDA program as users do, with a dynamic runtime.
nvcc_program = [
  nvcc, '-O2', '-arch=' + get_option('gpu_arch'), '-cudart=shared',
  '-I' + meson.project_source_root(), '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
]

# Where the parts go under the prefix. They find each other by relative paths.
guest_libdir = 'lib/vgpu/guest'
helper_dir = 'libexec/vgpu'
data_dir = 'share/vgpu'

# Tests run what users run: the tree that `meson install --destdir stage` makes.
stage = meson.project_build_root() / 'stage' + get_option('prefix')

# The VM's guest runs the kernel whose headers Debian's linux-headers-amd64 stands for.
kernel_release = get_option('kernel_release')
dpkg_query = find_program('dpkg-query', required: get_option('vm'))
if dpkg_query.found() and kernel_release == ''
  headers = run_command(dpkg_query, '-Wf', '${Depends}', 'linux-headers-amd64', check: false)
  kernel_release = headers.stdout().split(' ')[0].replace('linux-headers-', '')
endif
have_vm = get_option('vm').require(
  dpkg_query.found() and fs.is_dir('/usr/src/linux-headers-' + kernel_release),
  error_message: 'install linux-headers-amd64',
).allowed()

subdir('protocol')
if have_vm
  subdir('qemu-device')
endif
subdir('guest-driver')
subdir('host-backend')
subdir('tests')

# SPDX-License-Identifier: MIT
if 'cuda' not in generated
  subdir_done()
endif

generate_trials = [
  python, files('generate.py'), '-I', meson.project_source_root(), '-I', cuda_root / 'include',
  '@INPUT@', '@OUTPUT@',
]

round_trip_parts = custom_target(
  'round-trip-parts',
  input: meson.project_source_root() / 'protocol/api/cuda.api',
  output: ['library.c', 'taps.c', 'taps.args', 'trials.c', 'cuda-policy.h'],
  command: generate_trials,
  env: generator_env,
  depends: generated['cuda']['outputs'],
)

recorder = declare_dependency(
  link_whole: static_library(
    'recorder', 'recorder.c',
    include_directories: root_include,
    dependencies: glib,
  ),
  include_directories: root_include,
  dependencies: [glib, cuda_headers],
)

recording_cuda = shared_library(
  'cuda-recording', round_trip_parts[0],
  dependencies: recorder,
  override_options: 'optimization=0',
)

# What it takes to link another worker, or a program that sees inside libcuda.
worker_objects = worker.extract_all_objects(recursive: true)
libcuda_objects = libcuda.extract_all_objects(recursive: true)

subdir('toy')

tapped_worker = executable(
  'tapped-worker', round_trip_parts[1],
  objects: worker_objects,
  dependencies: [recorder, protocol, threads],
  link_args: '-Wl,@' + round_trip_parts[2].full_path(),
)

trials = declare_dependency(
  link_with: static_library('trials', 'arguments.c', 'trial.c', dependencies: [glib, protocol]),
  dependencies: [recorder, guest_link],
)

round_trip = executable(
  'round-trip', 'driver.c', round_trip_parts[3], round_trip_parts[4],
  dependencies: [trials, generated['cuda']['remote']],
  override_options: 'optimization=0',
)

library_fakes = []
library_trials = []
library_objects = []
foreach name, outputs : cuda_libraries
  parts = custom_target(
    name + '-round-trip-parts',
    input: meson.project_source_root() / 'protocol/api' / name + '.api',
    output: [name + '-library.c', name + '-trials.c'],
    command: generate_trials,
    env: generator_env,
    depends: outputs,
  )
  library_fakes += parts[0]
  library_trials += [parts[1], outputs[0]]
  library_objects += guest_libraries[name].extract_all_objects(recursive: true)
endforeach

# Thousands of functions, each of which runs a few times.
quick_to_compile = ['optimization=0', 'debug=false']

# The test gives this one file every library's soname.
recording_libraries = shared_library(
  'libraries-recording', library_fakes,
  c_args: '-Wno-deprecated-declarations',
  dependencies: recorder,
  override_options: quick_to_compile,
)

library_round_trip = executable(
  'library-round-trip', 'libraries.c', library_trials,
  objects: [libcuda_objects, library_objects],
  c_args: '-Wno-deprecated-declarations',
  dependencies: trials,
  override_options: quick_to_compile,
)

foreach name, needs : {
  'round_trip': [recording_cuda, tapped_worker, round_trip, recording_libraries, library_round_trip],
  'library_calls': [toy_library, toy_worker, toy_calls],
}
  test(
    name.replace('_', '-'), python,
    args: ['-B', '-m', 'pytest', '-q', files('test_' + name + '.py')],
    env: {
      'VGPU_PREFIX': stage,
      'VGPU_BUILD': meson.project_build_root(),
      'VGPU_LIBRARY_MODULES': ' '.join(cuda_libraries.keys()),
    },
    depends: [needs, fake_cuda],
    suite: 'cuda',
    timeout: 300,
  )
endforeach

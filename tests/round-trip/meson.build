# SPDX-License-Identifier: MIT
if 'cuda' not in generated
  subdir_done()
endif

round_trip_parts = custom_target(
  'round-trip-parts',
  input: ['generate.py', meson.project_source_root() / 'protocol/api/cuda.api'],
  output: ['library.c', 'taps.c', 'taps.args', 'trials.c', 'cuda-policy.h'],
  command: [
    python, '@INPUT0@', '-I', meson.project_source_root(), '-I', cuda_root / 'include',
    '@INPUT1@', '@OUTPUT@',
  ],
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

tapped_worker = executable(
  'tapped-worker', round_trip_parts[1],
  objects: worker.extract_all_objects(recursive: true),
  dependencies: [recorder, protocol, threads],
  link_args: '-Wl,@' + round_trip_parts[2].full_path(),
)

round_trip = executable(
  'round-trip', 'main.c', 'trial.c', round_trip_parts[3], round_trip_parts[4],
  dependencies: [recorder, guest_link, generated['cuda']['remote']],
  override_options: 'optimization=0',
)

test(
  'round-trip', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_round_trip.py')],
  env: {'VGPU_PREFIX': stage, 'VGPU_BUILD': meson.project_build_root()},
  depends: [recording_cuda, tapped_worker, round_trip],
  suite: 'cuda',
  timeout: 300,
)

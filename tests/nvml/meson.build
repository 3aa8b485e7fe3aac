# SPDX-License-Identifier: MIT
if not have_nvml or not have_cuda
  subdir_done()
endif

fake_nvml = shared_library('nvidia-ml-fake', 'fake.c', dependencies: [glib, nvml_headers])

test(
  'nvml', python,
  args: ['-B', '-m', 'pytest', '-q', files('test_nvml.py')],
  env: {
    'VGPU_PREFIX': stage,
    'VGPU_CUDA_LIBRARY': fake_cuda.full_path(),
    'VGPU_NVML_LIBRARY': fake_nvml.full_path(),
  },
  depends: [fake_cuda, fake_nvml],
  suite: 'cuda',
  timeout: 120,
)

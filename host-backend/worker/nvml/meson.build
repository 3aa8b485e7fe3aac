# SPDX-License-Identifier: MIT
worker_backends += declare_dependency(
  sources: files('backend.c', 'usage.c'),
  dependencies: [nvml_headers, generated['nvml']['dispatch']],
)

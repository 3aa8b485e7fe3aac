/* SPDX-License-Identifier: MIT */
/* The commands of nvml.api that NVML does not have. */
#pragma once

#include <nvml.h>

/* As many as a tenant may have workers. */
#define VGPU_NVML_MAX_PROCESSES 256

typedef struct VgpuNvmlProcess {
    unsigned long long memory; /* in bytes, or NVML_VALUE_NOT_AVAILABLE */
    unsigned pid;              /* as the process itself sees it */
    unsigned under_mps;
} VgpuNvmlProcess;

typedef struct VgpuNvmlProcesses {
    unsigned long long count;
    VgpuNvmlProcess each[VGPU_NVML_MAX_PROCESSES];
} VgpuNvmlProcesses;

/* The tenant's processes that have a context on the device. */
nvmlReturn_t vgpuNvmlListProcesses(nvmlDevice_t device, VgpuNvmlProcesses *processes);

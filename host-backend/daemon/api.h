/* SPDX-License-Identifier: MIT */
/* The APIs that workers serve. */
#pragma once

#include "protocol/local.h"

/* The length of an array that a VgpuApi indexes. */
#define VGPU_API_END (VGPU_API_NVML + 1)

static inline const char *vgpu_api_name(VgpuApi api)
{
    static const char *const names[VGPU_API_END] = {
        [VGPU_API_CUDA] = "CUDA",
        [VGPU_API_OPENCL] = "OpenCL",
        [VGPU_API_NVML] = "NVML",
    };

    return names[api];
}

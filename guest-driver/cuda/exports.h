/* SPDX-License-Identifier: MIT */
/* What the generator provides beside the exported functions. */
#pragma once

#include "guest-driver/cuda/driver.h"

typedef struct VgpuEntryPoint {
    const char *name;
    int since; /* a CUDA version */
    bool per_thread;
    void *function;
} VgpuEntryPoint;

/* By name, and then by version. */
extern const VgpuEntryPoint vgpu_entry_points[];
extern const size_t vgpu_n_entry_points;

/* NULL for a code that CUDA does not have. */
const char *vgpu_error_name(CUresult error);

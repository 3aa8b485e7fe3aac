/* SPDX-License-Identifier: MIT */
/* The options of the driver's compiler. Some are outputs, and some point to logs. */
#pragma once

#include "guest-driver/cuda/driver.h"

/* The program's arrays, and the room that its logs had before their sizes were overwritten. */
typedef struct VgpuJitOptions {
    unsigned count;
    const CUjit_option *options;
    void **values;
    size_t info_capacity;
    size_t error_capacity;
} VgpuJitOptions;

/* *jit comes from malloc(), and is NULL when there are no options. */
CUresult vgpu_jit_pack(VgpuJitOptions *given, VgpuJit **jit);
/* Gives the program the outputs and the logs, and frees `jit`. */
void vgpu_jit_unpack(const VgpuJitOptions *given, VgpuJit *jit);

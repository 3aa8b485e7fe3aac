/* SPDX-License-Identifier: MIT */
/* What the guest knows about a kernel, whether the program holds a CUfunction or a CUkernel. */
#pragma once

#include "guest-driver/cuda/driver.h"

#define VGPU_SHAPES 8

typedef struct VgpuFunction {
    _Atomic uint32_t epoch;
    _Atomic uint32_t next_shape;
    _Atomic uint64_t shapes[VGPU_SHAPES]; /* launch.c's record of what the driver has accepted */
    atomic_bool needs_cluster;
    uint32_t argument_bytes;
    uint32_t n_params;
    VgpuParam params[];
} VgpuFunction;

/* It rises whenever a handle may have come to mean another kernel, or one with tighter limits. */
extern _Atomic uint32_t vgpu_function_epoch;

static inline void vgpu_functions_forget(void)
{
    vgpu_function_epoch++;
}

CUresult vgpu_function_describe(uint64_t handle, VgpuFunction **function);

static inline CUresult vgpu_function_find(const void *pointer, VgpuFunction **function)
{
    uint64_t handle = (uintptr_t)pointer;

    if (!vgpu_handle_alive(VGPU_KIND_CUkernel, handle) &&
        !vgpu_handle_alive(VGPU_KIND_CUfunction, handle))
        return CUDA_ERROR_INVALID_HANDLE;
    *function = *vgpu_handle_data(handle);
    if (*function && (*function)->epoch == vgpu_function_epoch)
        return CUDA_SUCCESS;
    return vgpu_function_describe(handle, function);
}

/* Packs the arguments, given either way, into a buffer of the function's argument_bytes. */
CUresult vgpu_arguments_pack(const VgpuFunction *function, void **list, void **extra, void *buffer);

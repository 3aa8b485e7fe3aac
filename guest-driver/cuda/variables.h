/* SPDX-License-Identifier: MIT */
/*
 * __managed__ variables. The driver allocates them in the worker, so the guest keeps a shadow at
 * the same address. What the program changes is sent before its next call, and what kernels change
 * is fetched when a wait ends and before a callback runs.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "cuda-remote.h"

extern atomic_uint vgpu_n_variables;

/* `owner` is the module or the library, and `context` is NULL for a library. */
CUresult vgpu_variable_add(CUdeviceptr address, size_t size, const void *owner, CUcontext context);
/* Drops the variables of a module, a library or a context. */
void vgpu_variables_forget(const void *owner);
bool vgpu_variables_hold(CUdeviceptr address, size_t size);
void vgpu_variables_send(void);
void vgpu_variables_fetch(void);

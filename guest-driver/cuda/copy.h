/* SPDX-License-Identifier: MIT */
/*
 * Every copy becomes a VgpuCopy, and takes one of three ways:
 *
 * - direct (copy.c), when the GPU can reach both ends;
 * - staged (copy-staged.c): this thread carries pageable memory through pinned slots;
 * - ordered (copy-ordered.c): a callback carries it when the stream gets there, as registered
 *   memory and graphs require.
 */
#pragma once

#include "guest-driver/cuda/driver.h"
#include "protocol/cuda-copy.h"

typedef enum VgpuCopyMode {
    VGPU_COPY_ASYNC,
    VGPU_COPY_SYNC,
} VgpuCopyMode;

/* What lies at the two ends of a copy. An array is device memory. */
typedef struct VgpuCopyPlan {
    VgpuCopy copy;
    VgpuAllocation from, to;
    bool certain; /* the driver is sure to accept it */
} VgpuCopyPlan;

/* Whether only the guest's CPU can reach the memory. */
static inline bool vgpu_is_private(const VgpuAllocation *memory)
{
    return memory->kind == VGPU_MEMORY_PAGEABLE || memory->kind == VGPU_MEMORY_REGISTERED;
}

/* copy.c */
CUresult vgpu_copy(const VgpuCopy *copy, CUstream stream, VgpuCopyMode mode);
CUresult vgpu_copy_linear(CUdeviceptr to, CUmemorytype to_type, CUdeviceptr from,
                          CUmemorytype from_type, size_t size, CUstream stream, VgpuCopyMode mode);
CUresult vgpu_copy_plan(const VgpuCopy *copy, VgpuCopyPlan *plan);
/* The GPU must be able to reach both ends. */
CUresult vgpu_copy_issue(const VgpuCopy *copy, CUstream stream, bool certain);
/* Copies, now, between two ends in the guest's memory. */
void vgpu_copy_on_cpu(const VgpuCopy *copy);
/* An end for the copy's bytes with no gaps between them, in pinned memory. */
VgpuCopyEnd vgpu_dense_end(const VgpuCopy *copy, const void *memory);

/* copy-staged.c. One end is private, and the other is device memory. */
CUresult vgpu_copy_staged(const VgpuCopyPlan *plan, CUstream stream);
void vgpu_staging_forget(CUcontext context);

/* copy-ordered.c */
/* The steps of an ordered copy. Each callback's cookie is NULL if there is no such step. */
typedef struct VgpuOrderedCopy {
    void *before;
    VgpuCopy on_gpu; /* empty if both ends are on the host */
    void *after;
} VgpuOrderedCopy;

/* With `lasting`, the steps may run any number of times until the context is gone. */
CUresult vgpu_ordered_copy_prepare(const VgpuCopyPlan *plan, bool lasting, VgpuOrderedCopy *steps);
CUresult vgpu_copy_ordered(const VgpuCopyPlan *plan, CUstream stream, bool captured);
bool vgpu_ordered_copies_pending(void);
void vgpu_ordered_copies_forget(CUcontext context);

/* SPDX-License-Identifier: MIT */
/*
 * What lies at an address. Host memory is all here. Device memory is here only so that copies to it
 * need not wait: a call on a device address that is missing waits, and the driver decides.
 */
#pragma once

#include "cuda-remote.h"
#include "protocol/wire.h"

typedef enum VgpuMemoryKind {
    VGPU_MEMORY_PAGEABLE,
    VGPU_MEMORY_DEVICE,
    VGPU_MEMORY_PINNED,
    VGPU_MEMORY_MANAGED,
    VGPU_MEMORY_REGISTERED,
} VgpuMemoryKind;

typedef struct VgpuAllocation {
    VgpuRange range; /* empty for memory that is not in the table */
    VgpuMemoryKind kind;
    unsigned flags;
    bool bounded; /* device memory that no copy may run past, as one may past a mapping */
    CUcontext context;
    struct VgpuSlab *slab;                 /* pinned and managed */
    struct VgpuAdvice *advice;             /* managed */
    struct VgpuRegistration *registration; /* registered */
} VgpuAllocation;

/* Replaces any device memory that it overlaps; fails if it overlaps host memory. */
CUresult vgpu_allocation_add(const VgpuAllocation *allocation);

/* The allocation that holds the address, or else just the address's kind. */
VgpuAllocation vgpu_allocation_at(uint64_t address);

/* Removes the allocation of that kind that starts at the address. `taken` may be NULL. */
bool vgpu_allocation_take(uint64_t address, VgpuMemoryKind kind, VgpuAllocation *taken);

/* Removes all device memory that overlaps the range. */
void vgpu_allocations_unmap(VgpuRange range);

/* Removes a context's allocations, and hands each to `release`. */
void vgpu_allocations_forget(CUcontext context, void (*release)(const VgpuAllocation *));

/* Whether the program can read the address itself, and so tell that a write to it is pending. */
bool vgpu_host_sees(CUdeviceptr address);

/* Whether the driver is sure to accept a memset of `count` aligned elements. */
bool vgpu_can_fill(CUdeviceptr address, size_t count, size_t element_size);

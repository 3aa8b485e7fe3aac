/* SPDX-License-Identifier: MIT */
/* Host memory that the GPU can reach: blobs that the worker has registered with the driver. */
#pragma once

#include "guest-driver/cuda/driver.h"

typedef struct VgpuSlab VgpuSlab;
typedef struct VgpuAdvice VgpuAdvice;
typedef struct VgpuRegistration VgpuRegistration;

/* pinned.c. Memory belongs to the context that was current when it was made. */
CUresult vgpu_pinned_new(size_t size, void **memory, VgpuSlab **slab);
/* The GPU must have finished with it. */
void vgpu_pinned_free(void *memory, VgpuSlab *slab);
/* Pins a blob that the caller has made, and on success takes it over. */
CUresult vgpu_pinned_adopt(void *blob, size_t size, VgpuSlab **slab);
/* The slab will outlive its context, and is never freed. */
void vgpu_pinned_keep(VgpuSlab *slab);
/* Frees all that a context held, once it is gone. */
void vgpu_pinned_forget(CUcontext context);

/* host-memory.c */
CUresult vgpu_host_memory_free(uint64_t address, VgpuMemoryKind kind);
/* Frees the guest's records of an allocation whose context is gone. */
void vgpu_host_memory_abandon(const VgpuAllocation *allocation);

/* advice.c */
VgpuAdvice *vgpu_advice_new(size_t allocation_size);

/* registered.c */
/* Where the GPU finds the address: 0 until its device pointer has been asked for. */
uint64_t vgpu_registered_alias(const VgpuAllocation *allocation, uint64_t address);
/* The pinned copy of the address, through which stream-ordered copies pass until then. */
uint64_t vgpu_registered_shadow(const VgpuAllocation *allocation, uint64_t address);
/* Swaps the range's pages for a blob, where that is safe, so that it has an alias. */
CUresult vgpu_registered_share(const VgpuAllocation *allocation);
/* Gives the process its own pages back. False if the registration must stay for good. */
bool vgpu_registered_restore(const VgpuAllocation *allocation);

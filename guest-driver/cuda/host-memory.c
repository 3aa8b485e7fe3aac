/* SPDX-License-Identifier: MIT */
/* Pinned and managed allocations. Both are pinned blobs: managed memory stays on the host. */
#include "guest-driver/cuda/host-memory.h"

static CUresult allocate(size_t size, VgpuMemoryKind kind, unsigned flags, void **memory)
{
    VgpuAllocation allocation = {.kind = kind, .flags = flags};
    void *start;

    TRY(vgpu_pinned_new(size, &start, &allocation.slab));
    allocation.range = (VgpuRange){(uintptr_t)start, size};
    allocation.context = vgpu_current->handle;
    if (kind == VGPU_MEMORY_MANAGED)
        allocation.advice = vgpu_advice_new(size);

    if ((kind == VGPU_MEMORY_MANAGED && !allocation.advice) || vgpu_allocation_add(&allocation)) {
        free(allocation.advice);
        vgpu_pinned_free(start, allocation.slab);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *memory = start;
    return CUDA_SUCCESS;
}

CUresult vgpu_host_memory_free(uint64_t address, VgpuMemoryKind kind)
{
    VgpuAllocation allocation = vgpu_allocation_at(address);

    TRY(vgpu_require_link());
    if (allocation.kind != kind || allocation.range.start != address)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_context_synchronize(allocation.context));
    if (!vgpu_allocation_take(address, kind, &allocation))
        return CUDA_ERROR_INVALID_VALUE;
    free(allocation.advice);
    vgpu_pinned_free(vgpu_pointer(address), allocation.slab);
    return CUDA_SUCCESS;
}

void vgpu_host_memory_abandon(const VgpuAllocation *allocation)
{
    if (allocation->registration && vgpu_registered_restore(allocation))
        free(allocation->registration);
    free(allocation->advice);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    const unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;

    TRY(vgpu_require_context());
    if (!pp || Flags & ~known)
        return CUDA_ERROR_INVALID_VALUE;
    *pp = NULL;
    /* With unified addressing, all pinned memory is mapped. */
    return bytesize ? allocate(bytesize, VGPU_MEMORY_PINNED, Flags | CU_MEMHOSTALLOC_DEVICEMAP, pp)
                    : CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p)
{
    return p ? vgpu_host_memory_free((uintptr_t)p, VGPU_MEMORY_PINNED) : vgpu_require_link();
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned int flags)
{
    void *memory;

    TRY(vgpu_require_context());
    if (!dptr || !bytesize || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(allocate(bytesize, VGPU_MEMORY_MANAGED, flags, &memory));
    *dptr = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned int *pFlags, void *p)
{
    VgpuAllocation allocation = vgpu_allocation_at((uintptr_t)p);

    TRY(vgpu_require_context());
    if (!pFlags || (allocation.kind != VGPU_MEMORY_PINNED && !allocation.registration))
        return CUDA_ERROR_INVALID_VALUE;
    *pFlags = allocation.flags;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *pdptr, void *p, unsigned int Flags)
{
    VgpuAllocation allocation = vgpu_allocation_at((uintptr_t)p);

    TRY(vgpu_require_context());
    if (!pdptr || Flags || (!allocation.slab && !allocation.registration))
        return CUDA_ERROR_INVALID_VALUE;
    if (allocation.slab) {
        *pdptr = (uintptr_t)p;
        return CUDA_SUCCESS;
    }

    CUresult status = vgpu_registered_share(&allocation);
    if (status == CUDA_ERROR_NOT_SUPPORTED)
        vgpu_report("registered memory gets a device pointer only if it is private, off the stack, "
                    "and (once the program has threads) whole pages; align it to pages, or use "
                    "cudaHostAlloc");
    if (!status)
        *pdptr = vgpu_registered_alias(&allocation, (uintptr_t)p);
    return status;
}

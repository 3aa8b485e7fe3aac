/* SPDX-License-Identifier: MIT */
/* Device memory: plain, from pools, mapped by hand, or another process's. */
#include "guest-driver/cuda/host-memory.h"

static CUresult check_address(CUdeviceptr address, size_t size)
{
    if (!size || vgpu_is_device_range(address, size))
        return CUDA_SUCCESS;
    vgpu_report("the host's driver chose the address %#llx, which this process uses for itself; "
                "initialize CUDA before mapping that much memory",
                address);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static void track(CUdeviceptr address, size_t size, bool bounded)
{
    CUcontext context = vgpu_current ? vgpu_current->handle : NULL;

    if (size)
        vgpu_allocation_add(&(VgpuAllocation){.range = {address, size},
                                              .kind = VGPU_MEMORY_DEVICE,
                                              .bounded = bounded,
                                              .context = context});
}

static CUresult adopt(CUdeviceptr address, size_t size, bool bounded)
{
    CUresult status = check_address(address, size);

    if (status)
        remote_cuMemFree_v2(address);
    else
        track(address, size, bounded);
    return status;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    TRY(remote_cuMemAlloc_v2(dptr, bytesize));
    return adopt(*dptr, bytesize, true);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned int ElementSizeBytes)
{
    TRY(remote_cuMemAllocPitch_v2(dptr, pPitch, WidthInBytes, Height, ElementSizeBytes));
    return adopt(*dptr, *pPitch * Height, true);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    TRY(remote_cuMemAllocAsync(dptr, bytesize, hStream));
    return adopt(*dptr, bytesize, false);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    TRY(remote_cuMemAllocFromPoolAsync(dptr, bytesize, pool, hStream));
    return adopt(*dptr, bytesize, false);
}

/* Addresses leave the table first: once the driver has freed one, it may give it to any thread. */
CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    if (vgpu_allocation_at(dptr).kind == VGPU_MEMORY_MANAGED)
        return vgpu_host_memory_free(dptr, VGPU_MEMORY_MANAGED);
    vgpu_allocation_take(dptr, VGPU_MEMORY_DEVICE, NULL);
    return remote_cuMemFree_v2(dptr);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    if (vgpu_allocation_take(dptr, VGPU_MEMORY_DEVICE, NULL))
        return post_cuMemFreeAsync(dptr, hStream);
    return remote_cuMemFreeAsync(dptr, hStream);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    VgpuAllocation allocation = vgpu_allocation_at(dptr);

    if (allocation.kind == VGPU_MEMORY_DEVICE)
        return remote_cuMemGetAddressRange_v2(pbase, psize, dptr);
    TRY(vgpu_require_context());
    if (allocation.kind == VGPU_MEMORY_PAGEABLE)
        return CUDA_ERROR_NOT_FOUND;
    if (pbase)
        *pbase = allocation.range.start;
    if (psize)
        *psize = allocation.range.size;
    return CUDA_SUCCESS;
}

/* The host's CPU could read such memory, but not the guest's. */
static CUresult refuse_host_location(const CUmemLocation *location, CUmemAllocationType type)
{
    bool on_host = location && location->type >= CU_MEM_LOCATION_TYPE_HOST &&
                   location->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;

    if (on_host || type == CU_MEM_ALLOCATION_TYPE_MANAGED)
        REFUSE("host or managed memory from a pool or from cuMemCreate");
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    if (poolProps)
        TRY(refuse_host_location(&poolProps->location, poolProps->allocType));
    return remote_cuMemPoolCreate(pool, poolProps);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool_out, CUmemLocation *location,
                                CUmemAllocationType type)
{
    TRY(refuse_host_location(location, type));
    return remote_cuMemGetDefaultMemPool(pool_out, location, type);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    TRY(refuse_host_location(location, type));
    return remote_cuMemGetMemPool(pool, location, type);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    if (prop)
        TRY(refuse_host_location(&prop->location, prop->type));
    return remote_cuMemCreate(handle, size, prop, flags);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    CUdeviceptr hint = vgpu_is_device_range(addr, size) ? addr : 0;

    TRY(remote_cuMemAddressReserve(ptr, size, alignment, hint, flags));

    CUresult status = check_address(*ptr, size);
    if (status)
        remote_cuMemAddressFree(*ptr, size);
    return status;
}

/* A mapping is of no use to a copy before it has been made accessible. */
CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    bool writable = count > 0;

    vgpu_allocations_unmap((VgpuRange){ptr, size});
    TRY(remote_cuMemSetAccess(ptr, size, desc, count));
    for (size_t i = 0; i < count; i++)
        writable &= desc[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (writable)
        track(ptr, size, false);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    vgpu_allocations_unmap((VgpuRange){ptr, size});
    return remote_cuMemUnmap(ptr, size);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned int Flags)
{
    size_t size = 1;

    TRY(remote_cuIpcOpenMemHandle_v2(pdptr, handle, Flags));
    remote_cuMemGetAddressRange_v2(NULL, &size, *pdptr);

    CUresult status = check_address(*pdptr, size);
    if (status)
        remote_cuIpcCloseMemHandle(*pdptr);
    return status;
}

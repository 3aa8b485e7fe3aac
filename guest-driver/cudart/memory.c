/* SPDX-License-Identifier: MIT */
/* Allocations. Unlike the driver, the runtime answers a request for no bytes with a null pointer.
 */
#include "guest-driver/cudart/runtime.h"

_Static_assert(cudaHostAllocPortable == CU_MEMHOSTALLOC_PORTABLE &&
                   cudaHostAllocMapped == CU_MEMHOSTALLOC_DEVICEMAP &&
                   cudaHostAllocWriteCombined == CU_MEMHOSTALLOC_WRITECOMBINED &&
                   cudaMemAttachGlobal == CU_MEM_ATTACH_GLOBAL &&
                   cudaMemAttachHost == CU_MEM_ATTACH_HOST,
               "allocation flags pass as they are");

static RtStatus allocate_nothing(void **pointer)
{
    if (!pointer)
        return cudaErrorInvalidValue;
    *pointer = NULL;
    return cudaSuccess;
}

RtStatus rt_cudaMalloc(void **devPtr, size_t size)
{
    RT_TRY(allocate_nothing(devPtr));
    return size ? cuMemAlloc((CUdeviceptr *)devPtr, size) : CUDA_SUCCESS;
}

RtStatus rt_cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    RT_TRY(allocate_nothing(devPtr));
    return size ? cuMemAllocManaged((CUdeviceptr *)devPtr, size, flags) : CUDA_SUCCESS;
}

RtStatus rt_cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    RT_TRY(allocate_nothing(devPtr));
    return size ? cuMemAllocAsync((CUdeviceptr *)devPtr, size, hStream) : CUDA_SUCCESS;
}

RtStatus rt_cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    RT_TRY(allocate_nothing(ptr));
    return size ? cuMemAllocFromPoolAsync((CUdeviceptr *)ptr, size, memPool, stream) : CUDA_SUCCESS;
}

RtStatus rt_cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    RT_TRY(allocate_nothing(pHost));
    return size ? cuMemHostAlloc(pHost, size, flags) : CUDA_SUCCESS;
}

RtStatus rt_cudaMallocHost(void **ptr, size_t size)
{
    return rt_cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

RtStatus rt_cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    enum {
        SMALLEST_ELEMENT = 4
    };

    if (!pitch)
        return cudaErrorInvalidValue;
    RT_TRY(allocate_nothing(devPtr));
    *pitch = 0;
    if (!width || !height)
        return cudaSuccess;
    return cuMemAllocPitch((CUdeviceptr *)devPtr, pitch, width, height, SMALLEST_ELEMENT);
}

RtStatus rt_cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent)
{
    size_t rows;

    if (!pitchedDevPtr)
        return cudaErrorInvalidValue;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    pitchedDevPtr->xsize = extent.width;
    pitchedDevPtr->ysize = extent.height;
    return rt_cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows);
}

RtStatus rt_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    struct cudaPointerAttributes found = {0};
    unsigned type = 0, managed = 0;
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    void *answers[] = {&type, &managed, &found.device, &found.devicePointer, &found.hostPointer};

    if (!attributes)
        return cudaErrorInvalidValue;
    RT_TRY(cuPointerGetAttributes(RT_LENGTH(questions), questions, answers, (CUdeviceptr)ptr));
    if (managed)
        found.type = cudaMemoryTypeManaged;
    else if (type == CU_MEMORYTYPE_HOST)
        found.type = cudaMemoryTypeHost;
    else if (type == CU_MEMORYTYPE_DEVICE)
        found.type = cudaMemoryTypeDevice;
    else
        found.device = cudaInvalidDeviceId;
    *attributes = found;
    return cudaSuccess;
}

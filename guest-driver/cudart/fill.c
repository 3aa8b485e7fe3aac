/* SPDX-License-Identifier: MIT */
/* The memsets. */
#include "guest-driver/cudart/copy.h"

RT_DECLARE_PER_THREAD(cuMemsetD8_v2);
RT_DECLARE_PER_THREAD(cuMemsetD2D8_v2);

RtStatus rt_cudaMemset(void *devPtr, int value, size_t count, RtOrder order)
{
    if (!count)
        return cudaSuccess;
    return RT_ISSUE(order, cuMemsetD8_v2, cuMemsetD8Async, (CUdeviceptr)devPtr, value, count);
}

RtStatus rt_cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                         RtOrder order)
{
    if (!width || !height)
        return cudaSuccess;
    if (height == 1)
        return rt_cudaMemset(devPtr, value, width, order);
    return RT_ISSUE(order, cuMemsetD2D8_v2, cuMemsetD2D8Async, (CUdeviceptr)devPtr, pitch, value,
                    width, height);
}

RtStatus rt_cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent,
                         RtOrder order)
{
    size_t pitch = pitchedDevPtr.pitch, rows;
    char *slice = pitchedDevPtr.ptr;

    if (!extent.width || !extent.height)
        return cudaSuccess;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows) ||
        (extent.depth > 1 && extent.height > pitchedDevPtr.ysize))
        return cudaErrorInvalidValue;
    if (extent.height == pitchedDevPtr.ysize)
        return rt_cudaMemset2D(slice, pitch, value, extent.width, rows, order);
    for (size_t z = 0; z < extent.depth; z++, slice += pitch * pitchedDevPtr.ysize)
        RT_TRY(rt_cudaMemset2D(slice, pitch, value, extent.width, extent.height, order));
    return cudaSuccess;
}

/* SPDX-License-Identifier: MIT */
/* Copies of one run of bytes. */
#include "guest-driver/cudart/copy.h"

RT_DECLARE_PER_THREAD(cuMemcpy);
RT_DECLARE_PER_THREAD(cuMemcpyHtoD_v2);
RT_DECLARE_PER_THREAD(cuMemcpyDtoH_v2);
RT_DECLARE_PER_THREAD(cuMemcpyDtoD_v2);
RT_DECLARE_PER_THREAD(cuMemcpyPeer);

RtStatus rt_cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                       RtOrder order)
{
    CUdeviceptr to = (CUdeviceptr)dst, from = (CUdeviceptr)src;

    if (kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (!count)
        return cudaSuccess;
    if (!dst || !src)
        return cudaErrorInvalidValue;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return RT_ISSUE(order, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync, to, src, count);
    case cudaMemcpyDeviceToHost:
        return RT_ISSUE(order, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync, dst, from, count);
    case cudaMemcpyDeviceToDevice:
        return RT_ISSUE(order, cuMemcpyDtoD_v2, cuMemcpyDtoDAsync, to, from, count);
    default:
        return RT_ISSUE(order, cuMemcpy, cuMemcpyAsync, to, from, count);
    }
}

RtStatus rt_cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count,
                           RtOrder order)
{
    CUcontext to, from;

    RT_TRY(rt_primary_context(dstDevice, &to));
    RT_TRY(rt_primary_context(srcDevice, &from));
    if (!count)
        return cudaSuccess;
    return RT_ISSUE(order, cuMemcpyPeer, cuMemcpyPeerAsync, (CUdeviceptr)dst, to, (CUdeviceptr)src,
                    from, count);
}

RtStatus rt_symbol_range(const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind,
                         enum cudaMemcpyKind with_host, void **address)
{
    CUdeviceptr start;
    size_t size;

    RT_TRY(rt_variable(symbol, &start, &size));
    if (offset > size || count > size - offset)
        return cudaErrorInvalidValue;
    if (kind != with_host && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    *address = (void *)(start + offset);
    return cudaSuccess;
}

RtStatus rt_cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind, RtOrder order)
{
    void *dst;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyHostToDevice, &dst));
    return rt_cudaMemcpy(dst, src, count, kind, order);
}

RtStatus rt_cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind, RtOrder order)
{
    void *src;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyDeviceToHost, &src));
    return rt_cudaMemcpy(dst, src, count, kind, order);
}

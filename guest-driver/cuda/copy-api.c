/* SPDX-License-Identifier: MIT */
/* The driver API's many spellings of a copy. */
#include "guest-driver/cuda/copy.h"

#define HOST CU_MEMORYTYPE_HOST
#define DEVICE CU_MEMORYTYPE_DEVICE
#define UNIFIED CU_MEMORYTYPE_UNIFIED

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return vgpu_copy_linear(dst, UNIFIED, src, UNIFIED, ByteCount, NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return vgpu_copy_linear(dst, UNIFIED, src, UNIFIED, ByteCount, hStream, VGPU_COPY_ASYNC);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return vgpu_copy_linear(dstDevice, DEVICE, (uintptr_t)srcHost, HOST, ByteCount, NULL,
                            VGPU_COPY_SYNC);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    return vgpu_copy_linear(dstDevice, DEVICE, (uintptr_t)srcHost, HOST, ByteCount, hStream,
                            VGPU_COPY_ASYNC);
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return vgpu_copy_linear((uintptr_t)dstHost, HOST, srcDevice, DEVICE, ByteCount, NULL,
                            VGPU_COPY_SYNC);
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return vgpu_copy_linear((uintptr_t)dstHost, HOST, srcDevice, DEVICE, ByteCount, hStream,
                            VGPU_COPY_ASYNC);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return vgpu_copy_linear(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return vgpu_copy_linear(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, hStream,
                            VGPU_COPY_ASYNC);
}

/* A peer copy that names no stream follows the pending work of both of its contexts. */
static CUresult order_after(CUcontext context)
{
    TRY(vgpu_require_context());
    return context && context != vgpu_current->handle ? vgpu_context_synchronize(context)
                                                      : CUDA_SUCCESS;
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    TRY(order_after(dstContext));
    TRY(order_after(srcContext));
    TRY(remote_cuMemcpyPeerAsync(dstDevice, dstContext, srcDevice, srcContext, ByteCount, NULL));
    /* The other context's later work must see the copy too. */
    return remote_cuStreamSynchronize(NULL);
}

static VgpuCopyEnd in_array(CUarray array, size_t offset)
{
    return (VgpuCopyEnd){.type = CU_MEMORYTYPE_ARRAY, .array = array, .x = offset};
}

static VgpuCopyEnd in_memory(CUmemorytype type, uint64_t address)
{
    return (VgpuCopyEnd){.type = type, .address = address};
}

static CUresult copy_row(VgpuCopyEnd to, VgpuCopyEnd from, size_t size, CUstream stream,
                         VgpuCopyMode mode)
{
    to.pitch = from.pitch = size;
    return vgpu_copy(&(VgpuCopy){from, to, size, 1, 1, VGPU_COPY_2D}, stream, mode);
}

CUresult cuMemcpyDtoA_v2(CUarray dstArray, size_t dstOffset, CUdeviceptr srcDevice,
                         size_t ByteCount)
{
    return copy_row(in_array(dstArray, dstOffset), in_memory(DEVICE, srcDevice), ByteCount, NULL,
                    VGPU_COPY_SYNC);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr dstDevice, CUarray srcArray, size_t srcOffset,
                         size_t ByteCount)
{
    return copy_row(in_memory(DEVICE, dstDevice), in_array(srcArray, srcOffset), ByteCount, NULL,
                    VGPU_COPY_SYNC);
}

CUresult cuMemcpyAtoA_v2(CUarray dstArray, size_t dstOffset, CUarray srcArray, size_t srcOffset,
                         size_t ByteCount)
{
    return copy_row(in_array(dstArray, dstOffset), in_array(srcArray, srcOffset), ByteCount, NULL,
                    VGPU_COPY_SYNC);
}

CUresult cuMemcpyHtoA_v2(CUarray dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount)
{
    return copy_row(in_array(dstArray, dstOffset), in_memory(HOST, (uintptr_t)srcHost), ByteCount,
                    NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray dstArray, size_t dstOffset, const void *srcHost,
                              size_t ByteCount, CUstream hStream)
{
    return copy_row(in_array(dstArray, dstOffset), in_memory(HOST, (uintptr_t)srcHost), ByteCount,
                    hStream, VGPU_COPY_ASYNC);
}

CUresult cuMemcpyAtoH_v2(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount)
{
    return copy_row(in_memory(HOST, (uintptr_t)dstHost), in_array(srcArray, srcOffset), ByteCount,
                    NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpyAtoHAsync_v2(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount,
                              CUstream hStream)
{
    return copy_row(in_memory(HOST, (uintptr_t)dstHost), in_array(srcArray, srcOffset), ByteCount,
                    hStream, VGPU_COPY_ASYNC);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *p, CUstream stream, VgpuCopyMode mode)
{
    if (!p)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuCopy copy = {
        .from = {VGPU_END_FROM_DRIVER(p, src)},
        .to = {VGPU_END_FROM_DRIVER(p, dst)},
        .width = p->WidthInBytes,
        .height = p->Height,
        .depth = 1,
        .form = VGPU_COPY_2D,
    };
    return vgpu_copy(&copy, stream, mode);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *p, CUstream stream, VgpuCopyMode mode)
{
    if (!p)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuCopy copy = vgpu_copy_from_3d(p);
    return vgpu_copy(&copy, stream, mode);
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *p, CUstream stream, VgpuCopyMode mode)
{
    if (!p)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuCopy copy = {
        .from = {VGPU_END_FROM_DRIVER_3D(p, src), .context = p->srcContext},
        .to = {VGPU_END_FROM_DRIVER_3D(p, dst), .context = p->dstContext},
        .width = p->WidthInBytes,
        .height = p->Height,
        .depth = p->Depth,
        .form = VGPU_COPY_3D_PEER,
    };
    if (mode == VGPU_COPY_ASYNC)
        return vgpu_copy(&copy, stream, mode);
    TRY(order_after(p->dstContext));
    TRY(order_after(p->srcContext));
    TRY(vgpu_copy(&copy, stream, mode));
    return remote_cuStreamSynchronize(stream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *pCopy)
{
    return copy_2d(pCopy, NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    return copy_2d(pCopy, hStream, VGPU_COPY_ASYNC);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *pCopy)
{
    return copy_3d(pCopy, NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    return copy_3d(pCopy, hStream, VGPU_COPY_ASYNC);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *pCopy)
{
    return copy_3d_peer(pCopy, NULL, VGPU_COPY_SYNC);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream)
{
    return copy_3d_peer(pCopy, hStream, VGPU_COPY_ASYNC);
}

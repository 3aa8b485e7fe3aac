/* SPDX-License-Identifier: MIT */
/* Batches of copies, issued one by one. */
#include "guest-driver/cuda/capture.h"
#include "guest-driver/cuda/copy.h"

static CUresult check_stream(CUstream stream)
{
    bool captured;

    TRY(vgpu_require_context());
    if ((!stream && !vgpu_default_stream) || stream == CU_STREAM_LEGACY)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_stream_is_captured(stream, &captured));
    return captured ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

/* Left alone, pageable memory is read during the call, and any other in stream order. */
static CUresult copy_in_order(const VgpuCopy *copy, CUmemcpySrcAccessOrder order, CUstream stream)
{
    bool pageable = copy->from.type != CU_MEMORYTYPE_ARRAY &&
                    vgpu_allocation_at(copy->from.address).kind == VGPU_MEMORY_PAGEABLE;

    if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
        return CUDA_ERROR_INVALID_VALUE;
    if (pageable && order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM)
        TRY(remote_cuStreamSynchronize(stream));
    TRY(vgpu_copy(copy, stream, VGPU_COPY_ASYNC));
    if (!pageable && order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
        TRY(remote_cuStreamSynchronize(stream));
    return CUDA_SUCCESS;
}

static CUresult failed_at(size_t index, size_t *failIdx, CUresult status)
{
    if (failIdx)
        *failIdx = index;
    return status;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                            size_t *failIdx, CUstream hStream)
{
    TRY(failed_at(SIZE_MAX, failIdx, check_stream(hStream)));
    if (!dsts || !srcs || !sizes || !attrs || !attrsIdxs || !numAttrs || numAttrs > count ||
        attrsIdxs[0])
        return CUDA_ERROR_INVALID_VALUE;

    for (size_t i = 0, set = 0; i < count; i++) {
        VgpuCopy copy = {
            .from = {.type = CU_MEMORYTYPE_UNIFIED, .address = srcs[i]},
            .to = {.type = CU_MEMORYTYPE_UNIFIED, .address = dsts[i]},
            .width = sizes[i],
            .height = 1,
            .depth = 1,
        };

        set += set + 1 < numAttrs && attrsIdxs[set + 1] == i;
        CUresult status = copy_in_order(&copy, attrs[set].srcAccessOrder, hStream);
        if (status)
            return failed_at(i, failIdx, status);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                               CUstream hStream)
{
    return cuMemcpyBatchAsync(dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, NULL, hStream);
}

/* Leaves *size alone for an operand that is not an array. */
static CUresult find_element_size(const CUmemcpy3DOperand *operand, size_t *size)
{
    CUDA_ARRAY3D_DESCRIPTOR array;

    if (operand->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
        return operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER ? CUDA_SUCCESS
                                                               : CUDA_ERROR_INVALID_VALUE;
    TRY(remote_cuArray3DGetDescriptor_v2(&array, operand->op.array.array));
    switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        *size = array.NumChannels;
        return CUDA_SUCCESS;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        *size = 2 * (size_t)array.NumChannels;
        return CUDA_SUCCESS;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        *size = 4 * (size_t)array.NumChannels;
        return CUDA_SUCCESS;
    default:
        REFUSE("a batched copy of an array in a packed or compressed format");
    }
}

static VgpuCopyEnd end_of(const CUmemcpy3DOperand *operand, CUextent3D extent, size_t element_size)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        CUoffset3D offset = operand->op.array.offset;

        return (VgpuCopyEnd){
            .type = CU_MEMORYTYPE_ARRAY,
            .array = operand->op.array.array,
            .x = offset.x * element_size,
            .y = offset.y,
            .z = offset.z,
        };
    }

    size_t row = operand->op.ptr.rowLength, layer = operand->op.ptr.layerHeight;
    return (VgpuCopyEnd){
        .type = CU_MEMORYTYPE_UNIFIED,
        .address = operand->op.ptr.ptr,
        .pitch = (row ? row : extent.width) * element_size,
        .height = layer ? layer : extent.height,
    };
}

static CUresult copy_box(const CUDA_MEMCPY3D_BATCH_OP *op, CUstream stream)
{
    size_t element_size = 1;

    TRY(find_element_size(&op->src, &element_size));
    TRY(find_element_size(&op->dst, &element_size));

    VgpuCopy copy = {
        .from = end_of(&op->src, op->extent, element_size),
        .to = end_of(&op->dst, op->extent, element_size),
        .width = op->extent.width * element_size,
        .height = op->extent.height,
        .depth = op->extent.depth,
        .form = VGPU_COPY_3D,
    };
    return vgpu_copy_is_empty(&copy) ? CUDA_ERROR_INVALID_VALUE
                                     : copy_in_order(&copy, op->srcAccessOrder, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList, size_t *failIdx,
                              unsigned long long flags, CUstream hStream)
{
    TRY(failed_at(SIZE_MAX, failIdx, check_stream(hStream)));
    if (!numOps || !opList || flags)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < numOps; i++) {
        CUresult status = copy_box(&opList[i], hStream);

        if (status)
            return failed_at(i, failIdx, status);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DBatchAsync_v2(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList,
                                 unsigned long long flags, CUstream hStream)
{
    return cuMemcpy3DBatchAsync(numOps, opList, NULL, flags, hStream);
}

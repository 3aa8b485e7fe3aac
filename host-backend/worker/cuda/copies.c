/* SPDX-License-Identifier: MIT */
/* Copies of boxes, and small copies whose bytes travel in the command or its reply. */
#include "host-backend/worker/cuda/backend.h"
#include "protocol/cuda-copy.h"

static bool end_is_confined(const VgpuCopy *copy, const VgpuCopyEnd *end)
{
    VgpuRange span;

    if (end->type == CU_MEMORYTYPE_DEVICE || end->type == CU_MEMORYTYPE_ARRAY)
        return true;
    return vgpu_copy_span(copy, end, &span) && vgpu_blob_resolve(span.start, span.size);
}

bool vgpu_copy_is_confined(const VgpuCopy *copy)
{
    return copy && (vgpu_copy_is_empty(copy) ||
                    (end_is_confined(copy, &copy->from) && end_is_confined(copy, &copy->to)));
}

static CUresult copy_2d(const VgpuCopy *copy, CUstream stream)
{
    CUDA_MEMCPY2D params = {
        VGPU_END_TO_DRIVER(copy->from, src),
        VGPU_END_TO_DRIVER(copy->to, dst),
        .WidthInBytes = copy->width,
        .Height = copy->height,
    };

    /* The driver would ignore what the check has counted. */
    if (copy->depth != 1 || copy->from.z || copy->to.z)
        return CUDA_ERROR_INVALID_VALUE;
    return DRIVER(cuMemcpy2DAsync_v2, &params, stream);
}

static CUresult copy_3d(const VgpuCopy *copy, CUstream stream)
{
    CUDA_MEMCPY3D params = vgpu_copy_to_3d(copy);

    return DRIVER(cuMemcpy3DAsync_v2, &params, stream);
}

static CUresult copy_3d_peer(const VgpuCopy *copy, CUstream stream)
{
    CUDA_MEMCPY3D_PEER params = {
        VGPU_END_TO_DRIVER_3D(copy->from, src),
        VGPU_END_TO_DRIVER_3D(copy->to, dst),
        .srcContext = copy->from.context,
        .dstContext = copy->to.context,
        .WidthInBytes = copy->width,
        .Height = copy->height,
        .Depth = copy->depth,
    };

    return DRIVER(cuMemcpy3DPeerAsync, &params, stream);
}

CUresult host_vgpuCopyBox(const VgpuCopy *copy, CUstream stream)
{
    if (!vgpu_copy_is_confined(copy))
        return CUDA_ERROR_INVALID_VALUE;
    switch (copy->form) {
    case VGPU_COPY_2D:
        return copy_2d(copy, stream);
    case VGPU_COPY_3D:
        return copy_3d(copy, stream);
    case VGPU_COPY_3D_PEER:
        return copy_3d_peer(copy, stream);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

/* A captured copy would keep pointing at memory that lasts for this command alone. */
static CUresult refuse_if_capturing(CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult status = DRIVER(cuStreamIsCapturing, stream, &capture);

    if (status == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return CUDA_SUCCESS;
}

/* The driver has read pageable memory by the time it returns. */
CUresult host_vgpuUpload(CUdeviceptr to, const void *data, size_t size, CUstream stream)
{
    CUresult status = refuse_if_capturing(stream);

    return status ? status : DRIVER(cuMemcpyHtoDAsync_v2, to, data, size, stream);
}

CUresult host_vgpuDownload(void *data, CUdeviceptr from, size_t size, CUstream stream)
{
    CUresult status = refuse_if_capturing(stream);

    if (!status)
        status = DRIVER(cuMemcpyDtoHAsync_v2, data, from, size, stream);
    return status ? status : DRIVER(cuStreamSynchronize, stream);
}

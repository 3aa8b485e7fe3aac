/* SPDX-License-Identifier: MIT */
/* Stream capture. While the process has none, the guest can say so without asking. */
#include "guest-driver/cuda/capture.h"

atomic_uint vgpu_active_captures;

static bool is_surely_idle(CUstream stream)
{
    return vgpu_policy_may_post() && (stream <= CU_STREAM_PER_THREAD ||
                                      vgpu_handle_alive(VGPU_KIND_CUstream, (uintptr_t)stream));
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    if (!captureStatus || !is_surely_idle(hStream))
        return remote_cuStreamIsCapturing(hStream, captureStatus);
    *captureStatus = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult vgpu_stream_is_captured(CUstream stream, bool *captured)
{
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult status = vgpu_active_captures ? remote_cuStreamIsCapturing(stream, &state) : 0;

    *captured =
        state != CU_STREAM_CAPTURE_STATUS_NONE || status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return *captured ? CUDA_SUCCESS : status;
}

/* The count rises before a capture begins, so that no thread posts into it. */
static CUresult uncount_if_failed(CUresult status)
{
    if (status)
        vgpu_active_captures--;
    return status;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    vgpu_active_captures++;
    return uncount_if_failed(remote_cuStreamBeginCapture_v2(hStream, mode));
}

CUresult cuStreamBeginCapture(CUstream hStream)
{
    return cuStreamBeginCapture_v2(hStream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph,
                                     const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode)
{
    vgpu_active_captures++;
    return uncount_if_failed(remote_cuStreamBeginCaptureToGraph(
        hStream, hGraph, dependencies, dependencyData, numDependencies, mode));
}

static bool has_capture(CUstream stream)
{
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;

    remote_cuStreamIsCapturing(stream, &state);
    return state != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Some failures end the capture, and some do not. */
CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    bool had_capture = has_capture(hStream);
    CUresult status = remote_cuStreamEndCapture(hStream, phGraph);

    if (had_capture && (!status || !has_capture(hStream)))
        vgpu_active_captures--;
    return status;
}

/* The lists must last until the stream's next call. */
static void *storage_for(CUstream stream, size_t size)
{
    static _Thread_local void *for_default_stream;

    if (stream > CU_STREAM_PER_THREAD)
        return vgpu_handle_storage((uintptr_t)stream, size);
    free(for_default_stream);
    for_default_stream = malloc(size);
    return for_default_stream;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   const CUgraphEdgeData **edgeData_out,
                                   size_t *numDependencies_out)
{
    size_t count = 0;

    if (!captureStatus_out || (edgeData_out && !dependencies_out))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(cuStreamIsCapturing(hStream, captureStatus_out));
    if (*captureStatus_out != CU_STREAM_CAPTURE_STATUS_NONE)
        TRY(remote_vgpuCaptureInfo(hStream, captureStatus_out, id_out, graph_out, NULL, NULL, 0,
                                   &count));

    CUgraphNode *nodes = NULL;
    CUgraphEdgeData *edges = NULL;
    if (count && dependencies_out) {
        nodes = storage_for(hStream, count * (sizeof *nodes + sizeof *edges));
        if (!nodes)
            return CUDA_ERROR_OUT_OF_MEMORY;
        edges = edgeData_out ? (CUgraphEdgeData *)(nodes + count) : NULL;
        TRY(remote_vgpuCaptureInfo(hStream, captureStatus_out, id_out, graph_out, nodes, edges,
                                   count, NULL));
    }
    if (dependencies_out)
        *dependencies_out = nodes;
    if (edgeData_out)
        *edgeData_out = edges;
    if (numDependencies_out)
        *numDependencies_out = count;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out)
{
    return cuStreamGetCaptureInfo_v3(hStream, captureStatus_out, id_out, graph_out,
                                     dependencies_out, NULL, numDependencies_out);
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                cuuint64_t *id_out)
{
    return cuStreamGetCaptureInfo_v2(hStream, captureStatus_out, id_out, NULL, NULL, NULL);
}

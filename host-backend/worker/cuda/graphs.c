/* SPDX-License-Identifier: MIT */
/* Graph nodes whose parameters hold pointers, and what else the driver returns by pointer. */
#include <sys/mman.h>
#include <unistd.h>

#include "host-backend/worker/cuda/backend.h"
#include "protocol/cuda-copy.h"

/* Outside, a CUkernel may stand where the CUfunction belongs; on the wire it is always `kern`. */
static CUresult read_layout(CUfunction function, CUkernel kernel, const VgpuLayout **layout)
{
    if (!function && !kernel)
        return CUDA_ERROR_INVALID_VALUE;
    return vgpu_layout_read(function ? (void *)function : (void *)kernel, !function, layout);
}

static CUresult point_kernel(CUDA_KERNEL_NODE_PARAMS_v3 *kernel, const void *tail, size_t size)
{
    const VgpuLayout *layout;
    CUresult status = read_layout(kernel->func, kernel->kern, &layout);

    if (status)
        return status;
    kernel->extra = NULL;
    kernel->kernelParams = vgpu_layout_unpack(layout, tail, size);
    return kernel->kernelParams ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Replaces every pointer that came from the guest. */
static CUresult point_params(CUgraphNodeParams *params, const VgpuCopy *copy, const void *tail,
                             size_t size)
{
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return point_kernel(&params->kernel, tail, size);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        if (!vgpu_copy_is_confined(copy))
            return CUDA_ERROR_INVALID_VALUE;
        params->memcpy.copyParams = vgpu_copy_to_3d(copy);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_HOST:
        params->host.fn = vgpu_relay_host_function;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        params->alloc.poolProps.win32SecurityAttributes = NULL;
        params->alloc.accessDescs = tail;
        params->alloc.accessDescCount = size / sizeof(CUmemAccessDesc);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        params->memOp.paramArray = (void *)tail;
        params->memOp.count = (unsigned)(size / sizeof(CUstreamBatchMemOpParams));
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        params->conditional.phGraph_out = NULL;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult host_vgpuWriteNode(VgpuNodeAction action, CUgraphNode *node, CUgraph graph,
                            CUgraphExec exec, const CUgraphNode *dependencies,
                            const CUgraphEdgeData *edges, size_t n_dependencies,
                            CUgraphNodeParams *params, const VgpuCopy *copy, const void *tail,
                            size_t tail_size, CUgraph *bodies, uint32_t n_bodies)
{
    if (!node || !params)
        return CUDA_ERROR_INVALID_VALUE;

    CUresult status = point_params(params, copy, tail, tail ? tail_size : 0);
    if (status)
        return status;
    if (action == VGPU_NODE_SET)
        return DRIVER(cuGraphNodeSetParams, *node, params);
    if (action == VGPU_NODE_SET_IN_EXEC)
        return DRIVER(cuGraphExecNodeSetParams, exec, *node, params);

    status = DRIVER(cuGraphAddNode_v2, node, graph, dependencies, edges, n_dependencies, params);
    if (status || params->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return status;
    return vgpu_return_bytes(bodies, n_bodies * sizeof *bodies, NULL,
                             params->conditional.phGraph_out,
                             params->conditional.size * sizeof *bodies);
}

/* A library's kernel may have been captured with its arguments packed already. */
static void pack_extra(void **extra, char *packed, size_t capacity)
{
    const void *buffer = NULL;
    const size_t *size = NULL;

    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
    }
    if (buffer && size)
        vgpu_return_bytes(packed, capacity, NULL, buffer, *size);
}

static CUresult read_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v3 *kernel, void *tail,
                            size_t capacity, size_t *size)
{
    CUDA_KERNEL_NODE_PARAMS found = {0};
    const VgpuLayout *layout;
    CUresult status = DRIVER(cuGraphKernelNodeGetParams_v2, node, &found);

    if (!status)
        status = read_layout(found.func, found.kern, &layout);
    if (status)
        return status;

    char *packed = vgpu_scratch(layout->info.argument_bytes, 1);
    if (!packed)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pack_extra(found.extra, packed, layout->info.argument_bytes);
    for (uint32_t i = 0; found.kernelParams && i < layout->info.n_params; i++)
        memcpy(packed + layout->params[i].offset, found.kernelParams[i], layout->params[i].size);
    found.kernelParams = found.extra = NULL;
    G_STATIC_ASSERT(sizeof found == sizeof *kernel);
    memcpy(kernel, &found, sizeof found);
    return vgpu_return_bytes(tail, capacity, size, packed, layout->info.argument_bytes);
}

static CUresult read_copy(CUgraphNode node, VgpuCopy *copy)
{
    CUDA_MEMCPY3D found;
    CUresult status =
        copy ? DRIVER(cuGraphMemcpyNodeGetParams, node, &found) : CUDA_ERROR_INVALID_VALUE;

    if (!status)
        *copy = vgpu_copy_from_3d(&found);
    return status;
}

static CUresult read_host(CUgraphNode node, CUDA_HOST_NODE_PARAMS_v2 *host)
{
    CUDA_HOST_NODE_PARAMS found = {0};
    CUresult status = DRIVER(cuGraphHostNodeGetParams, node, &found);

    host->userData = found.fn == vgpu_relay_host_function ? found.userData : NULL;
    return status;
}

static CUresult read_alloc(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *alloc, void *tail,
                           size_t capacity, size_t *size)
{
    CUDA_MEM_ALLOC_NODE_PARAMS found;
    CUresult status = DRIVER(cuGraphMemAllocNodeGetParams, node, &found);

    if (status)
        return status;
    *alloc = (CUDA_MEM_ALLOC_NODE_PARAMS_v2){found.poolProps, NULL, found.accessDescCount,
                                             found.bytesize, found.dptr};
    return vgpu_return_bytes(tail, capacity, size, found.accessDescs,
                             found.accessDescCount * sizeof *found.accessDescs);
}

static CUresult read_mem_ops(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *ops, void *tail,
                             size_t capacity, size_t *size)
{
    CUDA_BATCH_MEM_OP_NODE_PARAMS found;
    CUresult status = DRIVER(cuGraphBatchMemOpNodeGetParams, node, &found);

    if (status)
        return status;
    *ops = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){found.ctx, found.count, NULL, found.flags};
    return vgpu_return_bytes(tail, capacity, size, found.paramArray,
                             found.count * sizeof *found.paramArray);
}

CUresult host_vgpuReadNode(CUgraphNode node, CUgraphNodeParams *params, VgpuCopy *copy, void *tail,
                           size_t capacity, size_t *tail_size)
{
    switch (params ? params->type : CU_GRAPH_NODE_TYPE_EMPTY) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return read_kernel(node, &params->kernel, tail, capacity, tail_size);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return read_copy(node, copy);
    case CU_GRAPH_NODE_TYPE_HOST:
        return read_host(node, &params->host);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return read_alloc(node, &params->alloc, tail, capacity, tail_size);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return read_mem_ops(node, &params->memOp, tail, capacity, tail_size);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult host_vgpuCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                              CUgraph *graph, CUgraphNode *dependencies, CUgraphEdgeData *edges,
                              size_t capacity, size_t *count)
{
    const CUgraphNode *found_nodes = NULL;
    const CUgraphEdgeData *found_edges = NULL;
    size_t n = 0;
    CUresult result = DRIVER(cuStreamGetCaptureInfo_v3, stream, status, id, graph,
                             dependencies ? &found_nodes : NULL, edges ? &found_edges : NULL, &n);

    if (found_nodes)
        vgpu_return_bytes(dependencies, capacity * sizeof *dependencies, NULL, found_nodes,
                          n * sizeof *dependencies);
    if (found_edges)
        vgpu_return_bytes(edges, capacity * sizeof *edges, NULL, found_edges, n * sizeof *edges);
    if (count)
        *count = n;
    return result;
}

/* The driver only writes this to a path, and no path of the guest's is the host's. */
CUresult host_vgpuDescribeGraph(CUgraph graph, unsigned flags, char *text, size_t capacity,
                                size_t *size)
{
    int fd = memfd_create("vgpu-dot", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *contents = NULL;
    gsize length = 0;

    if (fd < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;

    CUresult status = DRIVER(cuGraphDebugDotPrint, graph, path, flags);
    if (!status && !g_file_get_contents(path, &contents, &length, NULL))
        status = CUDA_ERROR_OPERATING_SYSTEM;
    close(fd);
    return status ? status : vgpu_return_bytes(text, capacity, size, contents, length);
}

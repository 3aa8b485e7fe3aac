/* SPDX-License-Identifier: MIT */
/* Writing and reading nodes of any type. */
#include <alloca.h>
#include <stdio.h>

#include "guest-driver/cuda/callbacks.h"
#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/graph.h"

static CUresult send(const VgpuNodeWrite *write, CUgraphNodeParams *params, const VgpuCopy *copy,
                     const void *tail, size_t tail_size, CUgraph *bodies, uint32_t n_bodies)
{
    CUgraphNode node = write->action == VGPU_NODE_ADD ? NULL : *write->node;

    TRY(remote_vgpuWriteNode(write->action, &node, write->graph, write->exec, write->dependencies,
                             write->edges, write->n_dependencies, params, copy, tail, tail_size,
                             bodies, n_bodies));
    *write->node = node;
    return CUDA_SUCCESS;
}

CUresult vgpu_node_send(const VgpuNodeWrite *write, CUgraphNodeParams *params, const VgpuCopy *copy,
                        const void *tail, size_t tail_size)
{
    return send(write, params, copy, tail, tail_size, NULL, 0);
}

static CUresult write_kernel(const VgpuNodeWrite *write, CUgraphNodeParams params)
{
    CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &params.kernel;
    VgpuFunction *function;

    if (vgpu_handle_kind((uintptr_t)kernel->func) == VGPU_KIND_CUkernel) {
        kernel->kern = (CUkernel)kernel->func;
        kernel->ctx = NULL;
        kernel->func = NULL;
    } else if (kernel->func) {
        kernel->kern = NULL;
        kernel->ctx = NULL;
    } else if (!kernel->kern) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    TRY(vgpu_function_find(kernel->func ? (void *)kernel->func : (void *)kernel->kern, &function));

    void *arguments = alloca(function->argument_bytes + 1);
    TRY(vgpu_arguments_pack(function, kernel->kernelParams, kernel->extra, arguments));
    return vgpu_node_send(write, &params, NULL, arguments, function->argument_bytes);
}

static CUresult write_alloc(const VgpuNodeWrite *write, CUgraphNodeParams params,
                            CUdeviceptr *address)
{
    size_t count = params.alloc.accessDescCount;

    if (count && !params.alloc.accessDescs)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_node_send(write, &params, NULL, params.alloc.accessDescs,
                       count * sizeof(CUmemAccessDesc)));
    *address = params.alloc.dptr;
    return CUDA_SUCCESS;
}

static CUresult write_conditional(const VgpuNodeWrite *write, CUgraphNodeParams params,
                                  CUgraph **bodies)
{
    uint32_t count = params.conditional.size;
    CUgraph *found = calloc((size_t)count + 1, sizeof *found);
    CUresult status =
        found ? send(write, &params, NULL, NULL, 0, found, count) : CUDA_ERROR_OUT_OF_MEMORY;

    if (status || write->action != VGPU_NODE_ADD) {
        free(found);
        return status;
    }
    free(atomic_exchange(vgpu_handle_data((uintptr_t)*write->node), found));
    *bodies = found;
    return CUDA_SUCCESS;
}

CUresult vgpu_node_write(const VgpuNodeWrite *write, CUgraphNodeParams *params)
{
    TRY(vgpu_require_link());
    if (!write->node || !params)
        return CUDA_ERROR_INVALID_VALUE;

    CUgraphNodeParams own = *params;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return write_kernel(write, own);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return vgpu_copy_node_write(write, &own.memcpy.copyParams, own.memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_HOST:
        TRY(vgpu_callback_lasting(own.host.fn, own.host.userData, &own.host.userData));
        return vgpu_node_send(write, &own, NULL, NULL, 0);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return write_alloc(write, own, &params->alloc.dptr);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return vgpu_node_send(write, &own, NULL, own.memOp.paramArray,
                              own.memOp.count * sizeof *own.memOp.paramArray);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return write_conditional(write, own, &params->conditional.phGraph_out);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        REFUSE("a graph node for external semaphores");
    default:
        return vgpu_node_send(write, &own, NULL, NULL, 0);
    }
}

CUresult vgpu_node_read(CUgraphNode node, CUgraphNodeParams *params, size_t spare, void **tail)
{
    size_t size = 0;

    TRY(remote_vgpuReadNode(node, params, NULL, NULL, 0, &size));
    *tail = vgpu_handle_storage((uintptr_t)node, vgpu_round_up(size, 8) + spare);
    if (!*tail)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return size ? remote_vgpuReadNode(node, params, NULL, *tail, size, NULL) : CUDA_SUCCESS;
}

CUresult cuGraphAddNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph,
                           const CUgraphNode *dependencies, const CUgraphEdgeData *dependencyData,
                           size_t numDependencies, CUgraphNodeParams *nodeParams)
{
    VgpuNodeWrite *write = VGPU_ADD_NODE(phGraphNode, hGraph, dependencies, numDependencies);

    write->edges = dependencyData;
    return vgpu_node_write(write, nodeParams);
}

CUresult cuGraphAddNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                        size_t numDependencies, CUgraphNodeParams *nodeParams)
{
    return cuGraphAddNode_v2(phGraphNode, hGraph, dependencies, NULL, numDependencies, nodeParams);
}

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams)
{
    return vgpu_node_write(VGPU_SET_NODE(hNode), nodeParams);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                  CUgraphNodeParams *nodeParams)
{
    return vgpu_node_write(VGPU_SET_NODE_IN(hGraphExec, hNode), nodeParams);
}

static bool write_file(const char *path, const char *text, size_t size)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text, 1, size, file) == size;

    return file && fclose(file) == 0 && written;
}

CUresult cuGraphDebugDotPrint(CUgraph hGraph, const char *path, unsigned int flags)
{
    size_t capacity, size;

    if (!path)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(remote_vgpuDescribeGraph(hGraph, flags, NULL, 0, &capacity));

    char *text = malloc(capacity + 1);
    CUresult status = text ? remote_vgpuDescribeGraph(hGraph, flags, text, capacity, &size)
                           : CUDA_ERROR_OUT_OF_MEMORY;
    if (!status && !write_file(path, text, size < capacity ? size : capacity))
        status = CUDA_ERROR_OPERATING_SYSTEM;
    free(text);
    return status;
}

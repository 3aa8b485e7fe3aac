/* SPDX-License-Identifier: MIT */
/* The calls for one type of node, in terms of those for any. */
#include "guest-driver/cuda/callbacks.h"
#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/graph.h"

/* Each type's own structure is the start of its member in CUgraphNodeParams. */
static CUresult write_typed(const VgpuNodeWrite *write, CUgraphNodeType type, const void *given,
                            size_t size)
{
    CUgraphNodeParams params = {.type = type};

    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(params.reserved1, given, size);
    return vgpu_node_write(write, &params);
}

#define DEFINE_WRITERS(add, set, set_in_exec, type, Params)                                        \
    CUresult add(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,        \
                 size_t numDependencies, const Params *nodeParams)                                 \
    {                                                                                              \
        return write_typed(VGPU_ADD_NODE(phGraphNode, hGraph, dependencies, numDependencies),      \
                           type, nodeParams, sizeof *nodeParams);                                  \
    }                                                                                              \
    CUresult set(CUgraphNode hNode, const Params *nodeParams)                                      \
    {                                                                                              \
        return write_typed(VGPU_SET_NODE(hNode), type, nodeParams, sizeof *nodeParams);            \
    }                                                                                              \
    CUresult set_in_exec(CUgraphExec hGraphExec, CUgraphNode hNode, const Params *nodeParams)      \
    {                                                                                              \
        return write_typed(VGPU_SET_NODE_IN(hGraphExec, hNode), type, nodeParams,                  \
                           sizeof *nodeParams);                                                    \
    }

DEFINE_WRITERS(cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams,
               CU_GRAPH_NODE_TYPE_KERNEL, CUDA_KERNEL_NODE_PARAMS_v1)
DEFINE_WRITERS(cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2,
               cuGraphExecKernelNodeSetParams_v2, CU_GRAPH_NODE_TYPE_KERNEL,
               CUDA_KERNEL_NODE_PARAMS)
DEFINE_WRITERS(cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams,
               CU_GRAPH_NODE_TYPE_HOST, CUDA_HOST_NODE_PARAMS)
DEFINE_WRITERS(cuGraphAddBatchMemOpNode, cuGraphBatchMemOpNodeSetParams,
               cuGraphExecBatchMemOpNodeSetParams, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
               CUDA_BATCH_MEM_OP_NODE_PARAMS)

static CUresult write_copy(const VgpuNodeWrite *write, const CUDA_MEMCPY3D *given,
                           CUcontext context)
{
    if (!given)
        return CUDA_ERROR_INVALID_VALUE;

    CUDA_MEMCPY_NODE_PARAMS params = {.copyCtx = context, .copyParams = *given};
    return write_typed(write, CU_GRAPH_NODE_TYPE_MEMCPY, &params, sizeof params);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    return write_copy(VGPU_ADD_NODE(phGraphNode, hGraph, dependencies, numDependencies), copyParams,
                      ctx);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode hNode, const CUDA_MEMCPY3D *nodeParams)
{
    return write_copy(VGPU_SET_NODE(hNode), nodeParams, vgpu_current ? vgpu_current->handle : NULL);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    return write_copy(VGPU_SET_NODE_IN(hGraphExec, hNode), copyParams, ctx);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                const CUgraphNode *dependencies, size_t numDependencies,
                                CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};

    if (!nodeParams)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(&params.alloc, nodeParams, sizeof *nodeParams);
    TRY(vgpu_node_write(VGPU_ADD_NODE(phGraphNode, hGraph, dependencies, numDependencies),
                        &params));
    nodeParams->dptr = params.alloc.dptr;
    return CUDA_SUCCESS;
}

static CUresult read_typed(CUgraphNode node, CUgraphNodeType type, void *wanted, size_t size,
                           size_t spare, void **tail)
{
    CUgraphNodeParams params = {.type = type};

    if (!wanted)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_node_read(node, &params, spare, tail));
    memcpy(wanted, params.reserved1, size);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    VgpuFunction *function;
    void *arguments;

    TRY(remote_vgpuReadNode(hNode, &params, NULL, NULL, 0, NULL));
    TRY(vgpu_function_find(
        params.kernel.func ? (void *)params.kernel.func : (void *)params.kernel.kern, &function));
    TRY(read_typed(hNode, params.type, nodeParams, sizeof *nodeParams,
                   function->n_params * sizeof(void *), &arguments));

    nodeParams->kernelParams =
        (void **)((char *)arguments + vgpu_round_up(function->argument_bytes, 8));
    for (uint32_t i = 0; i < function->n_params; i++)
        nodeParams->kernelParams[i] = (char *)arguments + function->params[i].offset;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    CUDA_KERNEL_NODE_PARAMS params;

    if (!nodeParams)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(cuGraphKernelNodeGetParams_v2(hNode, &params));
    memcpy(nodeParams, &params, sizeof *nodeParams);
    return CUDA_SUCCESS;
}

CUresult cuGraphHostNodeGetParams(CUgraphNode hNode, CUDA_HOST_NODE_PARAMS *nodeParams)
{
    void *unused;

    TRY(read_typed(hNode, CU_GRAPH_NODE_TYPE_HOST, nodeParams, sizeof *nodeParams, 0, &unused));
    vgpu_callback_read(nodeParams->userData, &nodeParams->fn, &nodeParams->userData);
    return CUDA_SUCCESS;
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode hNode,
                                        CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams_out)
{
    void *ops;

    TRY(read_typed(hNode, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, nodeParams_out, sizeof *nodeParams_out,
                   0, &ops));
    nodeParams_out->paramArray = ops;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out)
{
    void *access;

    TRY(read_typed(hNode, CU_GRAPH_NODE_TYPE_MEM_ALLOC, params_out, sizeof *params_out, 0,
                   &access));
    params_out->accessDescs = access;
    return CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* Kernel nodes, nodes of any type, and instantiation. */
#include "guest-driver/cudart/copy.h"

#include <string.h>

#define SAME(ours, theirs)                                                                         \
    RT_SAME_FIELD(struct cudaGraphNodeParams, ours, CUgraphNodeParams, theirs)

_Static_assert(sizeof(struct cudaGraphNodeParams) == sizeof(CUgraphNodeParams) &&
                   SAME(type, type) && SAME(memset.dst, memset.dst) &&
                   SAME(memset.height, memset.height) && SAME(host, host) && SAME(graph, graph) &&
                   SAME(eventWait, eventWait) && SAME(eventRecord, eventRecord) &&
                   SAME(alloc, alloc) && SAME(alloc.dptr, alloc.dptr) && SAME(free, free) &&
                   SAME(conditional.phGraph_out, conditional.phGraph_out),
               "a node's parameters begin alike");
_Static_assert(sizeof(struct cudaKernelNodeParams) == sizeof(struct cudaKernelNodeParamsV2) &&
                   sizeof(CUDA_KERNEL_NODE_PARAMS) == sizeof(CUDA_KERNEL_NODE_PARAMS_v3),
               "a kernel node has one layout under two names");
_Static_assert(sizeof(cudaGraphInstantiateParams) == sizeof(CUDA_GRAPH_INSTANTIATE_PARAMS) &&
                   RT_SAME_FIELD(cudaGraphInstantiateParams, result_out,
                                 CUDA_GRAPH_INSTANTIATE_PARAMS, result_out),
               "instantiation's parameters pass as they are");

static RtStatus kernel_to_driver(const struct cudaKernelNodeParams *ours,
                                 CUDA_KERNEL_NODE_PARAMS *theirs)
{
    if (!ours)
        return cudaErrorInvalidValue;
    *theirs = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = ours->gridDim.x,
        .gridDimY = ours->gridDim.y,
        .gridDimZ = ours->gridDim.z,
        .blockDimX = ours->blockDim.x,
        .blockDimY = ours->blockDim.y,
        .blockDimZ = ours->blockDim.z,
        .sharedMemBytes = ours->sharedMemBytes,
        .kernelParams = ours->kernelParams,
        .extra = ours->extra,
    };
    return rt_kernel(ours->func, &theirs->kern);
}

RtStatus rt_cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaKernelNodeParams *pNodeParams)
{
    CUDA_KERNEL_NODE_PARAMS params;

    RT_TRY(kernel_to_driver(pNodeParams, &params));
    return cuGraphAddKernelNode(pGraphNode, graph, pDependencies, numDependencies, &params);
}

RtStatus rt_cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *pNodeParams)
{
    CUDA_KERNEL_NODE_PARAMS params;

    RT_TRY(kernel_to_driver(pNodeParams, &params));
    return cuGraphKernelNodeSetParams(node, &params);
}

RtStatus rt_cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *pNodeParams)
{
    CUDA_KERNEL_NODE_PARAMS params;

    RT_TRY(kernel_to_driver(pNodeParams, &params));
    return cuGraphExecKernelNodeSetParams(hGraphExec, node, &params);
}

RtStatus rt_cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                         struct cudaKernelNodeParams *pNodeParams)
{
    CUDA_KERNEL_NODE_PARAMS params = {0};

    if (!pNodeParams)
        return cudaErrorInvalidValue;
    RT_TRY(cuGraphKernelNodeGetParams(node, &params));
    const void *func = rt_host_function(params.kern, params.func) ?: params.kern;
    if (!func)
        return cudaErrorInvalidDeviceFunction;
    *pNodeParams = (struct cudaKernelNodeParams){
        .func = (void *)func,
        .gridDim = {params.gridDimX, params.gridDimY, params.gridDimZ},
        .blockDim = {params.blockDimX, params.blockDimY, params.blockDimZ},
        .sharedMemBytes = params.sharedMemBytes,
        .kernelParams = params.kernelParams,
        .extra = params.extra,
    };
    return cudaSuccess;
}

static RtStatus node_to_driver(const struct cudaGraphNodeParams *ours, CUgraphNodeParams *theirs)
{
    if (!ours)
        return cudaErrorInvalidValue;
    memcpy(theirs, ours, sizeof(*theirs));
    switch (ours->type) {
    case cudaGraphNodeTypeKernel:
        return kernel_to_driver((const struct cudaKernelNodeParams *)&ours->kernel,
                                (CUDA_KERNEL_NODE_PARAMS *)&theirs->kernel);
    case cudaGraphNodeTypeMemcpy:
        theirs->memcpy.copyCtx = rt_thread.context;
        return rt_copy_to_driver(&ours->memcpy.copyParams, &theirs->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        theirs->memset.ctx = rt_thread.context;
        return cudaSuccess;
    case cudaGraphNodeTypeConditional:
        theirs->conditional.ctx = rt_thread.context;
        return cudaSuccess;
    default:
        return cudaSuccess;
    }
}

RtStatus rt_cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t *pDependencies,
                             const cudaGraphEdgeData *dependencyData, size_t numDependencies,
                             struct cudaGraphNodeParams *nodeParams)
{
    _Static_assert(sizeof(cudaGraphEdgeData) == sizeof(CUgraphEdgeData), "edges pass as they are");
    CUgraphNodeParams params;

    RT_TRY(node_to_driver(nodeParams, &params));
    RT_TRY(cuGraphAddNode_v2(pGraphNode, graph, pDependencies,
                             (const CUgraphEdgeData *)dependencyData, numDependencies, &params));
    if (nodeParams->type == cudaGraphNodeTypeMemAlloc)
        nodeParams->alloc.dptr = (void *)params.alloc.dptr;
    if (nodeParams->type == cudaGraphNodeTypeConditional)
        nodeParams->conditional.phGraph_out = params.conditional.phGraph_out;
    return cudaSuccess;
}

RtStatus rt_cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams)
{
    CUgraphNodeParams params;

    RT_TRY(node_to_driver(nodeParams, &params));
    return cuGraphNodeSetParams(node, &params);
}

RtStatus rt_cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *nodeParams)
{
    CUgraphNodeParams params;

    RT_TRY(node_to_driver(nodeParams, &params));
    return cuGraphExecNodeSetParams(graphExec, node, &params);
}

RtStatus rt_cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams,
                                           bool per_thread)
{
    if (!instantiateParams)
        return cudaErrorInvalidValue;
    cudaStream_t given = instantiateParams->uploadStream;
    if (per_thread && instantiateParams->flags & cudaGraphInstantiateFlagUpload)
        instantiateParams->uploadStream = rt_per_thread(given);
    RtStatus status = cuGraphInstantiateWithParams(
        pGraphExec, graph, (CUDA_GRAPH_INSTANTIATE_PARAMS *)instantiateParams);
    instantiateParams->uploadStream = given;
    return status;
}

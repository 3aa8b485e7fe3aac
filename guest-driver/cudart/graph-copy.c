/* SPDX-License-Identifier: MIT */
/* Copy nodes: four ways to describe the copy, times adding, changing, and changing an instance. */
#include "guest-driver/cudart/copy.h"

/* The copy of one run of bytes. */
#define RUN(dst, src, count, direction)                                                            \
    (&(struct cudaMemcpy3DParms){.srcPtr.ptr = (void *)(src),                                      \
                                 .dstPtr.ptr = (dst),                                              \
                                 .extent = {(count), 1, 1},                                        \
                                 .kind = (direction)})

RtStatus rt_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                         struct cudaMemcpy3DParms *pNodeParams)
{
    CUDA_MEMCPY3D copy;

    if (!pNodeParams)
        return cudaErrorInvalidValue;
    RT_TRY(cuGraphMemcpyNodeGetParams(node, &copy));
    return rt_copy_from_driver(&copy, pNodeParams);
}

RtStatus rt_cudaGraphAddMemcpyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaMemcpy3DParms *pCopyParams)
{
    CUDA_MEMCPY3D copy;

    RT_TRY(rt_copy_to_driver(pCopyParams, &copy));
    return cuGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies, &copy,
                                rt_thread.context);
}

RtStatus rt_cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemcpy3DParms *pNodeParams)
{
    CUDA_MEMCPY3D copy;

    RT_TRY(rt_copy_to_driver(pNodeParams, &copy));
    return cuGraphMemcpyNodeSetParams(node, &copy);
}

RtStatus rt_cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *pNodeParams)
{
    CUDA_MEMCPY3D copy;

    RT_TRY(rt_copy_to_driver(pNodeParams, &copy));
    return cuGraphExecMemcpyNodeSetParams(hGraphExec, node, &copy, rt_thread.context);
}

RtStatus rt_cudaGraphAddMemcpyNode1D(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                     void *dst, const void *src, size_t count,
                                     enum cudaMemcpyKind kind)
{
    return rt_cudaGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies,
                                     RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *dst, const void *src,
                                           size_t count, enum cudaMemcpyKind kind)
{
    return rt_cudaGraphMemcpyNodeSetParams(node, RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                               void *dst, const void *src, size_t count,
                                               enum cudaMemcpyKind kind)
{
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                           const cudaGraphNode_t *pDependencies,
                                           size_t numDependencies, const void *symbol,
                                           const void *src, size_t count, size_t offset,
                                           enum cudaMemcpyKind kind)
{
    void *dst;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyHostToDevice, &dst));
    return rt_cudaGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies,
                                     RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                 const void *src, size_t count, size_t offset,
                                                 enum cudaMemcpyKind kind)
{
    void *dst;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyHostToDevice, &dst));
    return rt_cudaGraphMemcpyNodeSetParams(node, RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec,
                                                     cudaGraphNode_t node, const void *symbol,
                                                     const void *src, size_t count, size_t offset,
                                                     enum cudaMemcpyKind kind)
{
    void *dst;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyHostToDevice, &dst));
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                             const cudaGraphNode_t *pDependencies,
                                             size_t numDependencies, void *dst, const void *symbol,
                                             size_t count, size_t offset, enum cudaMemcpyKind kind)
{
    void *src;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyDeviceToHost, &src));
    return rt_cudaGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies,
                                     RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst,
                                                   const void *symbol, size_t count, size_t offset,
                                                   enum cudaMemcpyKind kind)
{
    void *src;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyDeviceToHost, &src));
    return rt_cudaGraphMemcpyNodeSetParams(node, RUN(dst, src, count, kind));
}

RtStatus rt_cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec,
                                                       cudaGraphNode_t node, void *dst,
                                                       const void *symbol, size_t count,
                                                       size_t offset, enum cudaMemcpyKind kind)
{
    void *src;

    RT_TRY(rt_symbol_range(symbol, count, offset, kind, cudaMemcpyDeviceToHost, &src));
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, RUN(dst, src, count, kind));
}

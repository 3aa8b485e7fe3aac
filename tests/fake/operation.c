/* SPDX-License-Identifier: MIT */
/* Checks, keeps and runs an operation of any type. */
#include "tests/fake/fake.h"

static CUresult check(CUgraphNodeParams *params, CUcontext context)
{
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_check(&params->kernel, context);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy_check(&params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return memset_check(&params->memset);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return memops_check(&params->memOp);
    case CU_GRAPH_NODE_TYPE_HOST:
        VALID(params->host.fn);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        VALID(object_is(params->graph.graph, KIND_GRAPH));
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        VALID(object_is(params->eventWait.event, KIND_EVENT));
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        REQUIRE(params->conditional.type == CU_GRAPH_COND_TYPE_IF, NOT_SUPPORTED);
        VALID(params->conditional.handle && object_is(params->conditional.ctx, KIND_CONTEXT));
        VALID(params->conditional.size == 1 || params->conditional.size == 2);
        params->conditional.phGraph_out = NULL;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

/* A new conditional node gets empty bodies, and a copy gets clones. */
static CUgraph *copy_bodies(const CUDA_CONDITIONAL_NODE_PARAMS *node)
{
    CUgraph *bodies = g_new(CUgraph, node->size);

    for (unsigned i = 0; i < node->size; i++)
        bodies[i] = node->phGraph_out ? graph_clone(node->phGraph_out[i]) : graph_new();
    return bodies;
}

Operation *operation_copy(const CUgraphNodeParams *params)
{
    Operation *operation = g_new0(Operation, 1);
    CUgraphNodeParams *own = &operation->params;

    *own = *params;
    if (own->type == CU_GRAPH_NODE_TYPE_KERNEL)
        launch_keep_arguments(operation);
    if (own->type == CU_GRAPH_NODE_TYPE_GRAPH)
        own->graph.graph = graph_clone(own->graph.graph);
    if (own->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        own->conditional.phGraph_out = operation->storage = copy_bodies(&own->conditional);
    if (own->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        own->memOp.paramArray = operation->storage =
            g_memdup2(own->memOp.paramArray, own->memOp.count * sizeof *own->memOp.paramArray);
    return operation;
}

CUresult operation_new(const CUgraphNodeParams *params, CUcontext context, Operation **out)
{
    CUgraphNodeParams checked = *params;

    TRY(check(&checked, context));
    *out = operation_copy(&checked);
    return CUDA_SUCCESS;
}

void operation_free(Operation *operation)
{
    if (operation->params.type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_destroy(operation->params.graph.graph);
    if (operation->params.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        for (unsigned i = 0; i < operation->params.conditional.size; i++)
            graph_destroy(operation->params.conditional.phGraph_out[i]);
    g_free(operation->storage);
    g_free(operation);
}

CUresult operation_run(const Operation *operation, CUcontext context)
{
    const CUgraphNodeParams *params = &operation->params;

    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_run(&params->kernel, context->printed);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy_run(&params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return memset_run(&params->memset);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        driver_unlock();
        memops_run(&params->memOp);
        driver_lock();
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_HOST:
        context_flush_output(context);
        driver_unlock();
        call_host_function(params->host.fn, params->host.userData);
        driver_lock();
        return CUDA_SUCCESS;
    default:
        return CUDA_SUCCESS;
    }
}

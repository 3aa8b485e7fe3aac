/* SPDX-License-Identifier: MIT */
/* Executable graphs. One is a clone, and a launch puts its nodes into the stream one by one. */
#include "tests/fake/fake.h"

#define EXEC(exec) VALID(object_is(exec, KIND_EXEC))

struct CUgraphExec_st {
    Object object;
    CUgraph graph;
    cuuint64_t flags;
    Work *last_launch;
};

typedef enum Visit {
    VISIT_OPEN = 1,
    VISIT_DONE,
} Visit;

static bool visit(CUgraphNode node, GHashTable *visits, GPtrArray *order)
{
    if (g_hash_table_contains(visits, node))
        return g_hash_table_lookup(visits, node) == as_pointer(VISIT_DONE);
    g_hash_table_insert(visits, node, as_pointer(VISIT_OPEN));
    for (unsigned i = 0; i < node->dependencies->len; i++)
        if (!visit(node->dependencies->pdata[i], visits, order))
            return false;
    g_hash_table_insert(visits, node, as_pointer(VISIT_DONE));
    g_ptr_array_add(order, node);
    return true;
}

/* NULL for a cycle. Later nodes go first where they may, so that a missing edge shows. */
static GPtrArray *sort(CUgraph graph)
{
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) order = g_ptr_array_new();

    for (unsigned i = graph->nodes->len; i > 0; i--)
        if (!visit(graph->nodes->pdata[i - 1], visits, order))
            return NULL;
    return g_steal_pointer(&order);
}

static void release_user_objects(void *references)
{
    driver_lock();
    user_objects_release(references);
    driver_unlock();
}

static CUgraph chosen_body(const CUDA_CONDITIONAL_NODE_PARAMS *node)
{
    unsigned branch = (uint32_t)node->handle ? 0 : 1;

    return branch < node->size ? node->phGraph_out[branch] : NULL;
}

static void enqueue_graph(CUgraph graph, CUstream stream)
{
    g_autoptr(GPtrArray) order = sort(graph);

    for (unsigned i = 0; order && i < order->len; i++) {
        CUgraphNode node = order->pdata[i];
        const CUgraphNodeParams *params = &node->operation->params;

        if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
            enqueue_graph(params->graph.graph, stream);
        else if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
                 chosen_body(&params->conditional))
            enqueue_graph(chosen_body(&params->conditional), stream);
        else if (params->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
            event_record(params->eventRecord.event, stream);
        else if (params->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
            event_wait(params->eventWait.event, stream);
        else if (!node->disabled)
            stream_enqueue(stream, operation_copy(params));
    }
    if (graph->user_objects->len)
        cuLaunchHostFunc(stream, release_user_objects, user_objects_share(graph->user_objects));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    g_autoptr(GPtrArray) order = NULL;

    ENTER_CONTEXT();
    VALID(out && object_is(graph, KIND_GRAPH));
    VALID(flags < 2ull * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    order = sort(graph);
    VALID(order);
    *out = object_new(KIND_EXEC, sizeof **out, context);
    (*out)->graph = graph_clone(graph);
    (*out)->flags = flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *out, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    CUresult status;

    VALID(params);
    status = cuGraphInstantiateWithFlags(out, graph, params->flags);
    params->hErrNode_out = NULL;
    params->result_out = status ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    ENTER();
    EXEC(exec);
    object_destroy(exec);
    graph_destroy(exec->graph);
    work_assign(&exec->last_launch, NULL);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    ENTER();
    EXEC(exec);
    return ANSWER(flags, exec->flags);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    ENTER_STREAM(stream);
    EXEC(exec);
    return capture_forbid(stream);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    Work *turn;

    ENTER_STREAM(stream);
    EXEC(exec);
    TRY(capture_forbid(stream));
    turn = stream_prepare(stream, NULL);
    work_after(turn, exec->last_launch);
    work_start(turn);
    enqueue_graph(exec->graph, stream);
    work_assign(&exec->last_launch, stream->last);
    return CUDA_SUCCESS;
}

/* Replaces a node of the instantiated graph with the executable graph's copy. */
static CUresult find_copy(CUgraphExec exec, CUgraphNode *node)
{
    EXEC(exec);
    VALID(object_is(*node, KIND_NODE));
    *node = graph_find_clone(exec->graph, *node);
    VALID(*node);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    ENTER();
    TRY(find_copy(exec, &node));
    return node_set_params(node, params);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    ENTER();
    TRY(find_copy(exec, &node));
    VALID(node->operation->params.type <= CU_GRAPH_NODE_TYPE_MEMSET);
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *enabled)
{
    ENTER();
    TRY(find_copy(exec, &node));
    return ANSWER(enabled, !node->disabled);
}

/* Nodes are paired in the order in which they were added. */
static CUgraphExecUpdateResultInfo compare(const GPtrArray *old, const GPtrArray *new)
{
    if (old->len != new->len)
        return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    for (unsigned i = 0; i < old->len; i++) {
        CUgraphNode was = old->pdata[i], is = new->pdata[i];

        if (was->dependencies->len != is->dependencies->len)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, is,
                                                 NULL};
        if (was->operation->params.type != is->operation->params.type)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, is,
                                                 NULL};
    }
    return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    GPtrArray *old_references;

    ENTER();
    EXEC(exec);
    VALID(object_is(graph, KIND_GRAPH));
    TRY(ANSWER(info, compare(exec->graph->nodes, graph->nodes)));
    REQUIRE(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
    for (unsigned i = 0; i < graph->nodes->len; i++)
        TRY(node_set_params(exec->graph->nodes->pdata[i],
                            &((CUgraphNode)graph->nodes->pdata[i])->operation->params));
    old_references = exec->graph->user_objects;
    exec->graph->user_objects = user_objects_share(graph->user_objects);
    user_objects_release(old_references);
    return CUDA_SUCCESS;
}

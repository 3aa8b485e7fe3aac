/* SPDX-License-Identifier: MIT */
/* The shape of a graph: its nodes and edges. Edges carry no data. */
#include <stdio.h>

#include "tests/fake/fake.h"

#define GRAPH(graph) VALID(object_is(graph, KIND_GRAPH))
#define NODE(node) VALID(object_is(node, KIND_NODE))
#define NODE_OF(node, graph) VALID(object_is(node, KIND_NODE) && (node)->object.owner == (graph))

CUgraph graph_new(void)
{
    CUgraph graph = object_new(KIND_GRAPH, sizeof *graph, NULL);

    graph->nodes = g_ptr_array_new();
    graph->user_objects = g_ptr_array_new();
    return graph;
}

CUgraphNode graph_add(CUgraph graph, const CUgraphNode *dependencies, size_t count,
                      Operation *operation)
{
    CUgraphNode node = object_new(KIND_NODE, sizeof *node, graph);

    node->operation = operation;
    node->dependencies = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(node->dependencies, dependencies[i]);
    g_ptr_array_add(graph->nodes, node);
    return node;
}

CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original)
{
    for (unsigned i = 0; i < clone->nodes->len; i++)
        if (((CUgraphNode)clone->nodes->pdata[i])->original == original)
            return clone->nodes->pdata[i];
    return NULL;
}

CUgraph graph_clone(CUgraph graph)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    CUgraph clone = graph_new();

    for (unsigned i = 0; i < graph->nodes->len; i++) {
        CUgraphNode node = graph->nodes->pdata[i];
        CUgraphNode copy =
            graph_add(clone, (CUgraphNode *)node->dependencies->pdata, node->dependencies->len,
                      operation_copy(&node->operation->params));

        copy->original = node;
        g_hash_table_insert(copies, node, copy);
    }
    for (unsigned i = 0; i < clone->nodes->len; i++) {
        GPtrArray *dependencies = ((CUgraphNode)clone->nodes->pdata[i])->dependencies;

        for (unsigned j = 0; j < dependencies->len; j++)
            dependencies->pdata[j] = g_hash_table_lookup(copies, dependencies->pdata[j]);
    }
    g_ptr_array_extend_and_steal(clone->user_objects, user_objects_share(graph->user_objects));
    return clone;
}

static void node_destroy(CUgraphNode node)
{
    object_destroy(node);
    g_clear_pointer(&node->operation, operation_free);
}

void graph_destroy(CUgraph graph)
{
    object_destroy(graph);
    for (unsigned i = 0; i < graph->nodes->len; i++)
        node_destroy(graph->nodes->pdata[i]);
    user_objects_release(graph->user_objects);
}

/* With an array, fills it and pads it with nulls. Either way, leaves the count of real entries. */
static CUresult list_nodes(const GPtrArray *nodes, CUgraphNode *out, CUgraphEdgeData *edges,
                           size_t *count)
{
    VALID(count && (out || !edges));
    for (size_t i = 0; out && i < *count; i++)
        out[i] = i < nodes->len ? nodes->pdata[i] : NULL;
    if (edges)
        memset(edges, 0, *count * sizeof *edges);
    return ANSWER(count, out ? MIN(*count, nodes->len) : nodes->len);
}

CUresult cuGraphCreate(CUgraph *out, unsigned flags)
{
    ENTER();
    VALID(flags == 0);
    return ANSWER(out, graph_new());
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER();
    GRAPH(graph);
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *out, CUgraph graph)
{
    ENTER();
    GRAPH(graph);
    return ANSWER(out, graph_clone(graph));
}

CUresult cuGraphNodeFindInClone(CUgraphNode *out, CUgraphNode original, CUgraph clone)
{
    ENTER();
    GRAPH(clone);
    VALID(original && graph_find_clone(clone, original));
    return ANSWER(out, graph_find_clone(clone, original));
}

CUresult cuGraphAddNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                        G_GNUC_UNUSED const CUgraphEdgeData *edges, size_t count,
                        CUgraphNodeParams *params)
{
    Operation *operation;

    ENTER();
    GRAPH(graph);
    VALID(out && params && (dependencies || !count));
    for (size_t i = 0; i < count; i++)
        NODE_OF(dependencies[i], graph);
    if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        TRY(cuMemAlloc(&params->alloc.dptr, params->alloc.bytesize));
    TRY(operation_new(params, context_current(), &operation));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        params->conditional.phGraph_out = operation->params.conditional.phGraph_out;
    return ANSWER(out, graph_add(graph, dependencies, count, operation));
}

CUresult cuGraphDestroyNode(CUgraphNode node)
{
    CUgraph graph;

    ENTER();
    NODE(node);
    graph = node->object.owner;
    g_ptr_array_remove(graph->nodes, node);
    for (unsigned i = 0; i < graph->nodes->len; i++)
        g_ptr_array_remove(((CUgraphNode)graph->nodes->pdata[i])->dependencies, node);
    node_destroy(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *out, size_t *count)
{
    ENTER();
    GRAPH(graph);
    return list_nodes(graph->nodes, out, NULL, count);
}

/* The nodes that depend on `node`, or with NULL those that depend on none. */
static CUresult list_followers(CUgraph graph, CUgraphNode node, CUgraphNode *out,
                               CUgraphEdgeData *edges, size_t *count)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();

    for (unsigned i = 0; i < graph->nodes->len; i++) {
        CUgraphNode each = graph->nodes->pdata[i];

        if (node ? g_ptr_array_find(each->dependencies, node, NULL) : !each->dependencies->len)
            g_ptr_array_add(found, each);
    }
    return list_nodes(found, out, edges, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *out, size_t *count)
{
    ENTER();
    GRAPH(graph);
    return list_followers(graph, NULL, out, NULL, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *out, CUgraphEdgeData *edges,
                                      size_t *count)
{
    ENTER();
    NODE(node);
    return list_followers(node->object.owner, node, out, edges, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *out, CUgraphEdgeData *edges,
                                    size_t *count)
{
    ENTER();
    NODE(node);
    return list_nodes(node->dependencies, out, edges, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                         size_t *count)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    g_autoptr(GPtrArray) ends = g_ptr_array_new();

    ENTER();
    GRAPH(graph);
    VALID(count && !from == !to);
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        CUgraphNode node = graph->nodes->pdata[i];

        g_ptr_array_extend(starts, node->dependencies, NULL, NULL);
        while (ends->len < starts->len)
            g_ptr_array_add(ends, node);
    }
    TRY(list_nodes(starts, from, edges, &(size_t){*count}));
    return list_nodes(ends, to, NULL, count);
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, bool add)
{
    ENTER();
    GRAPH(graph);
    VALID((from && to) || !count);
    for (size_t i = 0; i < count; i++) {
        NODE_OF(from[i], graph);
        NODE_OF(to[i], graph);
        VALID(from[i] != to[i] && !g_ptr_array_find(to[i]->dependencies, from[i], NULL) == add);
        if (add)
            g_ptr_array_add(to[i]->dependencies, from[i]);
        else
            g_ptr_array_remove(to[i]->dependencies, from[i]);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                G_GNUC_UNUSED const CUgraphEdgeData *edges, size_t count)
{
    return change_edges(graph, from, to, count, true);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   G_GNUC_UNUSED const CUgraphEdgeData *edges, size_t count)
{
    return change_edges(graph, from, to, count, false);
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, G_GNUC_UNUSED unsigned flags)
{
    FILE *file;

    ENTER();
    GRAPH(graph);
    VALID(path);
    file = fopen(path, "we");
    REQUIRE(file, OPERATING_SYSTEM);
    fputs("digraph dot {\n", file);
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        CUgraphNode node = graph->nodes->pdata[i];
        const CUgraphNodeParams *params = &node->operation->params;
        bool is_kernel = params->type == CU_GRAPH_NODE_TYPE_KERNEL;

        fprintf(file, "%llu [label=\"%s\"];\n", node->object.id,
                is_kernel ? params->kernel.func->builtin->name : "");
        for (unsigned j = 0; j < node->dependencies->len; j++)
            fprintf(file, "%llu -> %llu;\n", ((Object *)node->dependencies->pdata[j])->id,
                    node->object.id);
    }
    fputs("}\n", file);
    return fclose(file) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

/* No kernel here can set a condition, so the lower half of a handle is its value for good. */
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *out, CUgraph graph,
                                        CUcontext context, unsigned value, unsigned flags)
{
    ENTER();
    GRAPH(graph);
    VALID(object_is(context, KIND_CONTEXT) && flags == CU_GRAPH_COND_ASSIGN_DEFAULT);
    return ANSWER(out, unique_id() << 32 | value);
}

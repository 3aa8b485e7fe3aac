/* SPDX-License-Identifier: MIT */
/*
 * Memcpy nodes. One with an end in private memory is really a child graph: a callback, the GPU's
 * copy and another callback. It always has all three, so that any such node can update any other.
 * The data of its callbacks is the copy as the program gave it, which tells it from a real child.
 */
#include "guest-driver/cuda/callbacks.h"
#include "guest-driver/cuda/copy.h"
#include "guest-driver/cuda/graph.h"

/* Interned, as the data of a node's first callback. */
typedef struct Disguise {
    CUDA_MEMCPY3D given;
    const void *step; /* a callback's cookie, or NULL */
} Disguise;

static void run_step(void *data)
{
    const Disguise *disguise = data;
    CUhostFn function;
    void *argument;

    vgpu_callback_read(disguise->step, &function, &argument);
    if (function)
        function(argument);
}

static CUresult send_copy(const VgpuNodeWrite *write, const VgpuCopy *copy, CUcontext context)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyCtx = context};

    return vgpu_node_send(write, &params, copy, NULL, 0);
}

/* Appends a node after *last, and makes it the last. */
static VgpuNodeWrite after(CUgraph graph, CUgraphNode *last, CUgraphNode *previous)
{
    *previous = *last;
    return *VGPU_ADD_NODE(last, graph, *previous ? previous : NULL, *previous ? 1 : 0);
}

static CUresult append_step(CUgraph graph, CUgraphNode *last, const CUDA_MEMCPY3D *given,
                            const void *step)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_HOST, .host.fn = run_step};
    CUgraphNode previous;
    VgpuNodeWrite write = after(graph, last, &previous);

    params.host.userData = (void *)vgpu_intern(&(Disguise){*given, step}, sizeof(Disguise));
    return params.host.userData ? vgpu_node_write(&write, &params) : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult fill_child(CUgraph child, const VgpuCopyPlan *plan, const CUDA_MEMCPY3D *given,
                           CUcontext context)
{
    VgpuOrderedCopy steps = {.on_gpu = plan->copy};
    CUgraphNode last = NULL, previous;

    if (vgpu_is_private(&plan->from) || vgpu_is_private(&plan->to))
        TRY(vgpu_ordered_copy_prepare(plan, true, &steps));
    TRY(append_step(child, &last, given, steps.before));
    if (!vgpu_copy_is_empty(&steps.on_gpu)) {
        VgpuNodeWrite write = after(child, &last, &previous);

        TRY(send_copy(&write, &steps.on_gpu, context));
    }
    return append_step(child, &last, given, steps.after);
}

static CUresult write_as_child(const VgpuNodeWrite *write, const VgpuCopyPlan *plan,
                               const CUDA_MEMCPY3D *given, CUcontext context)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_GRAPH};
    CUgraph child;

    TRY(vgpu_require_context());
    TRY(remote_cuGraphCreate(&child, 0));
    params.graph.graph = child;

    CUresult status = fill_child(child, plan, given, context);
    if (!status)
        status = vgpu_node_send(write, &params, NULL, NULL, 0);
    remote_cuGraphDestroy(child);
    return status;
}

static atomic_bool any_disguised;

/* The copy that a node stands for, or NULL if it is not one of these. */
static const CUDA_MEMCPY3D *see_through(CUgraphNode node)
{
    CUDA_HOST_NODE_PARAMS first;
    CUgraphNodeType type;
    CUgraphNode root;
    CUgraph child;
    size_t n_roots = 1;

    if (!any_disguised || remote_cuGraphNodeGetType(node, &type) ||
        type != CU_GRAPH_NODE_TYPE_GRAPH || remote_cuGraphChildGraphNodeGetGraph(node, &child) ||
        remote_cuGraphGetRootNodes(child, &root, &n_roots) || n_roots != 1 ||
        remote_cuGraphNodeGetType(root, &type) || type != CU_GRAPH_NODE_TYPE_HOST ||
        cuGraphHostNodeGetParams(root, &first) || first.fn != run_step)
        return NULL;
    return &((const Disguise *)first.userData)->given;
}

CUresult vgpu_copy_node_write(const VgpuNodeWrite *write, const CUDA_MEMCPY3D *given,
                              CUcontext context)
{
    VgpuCopy copy = vgpu_copy_from_3d(given);
    VgpuCopyPlan plan;

    if (vgpu_copy_is_empty(&copy))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_copy_plan(&copy, &plan));

    bool is_private = vgpu_is_private(&plan.from) || vgpu_is_private(&plan.to);
    if (write->action == VGPU_NODE_ADD ? is_private : see_through(*write->node) != NULL) {
        any_disguised = true;
        return write_as_child(write, &plan, given, context);
    }
    if (is_private)
        REFUSE("turning a memcpy node from pinned or device memory to pageable memory");
    return send_copy(write, &plan.copy, context);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEMCPY};
    const CUDA_MEMCPY3D *given = see_through(hNode);
    VgpuCopy copy;

    if (!nodeParams)
        return CUDA_ERROR_INVALID_VALUE;
    if (!given)
        TRY(remote_vgpuReadNode(hNode, &params, &copy, NULL, 0, NULL));
    *nodeParams = given ? *given : vgpu_copy_to_3d(&copy);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    TRY(remote_cuGraphNodeGetType(hNode, type));
    if (type && *type == CU_GRAPH_NODE_TYPE_GRAPH && see_through(hNode))
        *type = CU_GRAPH_NODE_TYPE_MEMCPY;
    return CUDA_SUCCESS;
}

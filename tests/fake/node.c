/* SPDX-License-Identifier: MIT */
/* The parameters of nodes. Each type's own calls are wrappers of the calls for any type. */
#include "tests/fake/fake.h"

CUresult node_set_params(CUgraphNode node, const CUgraphNodeParams *params)
{
    Operation *operation;

    VALID(object_is(node, KIND_NODE) && params && params->type == node->operation->params.type);
    TRY(operation_new(params, context_current(), &operation));
    operation_free(node->operation);
    node->operation = operation;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *params)
{
    ENTER();
    return node_set_params(node, params);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER();
    VALID(object_is(node, KIND_NODE));
    return ANSWER(type, node->operation->params.type);
}

/* A type's own structure is the start of one member of CUgraphNodeParams. */
typedef struct Member {
    CUgraphNodeType type;
    size_t offset;
    size_t size;
} Member;

#define MEMBER(node_type, member, own_type)                                                        \
    ((Member){CU_GRAPH_NODE_TYPE_##node_type, offsetof(CUgraphNodeParams, member),                 \
              sizeof(own_type)})

#define KERNEL MEMBER(KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS)
#define MEMCPY MEMBER(MEMCPY, memcpy.copyParams, CUDA_MEMCPY3D)
#define MEMSET MEMBER(MEMSET, memset, CUDA_MEMSET_NODE_PARAMS)
#define HOST MEMBER(HOST, host, CUDA_HOST_NODE_PARAMS)
#define MEMOPS MEMBER(BATCH_MEM_OP, memOp, CUDA_BATCH_MEM_OP_NODE_PARAMS)
#define CHILD MEMBER(GRAPH, graph, CUgraph)
#define RECORD MEMBER(EVENT_RECORD, eventRecord, CUevent)
#define WAIT MEMBER(WAIT_EVENT, eventWait, CUevent)
#define ALLOC MEMBER(MEM_ALLOC, alloc, CUDA_MEM_ALLOC_NODE_PARAMS)
#define FREE MEMBER(MEM_FREE, free, CUdeviceptr)

static CUgraphNodeParams *widen(CUgraphNodeParams *params, Member member, const void *own)
{
    if (!own)
        return NULL;
    params->type = member.type;
    memcpy((char *)params + member.offset, own, member.size);
    return params;
}

static CUresult get(CUgraphNode node, Member member, void *own)
{
    ENTER();
    VALID(object_is(node, KIND_NODE) && own && node->operation->params.type == member.type);
    memcpy(own, (char *)&node->operation->params + member.offset, member.size);
    return CUDA_SUCCESS;
}

static CUresult check_context(CUcontext context)
{
    ENTER();
    REQUIRE(!context || object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    return CUDA_SUCCESS;
}

#define WIDEN(member, own) widen(&(CUgraphNodeParams){0}, member, own)

/* `own` points to the type's own structure, and the rest declares the call's last parameters. */
#define ADD(name, member, own, context, ...)                                                       \
    CUresult name(CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,         \
                  __VA_ARGS__)                                                                     \
    {                                                                                              \
        TRY(check_context(context));                                                               \
        return cuGraphAddNode(out, graph, after, NULL, count, WIDEN(member, own));                 \
    }

#define SET_IN_EXEC(name, member, own, context, ...)                                               \
    CUresult name(CUgraphExec exec, CUgraphNode node, __VA_ARGS__)                                 \
    {                                                                                              \
        TRY(check_context(context));                                                               \
        return cuGraphExecNodeSetParams(exec, node, WIDEN(member, own));                           \
    }

#define SET(name, member, own, param)                                                              \
    CUresult name(CUgraphNode node, param)                                                         \
    {                                                                                              \
        return cuGraphNodeSetParams(node, WIDEN(member, own));                                     \
    }

#define GET(name, member, type)                                                                    \
    CUresult name(CUgraphNode node, __typeof__(type) *out)                                         \
    {                                                                                              \
        return get(node, member, out);                                                             \
    }

#define BY_STRUCT(Type, member, type, context, ...)                                                \
    ADD(cuGraphAdd##Type##Node, member, own, context, const type *own, ##__VA_ARGS__)              \
    SET_IN_EXEC(cuGraphExec##Type##NodeSetParams, member, own, context, const type *own,           \
                ##__VA_ARGS__)                                                                     \
    SET(cuGraph##Type##NodeSetParams, member, own, const type *own)                                \
    GET(cuGraph##Type##NodeGetParams, member, type)

#define BY_EVENT(Type, member)                                                                     \
    ADD(cuGraphAdd##Type##Node, member, &event, NULL, CUevent event)                               \
    SET_IN_EXEC(cuGraphExec##Type##NodeSetEvent, member, &event, NULL, CUevent event)              \
    SET(cuGraph##Type##NodeSetEvent, member, &event, CUevent event)                                \
    GET(cuGraph##Type##NodeGetEvent, member, CUevent)

BY_STRUCT(Kernel, KERNEL, CUDA_KERNEL_NODE_PARAMS, NULL)
BY_STRUCT(Memcpy, MEMCPY, CUDA_MEMCPY3D, context, CUcontext context)
BY_STRUCT(Memset, MEMSET, CUDA_MEMSET_NODE_PARAMS, context, CUcontext context)
BY_STRUCT(Host, HOST, CUDA_HOST_NODE_PARAMS, NULL)
BY_STRUCT(BatchMemOp, MEMOPS, CUDA_BATCH_MEM_OP_NODE_PARAMS, NULL)
BY_EVENT(EventRecord, RECORD)
BY_EVENT(EventWait, WAIT)
ADD(cuGraphAddChildGraphNode, CHILD, &child, NULL, CUgraph child)
SET_IN_EXEC(cuGraphExecChildGraphNodeSetParams, CHILD, &child, NULL, CUgraph child)
GET(cuGraphChildGraphNodeGetGraph, CHILD, CUgraph)
ADD(cuGraphAddMemFreeNode, FREE, &start, NULL, CUdeviceptr start)
GET(cuGraphMemFreeNodeGetParams, FREE, CUdeviceptr)
GET(cuGraphMemAllocNodeGetParams, ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS)

CUresult cuGraphAddMemAllocNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *own)
{
    TRY(cuGraphAddNode(out, graph, after, NULL, count, WIDEN(ALLOC, own)));
    return get(*out, ALLOC, own);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *after,
                             size_t count)
{
    return cuGraphAddNode(out, graph, after, NULL, count,
                          &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

static CUresult check_attribute(CUgraphNode node, CUkernelNodeAttrID id, const void *value)
{
    CUDA_KERNEL_NODE_PARAMS launch;

    VALID(id == CU_LAUNCH_ATTRIBUTE_PRIORITY && value);
    return get(node, KERNEL, &launch);
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    TRY(check_attribute(node, id, value));
    value->priority = node->priority;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    TRY(check_attribute(node, id, value));
    node->priority = value->priority;
    return CUDA_SUCCESS;
}

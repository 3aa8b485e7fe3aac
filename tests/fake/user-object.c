/* SPDX-License-Identifier: MIT */
/* User objects. A destructor runs on a thread of the driver, some time after the last release. */
#include "tests/fake/fake.h"

#define USER_OBJECT(handle, count)                                                                 \
    VALID(object_is(handle, KIND_USER_OBJECT) && (count) > 0 && (count) <= INT_MAX)

struct CUuserObject_st {
    Object object;
    CUhostFn destroy;
    void *data;
    unsigned long references;
};

static void *run_destructor(void *data)
{
    CUuserObject object = data;

    call_host_function(object->destroy, object->data);
    return NULL;
}

static void release(CUuserObject object, unsigned count)
{
    object->references -= count;
    if (object->references == 0) {
        object_destroy(object);
        g_thread_unref(g_thread_new("destructor", run_destructor, object));
    }
}

GPtrArray *user_objects_share(GPtrArray *references)
{
    for (unsigned i = 0; i < references->len; i++)
        ((CUuserObject)references->pdata[i])->references++;
    return g_ptr_array_copy(references, NULL, NULL);
}

void user_objects_release(GPtrArray *references)
{
    for (unsigned i = 0; i < references->len; i++)
        release(references->pdata[i], 1);
    g_ptr_array_unref(references);
}

CUresult cuUserObjectCreate(CUuserObject *out, void *data, CUhostFn destroy, unsigned references,
                            unsigned flags)
{
    ENTER();
    VALID(out && destroy && references && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    *out = object_new(KIND_USER_OBJECT, sizeof **out, NULL);
    (*out)->destroy = destroy;
    (*out)->data = data;
    (*out)->references = references;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count)
{
    ENTER();
    USER_OBJECT(object, count);
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count)
{
    ENTER();
    USER_OBJECT(object, count);
    VALID(count <= object->references);
    release(object, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    ENTER();
    USER_OBJECT(object, count);
    VALID(object_is(graph, KIND_GRAPH) && flags <= CU_GRAPH_USER_OBJECT_MOVE);
    if (flags != CU_GRAPH_USER_OBJECT_MOVE)
        object->references += count;
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(graph->user_objects, object);
    return CUDA_SUCCESS;
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count)
{
    ENTER();
    USER_OBJECT(object, count);
    VALID(object_is(graph, KIND_GRAPH));
    for (unsigned i = 0; i < count; i++) {
        VALID(g_ptr_array_remove(graph->user_objects, object));
        release(object, 1);
    }
    return CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/*
 * Streams. Work in the legacy stream follows the work of all its context's blocking streams, and
 * theirs follows it. A thread's own default stream is a blocking one.
 */
#include "tests/fake/fake.h"

#define HALF_OF_QUEUE 1024

typedef struct Callback {
    CUstreamCallback function;
    CUstream handle;
    CUcontext context;
    void *data;
} Callback;

CUstream stream_new(CUcontext context, unsigned flags)
{
    CUstream stream = object_new(KIND_STREAM, sizeof *stream, context);

    stream->context = context;
    stream->flags = flags;
    stream->policy = CU_SYNC_POLICY_AUTO;
    stream->frontier = g_ptr_array_new();
    g_ptr_array_add(context->streams, stream);
    return stream;
}

static CUstream thread_stream(CUcontext context)
{
    void *key = as_pointer(thread_id());

    if (!g_hash_table_contains(context->thread_streams, key))
        g_hash_table_insert(context->thread_streams, key, stream_new(context, 0));
    return g_hash_table_lookup(context->thread_streams, key);
}

CUresult stream_resolve(CUstream *stream)
{
    CUcontext context = context_current();

    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD) {
        HANDLE(*stream, KIND_STREAM);
        return context_check((*stream)->context);
    }
    TRY(context_check(context));
    *stream = *stream == CU_STREAM_PER_THREAD ? thread_stream(context) : context->legacy_stream;
    return CUDA_SUCCESS;
}

/* Makes `work` follow all that the stream's next work must. */
static void order(Work *work, CUstream stream)
{
    CUcontext context = stream->context;

    if (stream != context->legacy_stream) {
        work_after(work, stream->last);
        if (!(stream->flags & CU_STREAM_NON_BLOCKING))
            work_after(work, context->legacy_stream->last);
        return;
    }
    for (unsigned i = 0; i < context->streams->len; i++) {
        CUstream other = context->streams->pdata[i];

        if (!(other->flags & CU_STREAM_NON_BLOCKING))
            work_after(work, other->last);
    }
}

/* Appends work, which the stream owns, for the caller to start. */
Work *stream_prepare(CUstream stream, Operation *operation)
{
    Work *work = work_new(operation, stream->context);

    order(work, stream);
    work_assign(&stream->last, NULL);
    stream->last = work;
    return work;
}

void stream_enqueue(CUstream stream, Operation *operation)
{
    work_start(stream_prepare(stream, operation));
}

/* A GPU's queue is finite: a call that finds it full blocks. */
static void wait_for_room(CUstream stream)
{
    Work *older;

    if (++stream->submitted % HALF_OF_QUEUE)
        return;
    older = g_steal_pointer(&stream->checkpoint);
    work_assign(&stream->checkpoint, stream->last);
    work_wait(older);
    work_assign(&older, NULL);
}

CUresult stream_submit(CUstream stream, const CUgraphNodeParams *params)
{
    Operation *operation;

    TRY(capture_check_stream(stream));
    TRY(operation_new(params, stream->context, &operation));
    if (stream->capture)
        return capture_add(stream, operation);
    stream_enqueue(stream, operation);
    wait_for_room(stream);
    return CUDA_SUCCESS;
}

/* The work that ends the stream as it stands. The legacy stream ends with the blocking ones. */
static Work *stream_end(CUstream stream)
{
    CUcontext context = stream->context;

    for (unsigned i = 0; stream == context->legacy_stream && i < context->streams->len; i++) {
        CUstream other = context->streams->pdata[i];

        if (other != stream && !(other->flags & CU_STREAM_NON_BLOCKING) && other->last &&
            !other->last->done) {
            stream_enqueue(stream, NULL);
            break;
        }
    }
    return stream->last;
}

CUresult stream_finish(CUstream stream)
{
    work_wait(stream_end(stream));
    return stream->context->fault;
}

CUresult cuStreamCreateWithPriority(CUstream *out, unsigned flags, int priority)
{
    ENTER_CONTEXT();
    VALID(out && flags <= CU_STREAM_NON_BLOCKING);
    *out = stream_new(context, flags);
    (*out)->priority = CLAMP(priority, GREATEST_PRIORITY, 0);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    return cuStreamCreateWithPriority(out, flags, 0);
}

/* Its work goes on, so its context keeps track of it for as long as there is any. */
CUresult cuStreamDestroy(CUstream stream)
{
    ENTER();
    HANDLE(stream, KIND_STREAM);
    object_destroy(stream);
    if (!stream->last || stream->last->done)
        g_ptr_array_remove(stream->context->streams, stream);
    return stream->context->fault;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER_STREAM(stream);
    TRY(capture_forbid(stream));
    TRY(capture_check_unsafe_call());
    return stream_finish(stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    const Work *end;

    ENTER_STREAM(stream);
    TRY(capture_forbid(stream));
    TRY(capture_check_unsafe_call());
    end = stream_end(stream);
    return !end || end->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

#define GETTER(name, type, value)                                                                  \
    CUresult name(CUstream stream, __typeof__(type) *out)                                          \
    {                                                                                              \
        ENTER_STREAM(stream);                                                                      \
        return ANSWER(out, value);                                                                 \
    }

GETTER(cuStreamGetFlags, unsigned, stream->flags)
GETTER(cuStreamGetPriority, int, stream->priority)
GETTER(cuStreamGetId, unsigned long long, stream->object.id)
GETTER(cuStreamGetCtx, CUcontext, stream->context)
GETTER(cuStreamGetDevice, CUdevice, stream->context->device)

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green)
{
    ANSWER_IF_ASKED(green, NULL);
    return cuStreamGetCtx(stream, context);
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value)
{
    ENTER_STREAM(stream);
    VALID(value);
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        return cuStreamGetPriority(stream, &value->priority);
    VALID(id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY);
    value->syncPolicy = stream->policy;
    return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    ENTER_STREAM(stream);
    VALID(value && id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY);
    stream->policy = value->syncPolicy;
    return CUDA_SUCCESS;
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from)
{
    ENTER_STREAM(to);
    TRY(stream_resolve(&from));
    to->policy = from->policy;
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    ENTER_STREAM(stream);
    return stream_submit(
        stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}});
}

static void run_callback(void *data)
{
    const Callback *callback = data;

    callback->function(callback->handle, callback->context->fault, callback->data);
}

/* Unlike a host function, a callback also runs after a fault. */
CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *data, unsigned flags)
{
    CUstream stream = handle;
    Operation *operation;
    Work *work;

    ENTER_STREAM(stream);
    VALID(function && flags == 0);
    TRY(capture_forbid(stream));
    operation = operation_copy(&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_HOST});
    operation->storage =
        g_memdup2(&(Callback){function, handle, stream->context, data}, sizeof(Callback));
    operation->params.host = (CUDA_HOST_NODE_PARAMS_v2){run_callback, operation->storage};
    work = stream_prepare(stream, operation);
    work->despite_fault = true;
    work_start(work);
    return CUDA_SUCCESS;
}

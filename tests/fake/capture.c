/* SPDX-License-Identifier: MIT */
/* Stream capture, and the calls that it forbids. A forbidden call invalidates the capture. */
#include "tests/fake/fake.h"

struct Capture {
    unsigned long long id;
    unsigned long long thread;
    CUstreamCaptureMode mode;
    CUstream origin;
    CUgraph graph;
    GPtrArray *streams;
    bool invalid;
    bool ended;
};

static GSList *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

static CUresult invalidate(Capture *capture, CUresult error)
{
    capture->invalid = true;
    return error;
}

static bool is_legacy(CUstream stream)
{
    return stream == stream->context->legacy_stream;
}

/* A capture in a blocking stream, which a use of the legacy stream would have to follow. */
static Capture *implied_capture(CUstream stream)
{
    for (unsigned i = 0; captures && is_legacy(stream) && i < stream->context->streams->len; i++) {
        CUstream other = stream->context->streams->pdata[i];

        if (other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
            return other->capture;
    }
    return NULL;
}

CUresult capture_check_stream(CUstream stream)
{
    Capture *implied = implied_capture(stream);

    if (implied)
        return invalidate(implied, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(!stream->capture || !stream->capture->invalid, STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

CUresult capture_forbid(CUstream stream)
{
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return capture_check_stream(stream);
}

CUresult capture_check_event(CUevent event)
{
    return event->capture ? invalidate(event->capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

CUresult capture_check_unsafe_call(void)
{
    for (GSList *link = captures; link; link = link->next) {
        Capture *capture = link->data;
        bool own = capture->thread == thread_id();
        CUstreamCaptureMode laxer = MAX(capture->mode, thread_mode);

        if (laxer == CU_STREAM_CAPTURE_MODE_GLOBAL ||
            (own && laxer == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
            return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

static void extend_frontier(CUstream stream, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!g_ptr_array_find(stream->frontier, nodes[i], NULL))
            g_ptr_array_add(stream->frontier, nodes[i]);
}

static void join(Capture *capture, CUstream stream)
{
    stream->capture = capture;
    g_ptr_array_set_size(stream->frontier, 0);
    g_ptr_array_add(capture->streams, stream);
}

CUresult capture_add(CUstream stream, Operation *operation)
{
    CUgraphNode node = graph_add(stream->capture->graph, (CUgraphNode *)stream->frontier->pdata,
                                 stream->frontier->len, operation);

    return cuStreamUpdateCaptureDependencies(stream, &node, NULL, 1,
                                             CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

void capture_record(CUevent event, CUstream stream)
{
    g_clear_pointer(&event->frontier, g_ptr_array_unref);
    event->frontier = g_ptr_array_copy(stream->frontier, NULL, NULL);
    event->capture = stream->capture;
}

CUresult capture_wait(CUevent event, CUstream stream)
{
    if (!event->capture)
        return event->work ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                           : CUDA_SUCCESS;
    VALID(!event->capture->ended);
    if (is_legacy(stream))
        return invalidate(event->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        join(event->capture, stream);
    if (stream->capture != event->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    extend_frontier(stream, (CUgraphNode *)event->frontier->pdata, event->frontier->len);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *nodes,
                                     G_GNUC_UNUSED const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode)
{
    Capture *capture;

    ENTER_STREAM(stream);
    VALID(object_is(graph, KIND_GRAPH) && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE(!is_legacy(stream), STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, ILLEGAL_STATE);
    capture = g_new(Capture, 1);
    *capture =
        (Capture){unique_id(), thread_id(), mode, stream, graph, g_ptr_array_new(), false, false};
    captures = g_slist_prepend(captures, capture);
    join(capture, stream);
    extend_frontier(stream, nodes, count);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    CUgraph graph;

    TRY(cuGraphCreate(&graph, 0));
    return cuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, mode);
}

static void mark_with_ancestors(void *data, void *marked)
{
    CUgraphNode node = data;

    if (g_hash_table_add(marked, node))
        g_ptr_array_foreach(node->dependencies, mark_with_ancestors, marked);
}

/* Whether the origin has come to follow all that the other streams captured. */
static bool is_joined(const Capture *capture)
{
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    unsigned by_origin;

    g_ptr_array_foreach(capture->origin->frontier, mark_with_ancestors, followed);
    by_origin = g_hash_table_size(followed);
    for (unsigned i = 0; i < capture->streams->len; i++)
        g_ptr_array_foreach(((CUstream)capture->streams->pdata[i])->frontier, mark_with_ancestors,
                            followed);
    return g_hash_table_size(followed) == by_origin;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *out)
{
    Capture *capture;
    CUresult status = CUDA_SUCCESS;

    ENTER_STREAM(stream);
    capture = stream->capture;
    REQUIRE(capture, ILLEGAL_STATE);
    if (capture->origin != stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != thread_id())
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->invalid)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;

    for (unsigned i = 0; i < capture->streams->len; i++)
        ((CUstream)capture->streams->pdata[i])->capture = NULL;
    capture->ended = true;
    captures = g_slist_remove(captures, capture);
    if (status)
        graph_destroy(capture->graph);
    ANSWER_IF_ASKED(out, status ? NULL : capture->graph);
    return status;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes,
                                const CUgraphEdgeData **edges, size_t *count)
{
    static const CUgraphEdgeData plain_edges[1024];

    ENTER_STREAM(stream);
    VALID(nodes || !edges);
    REQUIRE(!implied_capture(stream), STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        return ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE);
    if (stream->capture->invalid)
        return ANSWER(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    REQUIRE(stream->frontier->len <= G_N_ELEMENTS(plain_edges), OUT_OF_MEMORY);
    ANSWER_IF_ASKED(id, stream->capture->id);
    ANSWER_IF_ASKED(graph, stream->capture->graph);
    ANSWER_IF_ASKED(nodes, (CUgraphNode *)stream->frontier->pdata);
    ANSWER_IF_ASKED(edges, plain_edges);
    ANSWER_IF_ASKED(count, stream->frontier->len);
    return ANSWER(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return cuStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes,
                                           G_GNUC_UNUSED const CUgraphEdgeData *edges, size_t count,
                                           unsigned flags)
{
    ENTER_STREAM(stream);
    REQUIRE(stream->capture, ILLEGAL_STATE);
    VALID((nodes || !count) && flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    for (size_t i = 0; i < count; i++)
        VALID(object_is(nodes[i], KIND_NODE) && nodes[i]->object.owner == stream->capture->graph);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        g_ptr_array_set_size(stream->frontier, 0);
    extend_frontier(stream, nodes, count);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode old = thread_mode;

    ENTER();
    VALID(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    thread_mode = *mode;
    return ANSWER(mode, old);
}

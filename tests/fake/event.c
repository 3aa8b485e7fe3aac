/* SPDX-License-Identifier: MIT */
/* Events. One stands for the work that recorded it last or, between processes, for a count. */
#include "tests/fake/fake.h"

static Operation *count_operation(CUstreamBatchMemOpType type, SharedEvent *shared, uint32_t count)
{
    CUstreamBatchMemOpParams op = {
        .waitValue = {.operation = type, .address = (CUdeviceptr)&shared->reached, .value = count}};

    return operation_copy(
        &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = {NULL, 1, &op, 0}});
}

static Operation *wait_for_count(SharedEvent *shared)
{
    return count_operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, shared, shared->recorded);
}

void event_record(CUevent event, CUstream stream)
{
    SharedEvent *shared = event->shared;
    Operation *signal =
        shared ? count_operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, shared, ++shared->recorded)
               : NULL;

    stream_enqueue(stream, signal);
    work_assign(&event->work, stream->last);
    event->capture = NULL;
}

void event_wait(CUevent event, CUstream stream)
{
    Work *work = stream_prepare(stream, event->shared ? wait_for_count(event->shared) : NULL);

    work_after(work, event->work);
    work_start(work);
}

CUresult cuEventCreate(CUevent *out, unsigned flags)
{
    ENTER_CONTEXT();
    VALID(out && flags < 2 * CU_EVENT_INTERPROCESS);
    VALID(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
    *out = object_new(KIND_EVENT, sizeof **out, context);
    (*out)->context = context;
    (*out)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER();
    HANDLE(event, KIND_EVENT);
    object_destroy(event);
    work_assign(&event->work, NULL);
    return event->context->fault;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    ENTER_STREAM(stream);
    HANDLE(event, KIND_EVENT);
    REQUIRE(event->context == stream->context, INVALID_HANDLE);
    VALID(flags <= CU_EVENT_RECORD_EXTERNAL);
    TRY(capture_check_stream(stream));
    if (flags) {
        REQUIRE(stream->capture, ILLEGAL_STATE);
        return stream_submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                                          .eventRecord = {event}});
    }
    if (stream->capture)
        capture_record(event, stream);
    else
        event_record(event, stream);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER_STREAM(stream);
    HANDLE(event, KIND_EVENT);
    VALID(flags <= CU_EVENT_WAIT_EXTERNAL);
    TRY(capture_check_stream(stream));
    if (flags) {
        REQUIRE(stream->capture, ILLEGAL_STATE);
        return stream_submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
                                                          .eventWait = {event}});
    }
    if (stream->capture || event->capture)
        return capture_wait(event, stream);
    event_wait(event, stream);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER();
    HANDLE(event, KIND_EVENT);
    TRY(event->context->fault);
    TRY(capture_check_event(event));
    TRY(capture_check_unsafe_call());
    REQUIRE(!event->work || event->work->done, NOT_READY);
    REQUIRE(!event->shared || event->shared->reached == event->shared->recorded, NOT_READY);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    CUresult status;

    ENTER();
    status = cuEventQuery(event);
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY)
        return status;
    if (event->shared) {
        work_assign(&event->work, NULL);
        event->work = work_new(wait_for_count(event->shared), event->context);
        work_start(event->work);
    }
    work_wait(event->work);
    return event->context->fault;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    ENTER();
    HANDLE(start, KIND_EVENT);
    HANDLE(end, KIND_EVENT);
    REQUIRE(start->work && end->work, INVALID_HANDLE);
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    TRY(cuEventQuery(start));
    TRY(cuEventQuery(end));
    return ANSWER(milliseconds, (float)(end->work->done_us - start->work->done_us) / 1000);
}

/* SPDX-License-Identifier: MIT */
/* Graphs that are captured from streams. */
#include "tests/gpu/driver/buffer.h"

static CUstream begin(unsigned flags)
{
    CUstream stream = stream_new(flags);

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUgraph end(CUstream stream)
{
    CUgraph graph;

    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUstreamCaptureStatus status_of(CUstream stream)
{
    CUstreamCaptureStatus status;

    OK(cuStreamIsCapturing(stream, &status));
    return status;
}

static void check_invalidated(CUstream stream)
{
    CUgraph graph;

    EQUAL(status_of(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    GIVES(STREAM_CAPTURE_INVALIDATED,
          cuLaunchKernel(kernel("empty"), 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    GIVES(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
    EQUAL(status_of(stream), CU_STREAM_CAPTURE_STATUS_NONE);
    OK(cuStreamSynchronize(stream));
}

static void double_it(void *number)
{
    *(int *)number *= 2;
}

CASE(capture_runs_only_when_launched)
{
    int *number = pinned_new(sizeof *number);
    CUstream stream = begin(0);
    CUgraphExec exec;

    append_digit(stream, (CUdeviceptr)number, 1);
    OK(cuLaunchHostFunc(stream, double_it, number));
    exec = instantiate(end(stream));
    OK(cuStreamSynchronize(stream));
    EQUAL(*number, 0);
    OK(cuGraphLaunch(exec, stream));
    OK(cuGraphLaunch(exec, stream));
    OK(cuGraphExecDestroy(exec));
    OK(cuStreamSynchronize(stream));
    EQUAL(*number, 42);
}

/* Host memory is read and written at each launch, whatever other copies come in between. */
static void check_captured_copies(Kind kind, size_t size)
{
    Buffer in = buffer_new(kind, size), out = buffer_new(kind, size);
    Buffer device = buffer_new(DEVICE, size);
    CUstream stream = begin(CU_STREAM_NON_BLOCKING);
    CUgraphExec exec;
    CUgraph graph;

    note("%zu bytes", size);
    OK(cuMemcpyHtoDAsync(device.address, in.host, size, stream));
    OK(cuMemcpyAsync(out.address, device.address, size, stream));
    graph = end(stream);
    exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    for (unsigned round = 1; round <= 3; round++) {
        buffer_write(device, noise(9), size);
        buffer_write(in, noise(round), size);
        run_graph(exec, stream);
        buffer_check(out, noise(round), size);
    }
    OK(cuGraphExecDestroy(exec));
    buffer_free(in, size);
    buffer_free(out, size);
}

CASE(capture_pinned_copies)
{
    check_captured_copies(PINNED, 1001);
}

CASE(capture_registered_copies)
{
    check_captured_copies(REGISTERED, 100001);
}

CASE(capture_pageable_copies)
{
    check_captured_copies(PAGEABLE, 12);
    check_captured_copies(PAGEABLE, 3 * MIB + 1);
}

CASE(capture_forks_and_joins)
{
    int *number = pinned_new(sizeof *number);
    CUevent event = event_new(CU_EVENT_DISABLE_TIMING);
    CUstream side = stream_new(0), stream = begin(0);

    OK(cuMemsetD32Async((CUdeviceptr)number, 1, 1, stream));
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(side, event, 0));
    EQUAL(status_of(side), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    append_digit(side, (CUdeviceptr)number, 2);
    OK(cuEventRecord(event, side));
    OK(cuStreamWaitEvent(stream, event, 0));
    append_digit(stream, (CUdeviceptr)number, 3);
    run_graph(instantiate(end(stream)), side);
    EQUAL(status_of(side), CU_STREAM_CAPTURE_STATUS_NONE);
    EQUAL(*number, 123);
}

CASE(capture_shows_its_nodes)
{
    CUdeviceptr number = device_new(sizeof(int));
    CUstream stream = begin(0);
    CUDA_KERNEL_NODE_PARAMS params;
    CUstreamCaptureStatus status;
    const CUgraphNode *frontier;
    CUgraphNode node, empty;
    CUgraph graph;
    cuuint64_t id;
    size_t count;

    append_digit(stream, number, 4);
    OK(cuStreamGetCaptureInfo(stream, &status, &id, &graph, &frontier, NULL, &count));
    MUST(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1);
    node = frontier[0];
    OK(cuGraphAddEmptyNode(&empty, graph, &node, 1));
    OK(cuStreamUpdateCaptureDependencies(stream, &empty, NULL, 1,
                                         CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    append_digit(stream, number, 5);
    CHECK(end(stream) == graph);
    OK(cuGraphKernelNodeGetParams(node, &params));
    CHECK(params.func == kernel("append_digit") && *(int *)params.kernelParams[1] == 4);
    OK(cuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    LAUNCH("empty", 1, 1, stream, NULL);
    CHECK(end(stream) == graph);
    OK(cuGraphGetNodes(graph, NULL, &count));
    EQUAL(count, 4);
    run_graph(instantiate(graph), stream);
    EQUAL(read_int(number), 45);
}

CASE(capture_allocations)
{
    int *out = pinned_new(sizeof *out);
    CUstream stream = begin(0);
    CUdeviceptr scratch;
    CUgraphExec exec;

    OK(cuMemAllocAsync(&scratch, MIB, stream));
    OK(cuMemcpyAsync(scratch, (CUdeviceptr)out, sizeof *out, stream));
    append_digit(stream, scratch, 7);
    OK(cuMemcpyAsync((CUdeviceptr)out, scratch, sizeof *out, stream));
    OK(cuMemFreeAsync(scratch, stream));
    exec = instantiate(end(stream));
    run_graph(exec, stream);
    run_graph(exec, stream);
    EQUAL(*out, 77);
}

static void *copy_elsewhere(void *device)
{
    OK(cuCtxSetCurrent(primary));
    OK(cuMemcpyHtoDAsync((CUdeviceptr)device, noise(1), 8 * MIB,
                         stream_new(CU_STREAM_NON_BLOCKING)));
    return NULL;
}

/* Whatever a first pageable copy allocates or waits for, it is no unsafe call of the program's. */
CASE(capture_survives_another_threads_copy)
{
    Buffer device = buffer_new(DEVICE, 8 * MIB);
    CUstream stream = begin(CU_STREAM_NON_BLOCKING);

    in_thread(copy_elsewhere, (void *)device.address);
    end(stream);
    OK(cuCtxSynchronize());
    buffer_check(device, noise(1), 8 * MIB);
}

CASE(capture_forbids_waiting)
{
    CUstream stream = begin(0);

    GIVES(STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
    check_invalidated(stream);
}

CASE(capture_forbids_the_legacy_stream)
{
    CUstream stream = begin(0);

    GIVES(STREAM_CAPTURE_IMPLICIT,
          cuLaunchKernel(kernel("empty"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    check_invalidated(stream);
    GIVES(STREAM_CAPTURE_UNSUPPORTED, cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

CASE(capture_forbids_allocation_unless_relaxed)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUstream stream = begin(0);
    CUdeviceptr address;

    OK(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cuMemAlloc(&address, 4));
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    GIVES(STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&address, 4));
    check_invalidated(stream);
}

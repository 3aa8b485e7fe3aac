/* SPDX-License-Identifier: MIT */
/* The order of work within and between streams, events, callbacks and memory operations. */
#include <cudaTypedefs.h>

#include "tests/gpu/driver/harness.h"

/* Long enough for work that is wrongly let through to finish. */
#define SETTLE_MS 20

static int *number_new(void)
{
    return pinned_new(sizeof(int));
}

static void append(CUstream stream, int *number, int digit)
{
    append_digit(stream, (CUdeviceptr)number, digit);
}

/* Holds up a 1 in `first`, then issues a 2 in `second`. */
static int race(CUstream first, CUstream second, bool independent)
{
    int *number = number_new();
    Gate *gate = gate_close(first);

    append(first, number, 1);
    append(second, number, 2);
    if (independent)
        OK(cuStreamSynchronize(second));
    else
        sleep_ms(SETTLE_MS);
    GIVES(NOT_READY, cuStreamQuery(first));
    gate_open(gate);
    OK(cuCtxSynchronize());
    OK(cuStreamQuery(first));
    return *number;
}

CASE(stream_legacy_orders_blocking_streams)
{
    EQUAL(race(stream_new(0), NULL, false), 12);
    EQUAL(race(CU_STREAM_LEGACY, stream_new(0), false), 12);
    EQUAL(race(CU_STREAM_PER_THREAD, NULL, false), 12);
}

CASE(stream_others_are_independent)
{
    EQUAL(race(stream_new(0), stream_new(0), true), 21);
    EQUAL(race(NULL, stream_new(CU_STREAM_NON_BLOCKING), true), 21);
    EQUAL(race(stream_new(0), CU_STREAM_PER_THREAD, true), 21);
}

CASE(stream_properties)
{
    CUstreamAttrValue value = {.syncPolicy = CU_SYNC_POLICY_YIELD};
    unsigned long long id, other_id;
    CUstream stream, other = stream_new(0);
    int priority, greatest;
    CUcontext context;
    unsigned flags;

    OK(cuCtxGetStreamPriorityRange(NULL, &greatest));
    OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1000));
    OK(cuStreamGetPriority(stream, &priority));
    EQUAL(priority, greatest);
    OK(cuStreamGetFlags(stream, &flags));
    EQUAL(flags, CU_STREAM_NON_BLOCKING);
    OK(cuStreamGetCtx(stream, &context));
    CHECK(context == primary);
    OK(cuStreamGetId(stream, &id));
    OK(cuStreamGetId(other, &other_id));
    CHECK(id != other_id);
    OK(cuStreamSetAttribute(stream, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    OK(cuStreamCopyAttributes(other, stream));
    value.syncPolicy = 0;
    OK(cuStreamGetAttribute(other, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    EQUAL(value.syncPolicy, CU_SYNC_POLICY_YIELD);
    GIVES(INVALID_VALUE, cuStreamCreate(&stream, 0x80));
}

CASE(stream_work_outlives_its_handles)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING), other = stream_new(0);
    CUevent event = event_new(0);
    int *number = number_new();
    Gate *gate = gate_close(stream);

    append(stream, number, 1);
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(other, event, 0));
    OK(cuStreamDestroy(stream));
    OK(cuEventDestroy(event));
    append(other, number, 2);
    gate_open(gate);
    OK(cuStreamSynchronize(other));
    EQUAL(*number, 12);
}

CASE(stream_handles_come_and_go)
{
    CUdeviceptr counter = device_new(sizeof(int));

    for (int i = 0; i < 500; i++) {
        CUstream stream = stream_new(0);
        CUevent event = event_new(0);

        LAUNCH("increment", 1, 1, stream, &counter);
        OK(cuEventRecord(event, stream));
        OK(cuEventDestroy(event));
        OK(cuStreamDestroy(stream));
    }
    OK(cuCtxSynchronize());
    EQUAL(read_int(counter), 500);
}

static void *entry_point(const char *name, cuuint64_t flags)
{
    CUdriverProcAddressQueryResult result;
    void *function;

    OK(cuGetProcAddress(name, &function, CUDA_VERSION, flags, &result));
    EQUAL(result, function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return function;
}

CASE(stream_entry_points)
{
    PFN_cuMemAlloc_v3020 allocate = entry_point("cuMemAlloc", 0);
    CUdeviceptr address;

    OK(allocate(&address, 4));
    OK(cuMemFree(address));
    CHECK(entry_point("cuNoSuchFunction", 0) == NULL);
}

/* These would wait for the held stream if NULL meant the legacy one. */
CASE(stream_per_thread_entry_points)
{
    const cuuint64_t own = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    PFN_cuLaunchKernel_v7000_ptsz launch = entry_point("cuLaunchKernel", own);
    PFN_cuMemsetD32Async_v7000_ptsz set = entry_point("cuMemsetD32Async", own);
    PFN_cuMemcpyDtoH_v7000_ptds fetch = entry_point("cuMemcpyDtoH", own);
    PFN_cuStreamSynchronize_v7000_ptsz synchronize = entry_point("cuStreamSynchronize", own);
    CUdeviceptr counter = device_new(sizeof(int));
    Gate *gate = gate_close(stream_new(0));
    int value;

    OK(set(counter, 40, 1, NULL));
    OK(launch(kernel("increment"), 1, 1, 1, 2, 1, 1, 0, NULL, (void *[]){&counter}, NULL));
    OK(fetch(&value, counter, sizeof value));
    OK(synchronize(NULL));
    EQUAL(value, 42);
    gate_open(gate);
}

CASE(event_is_done_only_after_its_work)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUevent event = event_new(CU_EVENT_BLOCKING_SYNC);
    int *number = number_new();

    OK(cuEventQuery(event));
    for (int round = 1; round <= 2; round++) {
        Gate *gate = gate_close(stream);

        append(stream, number, round);
        OK(cuEventRecord(event, stream));
        GIVES(NOT_READY, cuEventQuery(event));
        gate_open(gate);
        OK(cuEventSynchronize(event));
        EQUAL(*number % 10, round);
        OK(cuEventQuery(event));
    }
}

CASE(event_wait_takes_the_record_of_that_time)
{
    CUstream first = stream_new(0), second = stream_new(0), idle = stream_new(0);
    CUevent event = event_new(CU_EVENT_DISABLE_TIMING);
    int *number = number_new();
    Gate *gate = gate_close(first);

    append(first, number, 1);
    OK(cuEventRecord(event, first));
    OK(cuStreamWaitEvent(second, event, 0));
    OK(cuEventRecord(event, idle));
    append(second, number, 2);
    sleep_ms(SETTLE_MS);
    gate_open(gate);
    OK(cuStreamSynchronize(second));
    EQUAL(*number, 12);
}

CASE(event_times)
{
    CUevent start = event_new(0), end = event_new(0), untimed = event_new(CU_EVENT_DISABLE_TIMING);
    Gate *gate;
    float ms;

    GIVES(INVALID_HANDLE, cuEventElapsedTime(&ms, start, end));
    gate = gate_close(NULL);
    OK(cuEventRecord(start, NULL));
    LAUNCH("spin", 1, 1, NULL, &(int){20});
    OK(cuEventRecord(end, NULL));
    OK(cuEventRecord(untimed, NULL));
    GIVES(NOT_READY, cuEventElapsedTime(&ms, start, end));
    gate_open(gate);
    OK(cuEventSynchronize(untimed));
    OK(cuEventElapsedTime(&ms, start, end));
    CHECK(ms >= 19);
    GIVES(INVALID_HANDLE, cuEventElapsedTime(&ms, start, untimed));
    GIVES(INVALID_VALUE, cuEventCreate(&end, CU_EVENT_INTERPROCESS));
}

static void append_slowly(void *number)
{
    sleep_ms(SETTLE_MS);
    *(int *)number = *(int *)number * 10 + 5;
}

CASE(callback_holds_up_its_stream)
{
    CUstream stream = stream_new(0);
    int *number = number_new();

    append(stream, number, 1);
    OK(cuLaunchHostFunc(stream, append_slowly, number));
    append(stream, number, 2);
    OK(cuLaunchHostFunc(stream, append_slowly, number));
    OK(cuStreamSynchronize(stream));
    EQUAL(*number, 1525);
}

typedef struct Told {
    CUstream stream;
    CUresult status;
    int called;
} Told;

static void tell(CUstream stream, CUresult status, void *data)
{
    Told *told = data;

    told->stream = stream;
    told->status = status;
    __atomic_store_n(&told->called, 1, __ATOMIC_RELEASE);
}

CASE(callback_comes_without_another_call)
{
    static Told told = {.status = CUDA_ERROR_UNKNOWN};
    CUstream stream = stream_new(0);

    OK(cuStreamAddCallback(stream, tell, &told, 0));
    MUST(await(&told.called));
    CHECK(told.stream == stream && told.status == CUDA_SUCCESS);
}

static void expect_turn(void *turn)
{
    static intptr_t next;

    EQUAL((intptr_t)turn, next++);
}

CASE(callback_bursts_keep_their_order)
{
    CUstream stream = stream_new(0);

    for (intptr_t turn = 0; turn < 500; turn++)
        OK(cuLaunchHostFunc(stream, expect_turn, (void *)turn));
    OK(cuStreamSynchronize(stream));
    expect_turn((void *)500);
}

static void take_a_while(void *unused)
{
    (void)unused;
    sleep_ms(300);
}

/* The driver blocks in one of these launches until the callback has returned. */
CASE(callback_returns_while_its_stream_is_full)
{
    CUdeviceptr counter = device_new(sizeof(int));
    CUfunction increment = kernel("increment");
    CUstream stream = stream_new(0);
    const int count = 10000;

    OK(cuLaunchHostFunc(stream, take_a_while, NULL));
    for (int i = 0; i < count; i++)
        OK(cuLaunchKernel(increment, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&counter}, NULL));
    EQUAL(read_int(counter), count);
}

CASE(memop_waits_and_writes)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    volatile uint64_t *words = pinned_new(4 * sizeof *words);
    CUdeviceptr base = (CUdeviceptr)words;
    CUstreamBatchMemOpParams batch[] = {
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, base + 8, {7}, CU_STREAM_WAIT_VALUE_EQ, 0}},
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, base + 24, {9}, 0, 0}},
    };

    OK(cuStreamWaitValue32(stream, base, 5, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuStreamWriteValue32(stream, base + 8, 7, 0));
    OK(cuStreamWriteValue64(stream, base + 16, 1ull << 40, 0));
    OK(cuStreamWaitValue64(stream, base + 16, 1ull << 40, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuStreamBatchMemOp(stream, LENGTH(batch), batch, 0));
    sleep_ms(SETTLE_MS);
    EQUAL(words[1], 0);
    words[0] = 6;
    OK(cuStreamSynchronize(stream));
    CHECK(words[1] == 7 && words[2] == 1ull << 40 && words[3] == 9);
}

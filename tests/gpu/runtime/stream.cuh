/* SPDX-License-Identifier: MIT */
/* Streams, events and callbacks. */

/* Keeps a stream busy until it is opened. A kernel's first use may wait for that: use it before. */
struct Gate {
    Pinned flag{2};

    explicit Gate(cudaStream_t stream)
    {
        wait_for_flag<<<1, 1, 0, stream>>>(flag.data, flag.data + 1, LONGEST_WAIT_MS);
    }
    /* Also checks that the kernel had not given up. */
    void open()
    {
        __atomic_store_n(flag.data, 1, __ATOMIC_SEQ_CST);
        OK(cudaDeviceSynchronize());
        EQUAL(flag.data[1], 1);
    }
};

CASE(stream_is_described)
{
    Owned<cudaStream_t, cudaStreamDestroy> urgent, plain;
    unsigned long long ids[2];
    unsigned flags;
    int least, greatest, priority, device = -1;

    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreateWithPriority(urgent.out(), cudaStreamNonBlocking, greatest));
    OK(cudaStreamCreate(plain.out()));
    OK(cudaStreamGetPriority(urgent, &priority));
    EQUAL(priority, greatest);
    OK(cudaStreamGetFlags(urgent, &flags));
    EQUAL(flags, cudaStreamNonBlocking);
    OK(cudaStreamGetFlags(plain, &flags));
    EQUAL(flags, cudaStreamDefault);
    OK(cudaStreamGetId(urgent, &ids[0]));
    OK(cudaStreamGetId(plain, &ids[1]));
    TRUE(ids[0] != ids[1]);
    OK(cudaStreamGetDevice(plain, &device));
    EQUAL(device, 0);
}

CASE(stream_attributes_are_copied)
{
    Stream from, to;
    cudaStreamAttrValue value = {}, got = {};

    value.syncPolicy = cudaSyncPolicyYield;
    OK(cudaStreamSetAttribute(from, cudaStreamAttributeSynchronizationPolicy, &value));
    OK(cudaStreamCopyAttributes(to, from));
    OK(cudaStreamGetAttribute(to, cudaStreamAttributeSynchronizationPolicy, &got));
    EQUAL(got.syncPolicy, cudaSyncPolicyYield);
}

CASE(stream_that_is_busy_is_no_error)
{
    Stream stream;
    Event start, end;
    float ms;

    OK(cudaEventRecord(start, stream));
    Gate gate(stream);
    OK(cudaEventRecord(end, stream));
    EQUAL(cudaStreamQuery(stream), cudaErrorNotReady);
    EQUAL(cudaEventQuery(end), cudaErrorNotReady);
    EQUAL(cudaGetLastError(), cudaSuccess);
    EQUAL(cudaEventElapsedTime(&ms, start, end), cudaErrorNotReady);
    cudaGetLastError();
    gate.open();
    OK(cudaStreamQuery(stream));
    OK(cudaEventQuery(end));
}

CASE(stream_waits_for_an_event)
{
    Buffer number;
    Stream first, second;
    Event start, end, untimed(cudaEventDisableTiming);
    float ms;

    OK(cudaEventRecord(start, first));
    spin<<<1, 1, 0, first>>>(30);
    append_digit<<<1, 1, 0, first>>>(number, 1);
    OK(cudaEventRecordWithFlags(untimed, first, cudaEventRecordDefault));
    OK(cudaStreamWaitEvent(second, untimed));
    append_digit<<<1, 1, 0, second>>>(number, 2);
    OK(cudaEventRecord(end, second));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&ms, start, end));
    TRUE(ms >= 29);
    EQUAL(number.read()[0], 12);
    FAILS(cudaEventElapsedTime(&ms, start, untimed), cudaErrorInvalidResourceHandle);
}

CASE(stream_calls_back_in_order)
{
    struct Seen {
        int *number, by_function, by_callback;
        cudaStream_t stream;
        cudaError_t status;
    };
    Pinned number;
    Stream stream;
    Seen seen = {number.data, 0, 0, nullptr, cudaErrorUnknown};

    append_digit<<<1, 1, 0, stream>>>(number.data, 1);
    OK(cudaLaunchHostFunc(
        stream, [](void *data) { ((Seen *)data)->by_function = (*((Seen *)data)->number)++; },
        &seen));
    append_digit<<<1, 1, 0, stream>>>(number.data, 3);
    OK(cudaStreamAddCallback(
        stream,
        [](cudaStream_t from, cudaError_t status, void *data) {
            Seen *to = (Seen *)data;
            *to = {to->number, to->by_function, *to->number, from, status};
        },
        &seen, 0));
    OK(cudaStreamSynchronize(stream));
    EQUAL(seen.by_function, 1);
    EQUAL(seen.by_callback, 23);
    EQUAL(seen.stream, stream.handle);
    EQUAL(seen.status, cudaSuccess);
}

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
CASE(stream_zero_is_the_threads_own)
{
    Buffer a(4), b(4);
    Stream other(cudaStreamDefault);
    cudaLaunchConfig_t config = {1, 1};
    auto work = [&] {
        OK(cudaMemset(a, 0, a.bytes));
        increment<<<1, 2>>>(a);
        OK(cudaLaunchKernelEx(&config, increment, a.data));
        OK(cudaMemcpy2D(b, 2 * INT, a, INT, INT, 2, cudaMemcpyDeviceToDevice));
        EQUAL(download(b, 1)[0], 3);
        OK(cudaStreamSynchronize(nullptr));
    };

    work();
    Gate gate(other);
    work();
    gate.open();
}
#else
CASE(stream_zero_waits_for_the_others)
{
    Buffer number;
    Stream other(cudaStreamDefault);

    spin<<<1, 1, 0, other>>>(30);
    append_digit<<<1, 1, 0, other>>>(number, 1);
    append_digit<<<1, 1>>>(number, 2);
    append_digit<<<1, 1, 0, cudaStreamPerThread>>>(number, 3);
    EQUAL(download(number, 1)[0], 123);
}
#endif

/* SPDX-License-Identifier: MIT */
/* Allocations of every kind, pools, and sharing with another process. */

static cudaPointerAttributes describe(const void *pointer)
{
    cudaPointerAttributes found;

    OK(cudaPointerGetAttributes(&found, pointer));
    return found;
}

CASE(memory_of_no_size_is_null)
{
    void *device = &device, *host = &host, *managed = &managed, *pitched = &pitched;
    size_t pitch;

    OK(cudaMalloc(&device, 0));
    OK(cudaMallocHost(&host, 0));
    OK(cudaMallocManaged(&managed, 0));
    OK(cudaMallocPitch(&pitched, &pitch, 0, 4));
    TRUE(!device && !host && !managed && !pitched);
    OK(cudaFree(nullptr));
    OK(cudaFreeHost(nullptr));
    OK(cudaFreeAsync(nullptr, nullptr));
    OK(cudaFreeArray(nullptr));
    OK(cudaDestroyTextureObject(0));
}

CASE(memory_requests_are_refused)
{
    Buffer buffer(64);
    void *pointer;

    FAILS(cudaMalloc(&pointer, 1ull << 46), cudaErrorMemoryAllocation);
    FAILS(cudaFree(buffer + 1), cudaErrorInvalidValue);
    FAILS(cudaFreeHost(&pointer), cudaErrorInvalidValue);
    FAILS(cudaMallocManaged(&pointer, 4, 0), cudaErrorInvalidValue);
    FAILS(cudaHostUnregister(&pointer), cudaErrorHostMemoryNotRegistered);
}

CASE(memory_pointers_are_told_apart)
{
    Buffer device(4);
    Pinned pinned(4);
    Owned<void *, cudaFree> managed;
    int pageable;

    OK(cudaMallocManaged(managed.out(), 4));
    EQUAL(describe(device + 1).type, cudaMemoryTypeDevice);
    EQUAL(describe(device + 1).devicePointer, device + 1);
    EQUAL(describe(device).hostPointer, nullptr);
    EQUAL(describe(device).device, 0);
    EQUAL(describe(pinned).type, cudaMemoryTypeHost);
    EQUAL(describe(pinned.data + 2).hostPointer, pinned.data + 2);
    EQUAL(describe(pinned).devicePointer, pinned.data);
    EQUAL(describe(managed).type, cudaMemoryTypeManaged);
    EQUAL(describe(managed).hostPointer, managed.handle);
    EQUAL(describe(&pageable).type, cudaMemoryTypeUnregistered);
    EQUAL(describe(&pageable).device, cudaInvalidDeviceId);
    EQUAL(describe(nullptr).type, cudaMemoryTypeUnregistered);
}

CASE(memory_that_is_mapped)
{
    Owned<void *, cudaFreeHost> host;
    unsigned flags;
    int *device;

    OK(cudaHostAlloc(host.out(), 64 * sizeof(int), cudaHostAllocMapped | cudaHostAllocPortable));
    OK(cudaHostGetFlags(&flags, host));
    EQUAL(flags, cudaHostAllocMapped | cudaHostAllocPortable);
    OK(cudaHostGetDevicePointer(&device, host, 0));
    fill<<<1, 64>>>(device, 9, 64);
    OK(cudaDeviceSynchronize());
    EACH(64, ((int *)host.handle)[i], 9);
}

CASE(memory_that_is_registered)
{
    const size_t count = 4096, bytes = count * sizeof(int);
    int *host =
        (int *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Buffer source(counting(count));
    int *device;

    OK(cudaHostRegister(host, bytes, cudaHostRegisterMapped));
    FAILS(cudaHostRegister(host, bytes, 0), cudaErrorHostMemoryAlreadyRegistered);
    EQUAL(describe(host).type, cudaMemoryTypeHost);
    OK(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost));
    OK(cudaHostGetDevicePointer(&device, host, 0));
    add<<<count / 256, 256>>>(device, source, device, count);
    OK(cudaDeviceSynchronize());
    OK(cudaHostUnregister(host));
    EACH(count, host[i], 2 * (i + 1));
    munmap(host, bytes);
}

CASE(memory_that_is_managed)
{
    const size_t count = 1024, bytes = count * sizeof(int);
    Stream stream;
    int *data;

    OK(cudaMallocManaged(&data, bytes));
    memcpy(data, counting(count).data(), bytes);
    OK(cudaMemAdvise(data, bytes, cudaMemAdviseSetPreferredLocation, first_device));
    OK(cudaStreamAttachMemAsync(stream, data));
    OK(cudaMemPrefetchAsync(data, bytes, first_device, 0, stream));
    add<<<1, count, 0, stream>>>(data, data, data, count);
    OK(cudaStreamSynchronize(stream));
    EACH(count, data[i], 2 * (i + 1));
    OK(cudaFree(data));
}

GPU_CASE(memory_advice_is_remembered)
{
    Owned<void *, cudaFree> data;
    int read_mostly = 0;

    OK(cudaMallocManaged(data.out(), 4096));
    OK(cudaMemAdvise(data.handle, 4096, cudaMemAdviseSetReadMostly, first_device));
    OK(cudaMemRangeGetAttribute(&read_mostly, 4, cudaMemRangeAttributeReadMostly, data, 4096));
    EQUAL(read_mostly, 1);
}

CASE(memory_from_pools)
{
    Owned<cudaMemPool_t, cudaMemPoolDestroy> pool;
    cudaMemPoolProps wanted = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, first_device};
    cudaMemPool_t current, standard;
    Stream stream;
    unsigned long long used;
    int *a, *b;

    OK(cudaDeviceGetDefaultMemPool(&standard, 0));
    OK(cudaDeviceGetMemPool(&current, 0));
    TRUE(current == standard);
    OK(cudaMemPoolCreate(pool.out(), &wanted));
    OK(cudaMallocAsync(&a, 1024, stream));
    OK(cudaMallocFromPoolAsync(&b, 1024, pool, stream));
    fill<<<1, 256, 0, stream>>>(a, 21, 256);
    add<<<1, 256, 0, stream>>>(a, a, b, 256);
    OK(cudaFreeAsync(a, stream));
    OK(cudaStreamSynchronize(stream));
    TRUE(download(b, 256) == Ints(256, 42));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    EQUAL(used, 1024);
    OK(cudaFreeAsync(b, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemPoolTrimTo(pool, 0));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    EQUAL(used, 0);
}

struct SharedHandles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
};

CHILD_CASE(importing)
{
    SharedHandles handles;
    cudaEvent_t ready;
    int *data;

    for (size_t i = 0; i < sizeof(handles); i++)
        sscanf(&child_argument[2 * i], "%2hhx", (unsigned char *)&handles + i);
    OK(cudaIpcOpenMemHandle((void **)&data, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenEventHandle(&ready, handles.event));
    OK(cudaStreamWaitEvent(nullptr, ready));
    append_digit<<<1, 1>>>(data, 2);
    OK(cudaDeviceSynchronize());
    OK(cudaEventDestroy(ready));
    OK(cudaIpcCloseMemHandle(data));
}

CASE(memory_is_shared_with_a_process)
{
    Buffer number;
    Event ready(cudaEventInterprocess | cudaEventDisableTiming);
    SharedHandles handles;
    char text[2 * sizeof(handles) + 1];

    OK(cudaIpcGetMemHandle(&handles.memory, number));
    OK(cudaIpcGetEventHandle(&handles.event, ready));
    append_digit<<<1, 1>>>(number, 1);
    OK(cudaEventRecord(ready));
    for (size_t i = 0; i < sizeof(handles); i++)
        snprintf(&text[2 * i], 3, "%02x", ((unsigned char *)&handles)[i]);
    run_child("importing", text);
    EQUAL(number.read()[0], 12);
}

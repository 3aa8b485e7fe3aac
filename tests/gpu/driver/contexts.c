/* SPDX-License-Identifier: MIT */
/* Devices and contexts. */
#include "tests/gpu/driver/harness.h"

static int attribute(CUdevice_attribute which)
{
    int value;

    OK(cuDeviceGetAttribute(&value, which, 0));
    return value;
}

static CUcontext current(void)
{
    CUcontext context;

    OK(cuCtxGetCurrent(&context));
    return context;
}

static void check_context_works(void)
{
    CUmodule own;

    OK(cuModuleLoadData(&own, cubin.start));
    check_fill(function_in(own, "fill"));
}

CASE(device_identity)
{
    char name[256], start[4], bus[32];
    CUuuid uuid = {0};
    CUdevice device;
    size_t total;
    int version;

    OK(cuDriverGetVersion(&version));
    CHECK(version >= 12000);
    OK(cuDeviceGet(&device, 0));
    OK(cuDeviceGetName(name, sizeof name, device));
    OK(cuDeviceGetName(start, sizeof start, device));
    CHECK(strlen(name) > sizeof start && memcmp(name, start, sizeof start - 1) == 0);
    OK(cuDeviceGetUuid(&uuid, device));
    CHECK(memcmp(&uuid, &(CUuuid){0}, sizeof uuid) != 0);
    OK(cuDeviceTotalMem(&total, device));
    CHECK(total > 256 * MIB);
    OK(cuDeviceGetPCIBusId(bus, sizeof bus, device));
    device = -1;
    OK(cuDeviceGetByPCIBusId(&device, bus));
    EQUAL(device, 0);
}

CASE(device_attributes)
{
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 1024);
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING), 1);
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY), 1);
    EQUAL(attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY), 1);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) > 0);
}

CASE(device_errors)
{
    CUdevice device;
    int count, value;

    OK(cuDeviceGetCount(&count));
    GIVES(INVALID_DEVICE, cuDeviceGet(&device, count));
    GIVES(INVALID_DEVICE, cuDeviceGet(&device, -1));
    GIVES(INVALID_DEVICE, cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, count));
    GIVES(INVALID_VALUE, cuDeviceGetAttribute(&value, 9999, 0));
    GIVES(INVALID_VALUE, cuDeviceGetCount(NULL));
    GIVES(INVALID_VALUE, cuInit(1));
}

CASE(device_error_names)
{
    const char *text;

    OK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text));
    CHECK(strcmp(text, "CUDA_ERROR_OUT_OF_MEMORY") == 0);
    OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    CHECK(strcmp(text, "out of memory") == 0);
    GIVES(INVALID_VALUE, cuGetErrorName(12345, &text));
    CHECK(text == NULL);
}

CASE(context_stack)
{
    CUcontext own = context_new(0), popped;
    unsigned long long own_id, primary_id;

    CHECK(current() == own && own != primary);
    OK(cuCtxGetId(NULL, &own_id));
    OK(cuCtxGetId(primary, &primary_id));
    CHECK(own_id != primary_id);
    check_context_works();
    OK(cuCtxPushCurrent(primary));
    check_fill(kernel("fill"));
    OK(cuCtxPopCurrent(&popped));
    CHECK(popped == primary && current() == own);
    OK(cuCtxSetCurrent(primary));
    OK(cuCtxSetCurrent(own));
    OK(cuCtxDestroy(own));
    CHECK(current() == primary);
}

static void *without_context(void *unused)
{
    CUdeviceptr address;
    CUcontext popped;
    CUstream stream;
    CUdevice device;

    CHECK(current() == NULL);
    GIVES(INVALID_CONTEXT, cuMemAlloc(&address, 4));
    GIVES(INVALID_CONTEXT, cuStreamCreate(&stream, 0));
    GIVES(INVALID_CONTEXT, cuCtxGetDevice(&device));
    GIVES(INVALID_CONTEXT, cuCtxSynchronize());
    GIVES(INVALID_CONTEXT, cuCtxPopCurrent(&popped));
    OK(cuCtxSetCurrent(primary));
    check_fill(kernel("fill"));
    OK(cuCtxSetCurrent(NULL));
    GIVES(INVALID_CONTEXT, cuMemAlloc(&address, 4));
    return unused;
}

CASE(context_is_per_thread)
{
    in_thread(without_context, NULL);
}

CASE(context_settings)
{
    CUcontext own;
    CUfunc_cache cache;
    unsigned flags, version;
    size_t limit;
    int least, greatest;

    OK(cuCtxCreate(&own, NULL, CU_CTX_SCHED_BLOCKING_SYNC, 0));
    OK(cuCtxGetFlags(&flags));
    EQUAL(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_BLOCKING_SYNC);
    OK(cuCtxGetApiVersion(own, &version));
    CHECK(version >= 3020);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 16 * MIB));
    OK(cuCtxGetLimit(&limit, CU_LIMIT_MALLOC_HEAP_SIZE));
    EQUAL(limit, 16 * MIB);
    OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
    OK(cuCtxGetCacheConfig(&cache));
    EQUAL(cache, CU_FUNC_CACHE_PREFER_L1);
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    CHECK(greatest < least);
    OK(cuCtxDestroy(own));
}

/* What was first used in a context that is gone must still work in another. */
CASE(context_destruction_frees_its_memory)
{
    CUcontext own = context_new(0);
    CUdeviceptr device = device_new(4 * MIB);
    void *pinned = pinned_new(4), *back = pageable_new(4 * MIB);
    unsigned type;

    OK(cuMemcpyHtoD(device, noise(1), 4 * MIB));
    OK(cuMemcpyDtoH(back, device, 4 * MIB));
    OK(cuCtxDestroy(own));
    GIVES(INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device));
    GIVES(INVALID_VALUE,
          cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)pinned));

    device = device_new(4 * MIB);
    OK(cuMemcpyHtoD(device, noise(2), 4 * MIB));
    OK(cuMemcpyDtoH(back, device, 4 * MIB));
    SAME_BYTES(back, noise(2), 4 * MIB);
    gate_open(gate_close(NULL));
}

CASE(context_refuses_anothers_objects)
{
    CUfunction empty = kernel("empty");
    CUevent event = event_new(0);
    CUcontext own = context_new(0);
    CUresult recorded;

    GIVES(INVALID_HANDLE, cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    /* vgpu does not wait for a record, so it tells of this at the next wait. */
    recorded = cuEventRecord(event, NULL);
    GIVES(INVALID_HANDLE, recorded ? recorded : cuCtxSynchronize());
    OK(cuCtxDestroy(own));
}

static void *destroy_context(void *context)
{
    OK(cuCtxDestroy(context));
    return NULL;
}

CASE(context_refusal_is_not_lost_in_a_copy)
{
    CUevent event = event_new(0);
    CUcontext own = context_new(0);
    CUdeviceptr device = device_new(MIB);
    CUresult status;

    OK(cuMemcpyHtoD(device, noise(1), MIB));
    status = cuEventRecord(event, NULL);
    if (!status)
        status = cuMemcpyHtoDAsync(device, noise(1), MIB, stream_new(0));
    GIVES(INVALID_HANDLE, status ? status : cuCtxSynchronize());
    OK(cuCtxDestroy(own));
}

CASE(context_destroyed_by_another_thread)
{
    CUdeviceptr address;

    in_thread(destroy_context, context_new(0));
    GIVES(CONTEXT_IS_DESTROYED, cuMemAlloc(&address, 4));
    OK(cuCtxSetCurrent(primary));
    check_fill(kernel("fill"));
}

static bool primary_is_active(void)
{
    unsigned flags;
    int active;

    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

CASE(context_primary_state_follows_its_flags)
{
    const unsigned choices[] = {CU_CTX_SCHED_YIELD, CU_CTX_SCHED_SPIN};
    unsigned flags;
    int active;

    spoil_process();
    for (size_t i = 0; i < 2 * LENGTH(choices); i++) {
        if (i % 2 == 0)
            OK(cuDevicePrimaryCtxSetFlags(0, choices[i / 2]));
        OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
        EQUAL(flags & CU_CTX_SCHED_MASK, choices[i / 2]);
        EQUAL(active, 1);
    }
}

CASE(context_primary_is_counted)
{
    CUcontext again;
    unsigned flags;

    spoil_process();
    OK(cuDevicePrimaryCtxRetain(&again, 0));
    CHECK(again == primary);
    OK(cuDevicePrimaryCtxRelease(0));
    check_fill(kernel("fill"));
    OK(cuDevicePrimaryCtxRelease(0));
    CHECK(!primary_is_active());
    GIVES(INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));

    OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    fixture_set_up();
    OK(cuCtxGetFlags(&flags));
    EQUAL(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_YIELD);
    check_fill(kernel("fill"));
}

CASE(context_reset_starts_afresh)
{
    void *registered = pageable_new(MIB);
    CUdeviceptr counter, old = device_new(MIB);
    CUlibrary library;
    CUkernel fill;
    unsigned type;

    spoil_process();
    OK(cuLibraryLoadData(&library, fatbin.start, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&fill, library, "fill"));
    check_fill((CUfunction)fill);
    OK(cuLibraryGetGlobal(&counter, NULL, library, "device_counter"));
    OK(cuMemsetD32(counter, 99, 1));
    OK(cuMemcpyHtoD(old, noise(1), MIB));
    OK(cuMemHostRegister(registered, MIB, 0));
    gate_open(gate_close(NULL));

    OK(cuDevicePrimaryCtxReset(0));
    CHECK(!primary_is_active());
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    GIVES(INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, old));
    fixture_set_up();
    check_fill((CUfunction)fill);
    OK(cuLibraryGetGlobal(&counter, NULL, library, "device_counter"));
    EQUAL(read_int(counter), DEVICE_COUNTER_START);
    OK(cuMemHostRegister(registered, MIB, 0));
    gate_open(gate_close(NULL));
}

CASE(context_peers)
{
    CUdeviceptr here = device_new(MIB), there;
    void *back = pageable_new(MIB);
    CUcontext other;
    CUdevice device;
    int can;

    need_second_device();
    OK(cuMemcpyHtoD(here, noise(1), MIB));
    OK(cuCtxSynchronize());
    other = context_new(1);
    OK(cuCtxGetDevice(&device));
    EQUAL(device, 1);
    check_context_works();
    there = device_new(MIB);
    OK(cuMemcpyPeer(there, other, here, primary, MIB));
    OK(cuMemcpyDtoH(back, there, MIB));
    SAME_BYTES(back, noise(1), MIB);
    OK(cuDeviceCanAccessPeer(&can, 1, 0));
    if (can) {
        OK(cuCtxEnablePeerAccess(primary, 0));
        GIVES(PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(primary, 0));
        OK(cuCtxDisablePeerAccess(primary));
    }
    OK(cuCtxDestroy(other));
}

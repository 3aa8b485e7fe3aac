/* SPDX-License-Identifier: MIT */
/* Stream-ordered allocation, and virtual memory management. */
#include "tests/gpu/driver/buffer.h"

static const CUmemAllocationProp on_gpu = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

static const CUmemAccessDesc read_write = {{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                           CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

static cuuint64_t pool_attribute(CUmemoryPool pool, CUmemPool_attribute which)
{
    cuuint64_t value;

    OK(cuMemPoolGetAttribute(pool, which, &value));
    return value;
}

static CUmemoryPool pool_new(void)
{
    CUmemoryPool pool;

    OK(cuMemPoolCreate(&pool,
                       &(CUmemPoolProps){.allocType = on_gpu.type, .location = on_gpu.location}));
    return pool;
}

CASE(pool_allocates_in_stream_order)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    int *results = pinned_new(20 * sizeof(int));

    for (int i = 0; i < 20; i++) {
        CUdeviceptr address;

        OK(cuMemAllocAsync(&address, MIB, stream));
        OK(cuMemcpyAsync(address, (CUdeviceptr)&i, sizeof i, stream));
        append_digit(stream, address, 1);
        OK(cuMemcpyAsync((CUdeviceptr)&results[i], address, sizeof i, stream));
        OK(cuMemFreeAsync(address, stream));
    }
    OK(cuStreamSynchronize(stream));
    for (int i = 0; i < 20; i++)
        EQUAL(results[i], 10 * i + 1);
}

CASE(pool_accounts_for_its_memory)
{
    CUmemoryPool pool = pool_new(), owner;
    CUmemAccess_flags access;
    CUdeviceptr address;
    int reuses[2] = {9, 9};

    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){1ull << 40}));
    EQUAL(pool_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), 1ull << 40);
    OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, reuses));
    CHECK(reuses[0] == 1 && reuses[1] == 9);
    OK(cuMemPoolSetAccess(pool, &read_write, 1));
    OK(cuMemPoolGetAccess(&access, pool, (CUmemLocation *)&on_gpu.location));
    EQUAL(access, read_write.flags);

    OK(cuMemAllocFromPoolAsync(&address, 4 * MIB, pool, NULL));
    EQUAL(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 4 * MIB);
    OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
    CHECK(owner == pool);
    OK(cuMemFreeAsync(address, NULL));
    OK(cuStreamSynchronize(NULL));
    EQUAL(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    OK(cuMemPoolTrimTo(pool, 0));
    EQUAL(pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    OK(cuMemPoolDestroy(pool));
}

CASE(pool_of_the_device)
{
    CUmemoryPool pool = pool_new(), usual, current;
    CUdeviceptr address;

    OK(cuDeviceGetDefaultMemPool(&usual, 0));
    OK(cuDeviceSetMemPool(0, pool));
    OK(cuDeviceGetMemPool(&current, 0));
    CHECK(current == pool);
    OK(cuMemAllocAsync(&address, 2 * MIB, NULL));
    EQUAL(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 2 * MIB);
    OK(cuStreamSynchronize(NULL));
    OK(cuMemFree(address));
    OK(cuMemPoolDestroy(pool));
    OK(cuDeviceGetMemPool(&current, 0));
    CHECK(current == usual);
    GIVES(INVALID_VALUE, cuMemPoolDestroy(usual));
}

static size_t granule(void)
{
    size_t size;

    OK(cuMemGetAllocationGranularity(&size, &on_gpu, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return size;
}

CASE(virtual_memory_joins_and_aliases)
{
    size_t size = granule();
    CUmemGenericAllocationHandle first, second;
    Buffer range = {.kind = DEVICE};

    OK(cuMemAddressReserve(&range.address, 3 * size, 0, 0, 0));
    OK(cuMemCreate(&first, size, &on_gpu, 0));
    OK(cuMemCreate(&second, size, &on_gpu, 0));
    OK(cuMemMap(range.address, size, 0, first, 0));
    OK(cuMemMap(range.address + size, size, 0, second, 0));
    OK(cuMemMap(range.address + 2 * size, size, 0, first, 0));
    OK(cuMemRelease(first));
    OK(cuMemRelease(second));
    OK(cuMemSetAccess(range.address, 3 * size, &read_write, 1));

    OK(cuMemcpy(range.address, (CUdeviceptr)noise(1), 2 * size));
    buffer_check(range, noise(1), 2 * size);
    buffer_check((Buffer){.kind = DEVICE, .address = range.address + 2 * size}, noise(1), size);
    LAUNCH("fill", 1, 1, NULL, &range.address, &(int){77}, &(int){1});
    EQUAL(read_int(range.address + 2 * size), 77);
    OK(cuMemUnmap(range.address, 3 * size));
    OK(cuMemAddressFree(range.address, 3 * size));
}

CASE(virtual_memory_describes_itself)
{
    size_t size = granule();
    CUmemGenericAllocationHandle handle, retained;
    CUmemAllocationProp properties;
    unsigned long long access;
    CUdeviceptr start;

    GIVES(INVALID_VALUE, cuMemCreate(&handle, size + 1, &on_gpu, 0));
    OK(cuMemCreate(&handle, size, &on_gpu, 0));
    OK(cuMemAddressReserve(&start, size, 16 * size, 0, 0));
    EQUAL(start % (16 * size), 0);
    OK(cuMemMap(start, size, 0, handle, 0));
    GIVES(INVALID_VALUE, cuMemMap(start, size, 0, handle, 0));
    OK(cuMemSetAccess(start, size, &read_write, 1));
    OK(cuMemGetAccess(&access, &on_gpu.location, start));
    EQUAL(access, read_write.flags);
    OK(cuMemRetainAllocationHandle(&retained, (void *)(start + 8)));
    EQUAL(retained, handle);
    OK(cuMemRelease(retained));
    OK(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
    CHECK(properties.type == on_gpu.type && properties.location.type == on_gpu.location.type);
    OK(cuMemUnmap(start, size));
    OK(cuMemRelease(handle));
    OK(cuMemAddressFree(start, size));
}

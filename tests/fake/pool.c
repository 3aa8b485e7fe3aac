/* SPDX-License-Identifier: MIT */
/* Stream-ordered allocation. A pool keeps no freed memory. */
#include "tests/fake/fake.h"

struct CUmemPoolHandle_st {
    Object object;
    CUdevice device;
    cuuint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    CUmemAccess_flags access[N_DEVICES];
};

static CUmemoryPool default_pools[N_DEVICES], current_pools[N_DEVICES];

static CUmemoryPool pool_new(CUdevice device)
{
    CUmemoryPool pool = object_new(KIND_POOL, sizeof *pool, NULL);

    pool->device = device;
    pool->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    for (int i = 0; i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    return pool;
}

static void account(CUmemoryPool pool, int64_t change)
{
    cuuint64_t *values = pool->attributes;
    cuuint64_t now = values[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] + change;

    values[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = values[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = now;
    values[CU_MEMPOOL_ATTR_USED_MEM_HIGH] = MAX(values[CU_MEMPOOL_ATTR_USED_MEM_HIGH], now);
    values[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = MAX(values[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], now);
}

void pool_release(Region *region)
{
    account(region->source, -(int64_t)region->size);
    region_remove(region);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER();
    DEVICE(device);
    if (!default_pools[device])
        default_pools[device] = pool_new(device);
    return ANSWER(pool, default_pools[device]);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER();
    TRY(cuDeviceGetDefaultMemPool(pool, device));
    if (object_is(current_pools[device], KIND_POOL))
        *pool = current_pools[device];
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL) && pool->device == device);
    current_pools[device] = pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    ENTER();
    VALID(properties && properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    VALID(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    DEVICE(properties->location.id);
    return ANSWER(pool, pool_new(properties->location.id));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL) && pool != default_pools[pool->device]);
    object_destroy(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, G_GNUC_UNUSED size_t keep)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL));
    return CUDA_SUCCESS;
}

static size_t attribute_size(CUmemPool_attribute attribute)
{
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(cuuint64_t);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL) && value);
    VALID(attribute > 0 && attribute < G_N_ELEMENTS(pool->attributes));
    memcpy(value, &pool->attributes[attribute], attribute_size(attribute));
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    cuuint64_t old;

    ENTER();
    TRY(cuMemPoolGetAttribute(pool, attribute, &old));
    VALID(value && attribute != CU_MEMPOOL_ATTR_USED_MEM_CURRENT &&
          attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    memcpy(&pool->attributes[attribute], value, attribute_size(attribute));
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL) && access);
    for (size_t i = 0; i < count; i++) {
        DEVICE(access[i].location.id);
        pool->access[access[i].location.id] = access[i].flags;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    ENTER();
    VALID(object_is(pool, KIND_POOL) && location);
    DEVICE(location->id);
    return ANSWER(flags, pool->access[location->id]);
}

/* What a graph allocates stays allocated, so that its address is the same at each launch. */
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream)
{
    CUgraphNodeParams node = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    Region *region;

    ENTER_STREAM(stream);
    VALID(out && object_is(pool, KIND_POOL));
    if (!size)
        return ANSWER(out, 0);
    region = region_allocate(size, MEMORY_POOLED, NULL);
    REQUIRE(region, OUT_OF_MEMORY);
    region->device = pool->device;
    region->source = pool;
    account(pool, (int64_t)size);
    node.alloc.bytesize = size;
    node.alloc.dptr = *out = region->start;
    return stream_submit(stream, &node);
}

CUresult cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream)
{
    CUmemoryPool pool;

    ENTER_STREAM(stream);
    TRY(cuDeviceGetMemPool(&pool, stream->context->device));
    return cuMemAllocFromPoolAsync(out, size, pool, stream);
}

static void free_now(void *start)
{
    Region *region;

    driver_lock();
    region = region_at((CUdeviceptr)start);
    if (region && region->memory == MEMORY_POOLED)
        pool_release(region);
    else if (region)
        region_remove(region);
    driver_unlock();
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream stream)
{
    CUgraphNodeParams node = {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {start}};

    ENTER_STREAM(stream);
    if (!start)
        return CUDA_SUCCESS;
    VALID(region_starting(start, MEMORY_POOLED) || region_starting(start, MEMORY_DEVICE));
    if (stream->capture)
        return stream_submit(stream, &node);
    return cuLaunchHostFunc(stream, free_now, as_pointer(start));
}

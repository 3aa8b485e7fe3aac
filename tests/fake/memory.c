/* SPDX-License-Identifier: MIT */
/* The map of all memory that the devices know, and the calls that allocate and free it. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake/fake.h"

#define PITCH_UNIT 512

static size_t used[N_DEVICES];

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static GTree *regions(void)
{
    static GTree *tree;

    if (!tree)
        tree = g_tree_new(compare_addresses);
    return tree;
}

bool region_is_host(const Region *region)
{
    return region->memory == MEMORY_PINNED || region->memory == MEMORY_REGISTERED;
}

Region *region_add(CUdeviceptr start, size_t size, Memory memory, CUcontext context)
{
    Region *region = g_new(Region, 1);

    *region = (Region){.start = start, .size = size, .memory = memory, .context = context};
    region->device = context ? context->device : 0;
    region->id = unique_id();
    region->shared_fd = -1;
    if (memory == MEMORY_DEVICE)
        used[region->device] += size;
    g_tree_insert(regions(), as_pointer(start), region);
    return region;
}

/* Only managed memory starts as zeros, so that nothing comes to rely on the rest. */
Region *region_allocate(size_t size, Memory memory, CUcontext context)
{
    void *start;

    if (size > DEVICE_BYTES - used[context ? context->device : 0])
        return NULL;
    start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (memory != MEMORY_MANAGED)
        memset(start, 0xa5, MIN(size, 4096));
    return region_add((CUdeviceptr)start, size, memory, context);
}

/* The last region that starts at or before an address. */
static Region *region_before(CUdeviceptr address)
{
    GTreeNode *after = g_tree_upper_bound(regions(), as_pointer(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(regions());

    return node ? g_tree_node_value(node) : NULL;
}

Region *region_at(CUdeviceptr address)
{
    Region *region = region_before(address);

    return region && address - region->start < region->size ? region : NULL;
}

Region *region_starting(CUdeviceptr start, Memory memory)
{
    Region *region = region_at(start);

    return region && region->start == start && region->memory == memory ? region : NULL;
}

bool region_overlaps(CUdeviceptr start, size_t size)
{
    const Region *region = region_before(start + size - 1);

    return region && region->start + region->size > start;
}

/* Only mapped memory continues from one region into the next. */
bool device_reaches(CUdeviceptr start, size_t size)
{
    for (;;) {
        const Region *region = region_at(start);
        size_t here;

        if (!region || (region->memory == MEMORY_MAPPED && !region->flags))
            return false;
        here = region->start + region->size - start;
        if (size <= here || region->memory != MEMORY_MAPPED)
            return size <= here;
        start += here;
        size -= here;
    }
}

void region_remove(Region *region)
{
    g_tree_remove(regions(), as_pointer(region->start));
    if (region->memory == MEMORY_DEVICE)
        used[region->device] -= region->size;
    if (region->memory != MEMORY_REGISTERED && region->memory != MEMORY_MAPPED)
        munmap(as_pointer(region->start), region->size);
    if (region->shared_fd >= 0)
        close(region->shared_fd);
    g_free(region);
}

void region_remove_all(CUcontext context)
{
    CUdeviceptr below = UINT64_MAX;

    for (Region *region; (region = region_before(below));) {
        below = region->start - 1;
        if (region->context == context)
            region_remove(region);
    }
}

static CUresult allocate(CUdeviceptr *out, size_t size, Memory memory, unsigned flags)
{
    Region *region;

    ENTER_CONTEXT();
    VALID(out && size);
    TRY(capture_check_unsafe_call());
    region = region_allocate(size, memory, context);
    REQUIRE(region, OUT_OF_MEMORY);
    region->flags = flags;
    return ANSWER(out, region->start);
}

/* Waits for the context's work first, and so looks the region up twice. */
static CUresult release(CUdeviceptr start, Memory memory)
{
    Region *region = region_starting(start, memory);

    ENTER_CONTEXT();
    VALID(region);
    TRY(capture_check_unsafe_call());
    context_drain(region->context ? region->context : context);
    region = region_starting(start, memory);
    VALID(region);
    if (memory == MEMORY_POOLED)
        pool_release(region);
    else
        region_remove(region);
    return context->fault;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    ENTER_CONTEXT();
    ANSWER_IF_ASKED(available, DEVICE_BYTES - used[context->device]);
    ANSWER_IF_ASKED(total, DEVICE_BYTES);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *out, size_t size)
{
    return allocate(out, size, MEMORY_DEVICE, 0);
}

CUresult cuMemAllocPitch(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                         unsigned element_size)
{
    VALID(element_size == 4 || element_size == 8 || element_size == 16);
    TRY(ANSWER(pitch, (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT));
    return cuMemAlloc(out, *pitch * height);
}

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags)
{
    VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(out, size, MEMORY_MANAGED, flags);
}

CUresult cuMemFree(CUdeviceptr start)
{
    ENTER_CONTEXT();
    if (!start)
        return CUDA_SUCCESS;
    if (region_starting(start, MEMORY_POOLED))
        return release(start, MEMORY_POOLED);
    return release(start, region_starting(start, MEMORY_MANAGED) ? MEMORY_MANAGED : MEMORY_DEVICE);
}

CUresult cuMemHostAlloc(void **out, size_t size, unsigned flags)
{
    CUdeviceptr start = 0;

    VALID(out && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    if (size)
        TRY(allocate(&start, size, MEMORY_PINNED, flags | CU_MEMHOSTALLOC_DEVICEMAP));
    return ANSWER(out, as_pointer(start));
}

CUresult cuMemAllocHost(void **out, size_t size)
{
    return cuMemHostAlloc(out, size, 0);
}

CUresult cuMemFreeHost(void *start)
{
    ENTER_CONTEXT();
    return start ? release((CUdeviceptr)start, MEMORY_PINNED) : CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags)
{
    CUdeviceptr start = (CUdeviceptr)pointer;
    size_t in_page = start % getpagesize();

    ENTER_CONTEXT();
    VALID(start && size && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    TRY(capture_check_unsafe_call());
    REQUIRE(!region_overlaps(start, size), HOST_MEMORY_ALREADY_REGISTERED);
    VALID(msync(as_pointer(start - in_page), size + in_page, MS_ASYNC) == 0);
    region_add(start, size, MEMORY_REGISTERED, context)->flags =
        flags | CU_MEMHOSTREGISTER_DEVICEMAP;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start)
{
    ENTER_CONTEXT();
    REQUIRE(region_at((CUdeviceptr)start), HOST_MEMORY_NOT_REGISTERED);
    return release((CUdeviceptr)start, MEMORY_REGISTERED);
}

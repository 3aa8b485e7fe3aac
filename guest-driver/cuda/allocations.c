/* SPDX-License-Identifier: MIT */
#include <search.h>

#include "guest-driver/cuda/driver.h"

typedef struct Entry {
    VgpuAllocation allocation;
    struct Entry *next; /* while a context's entries are gathered */
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

/* Ranges that overlap are equal. An entry starts with its range. */
static int compare(const void *a, const void *b)
{
    const VgpuRange *left = a, *right = b;

    if (left->start < right->start)
        return right->start - left->start >= left->size ? -1 : 0;
    return left->start - right->start >= right->size;
}

static Entry *find(VgpuRange range)
{
    Entry **found = tfind(&range, &tree, compare);

    return found ? *found : NULL;
}

static void drop(Entry *entry)
{
    tdelete(entry, &tree, compare);
    free(entry);
}

/* False if host memory is in the way. */
static bool clear(VgpuRange range)
{
    for (Entry *entry; (entry = find(range)); drop(entry))
        if (entry->allocation.kind != VGPU_MEMORY_DEVICE)
            return false;
    return true;
}

CUresult vgpu_allocation_add(const VgpuAllocation *allocation)
{
    LOCKED(&lock);

    if (!clear(allocation->range))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;

    Entry *entry = malloc(sizeof *entry);
    if (entry) {
        entry->allocation = *allocation;
        if (tsearch(entry, &tree, compare))
            return CUDA_SUCCESS;
    }
    free(entry);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

/* A thread that the child does not have may hold the lock, and none of this is the child's. */
static bool is_forked(void)
{
    return vgpu_link_state == VGPU_LINK_FORKED;
}

VgpuAllocation vgpu_allocation_at(uint64_t address)
{
    if (is_forked())
        return (VgpuAllocation){.kind = VGPU_MEMORY_PAGEABLE};

    LOCKED(&lock);
    const Entry *entry = find((VgpuRange){address, 1});

    if (entry)
        return entry->allocation;

    bool is_workers = vgpu_is_device_range(address, 1) ||
                      (!vgpu_require_link() && vgpu_range_holds(vgpu_session->blobs, address, 1));
    return (VgpuAllocation){.kind = is_workers ? VGPU_MEMORY_DEVICE : VGPU_MEMORY_PAGEABLE};
}

bool vgpu_allocation_take(uint64_t address, VgpuMemoryKind kind, VgpuAllocation *taken)
{
    if (is_forked())
        return false;

    LOCKED(&lock);
    Entry *entry = find((VgpuRange){address, 1});

    if (!entry || entry->allocation.range.start != address || entry->allocation.kind != kind)
        return false;
    if (taken)
        *taken = entry->allocation;
    drop(entry);
    return true;
}

void vgpu_allocations_unmap(VgpuRange range)
{
    if (is_forked())
        return;

    LOCKED(&lock);
    clear(range);
}

typedef struct Gathering {
    CUcontext context;
    Entry *entries;
} Gathering;

static void gather(const void *node, VISIT visit, void *data)
{
    Entry *entry = *(Entry *const *)node;
    Gathering *gathering = data;

    if ((visit == postorder || visit == leaf) && entry->allocation.context == gathering->context) {
        entry->next = gathering->entries;
        gathering->entries = entry;
    }
}

void vgpu_allocations_forget(CUcontext context, void (*release)(const VgpuAllocation *))
{
    Gathering gathering = {context, NULL};

    pthread_mutex_lock(&lock);
    twalk_r(tree, gather, &gathering);
    for (Entry *entry = gathering.entries; entry; entry = entry->next)
        tdelete(entry, &tree, compare);
    pthread_mutex_unlock(&lock);

    for (Entry *entry = gathering.entries, *next; entry; entry = next) {
        next = entry->next;
        release(&entry->allocation);
        free(entry);
    }
}

bool vgpu_host_sees(CUdeviceptr address)
{
    return !vgpu_is_device_range(address, 1) ||
           (vgpu_n_variables && vgpu_variables_hold(address, 1));
}

bool vgpu_can_fill(CUdeviceptr address, size_t count, size_t element_size)
{
    VgpuAllocation allocation = vgpu_allocation_at(address);

    return allocation.kind == VGPU_MEMORY_DEVICE && address % element_size == 0 &&
           count <= SIZE_MAX / element_size &&
           vgpu_range_holds(allocation.range, address, count * element_size);
}

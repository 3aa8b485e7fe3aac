/* SPDX-License-Identifier: MIT */
/* Virtual memory management. A physical allocation is a memfd. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake/fake.h"

#define GRANULE ((size_t)2 << 20)
#define RESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

typedef struct Physical {
    Object object;
    CUmemAllocationProp properties;
    size_t size;
    int fd;
    unsigned references; /* handles and mappings */
} Physical;

typedef struct Reservation {
    CUdeviceptr start;
    size_t size;
} Reservation;

static GSList *reservations;

static Reservation *reservation_holding(CUdeviceptr start, size_t size)
{
    for (GSList *link = reservations; link; link = link->next) {
        Reservation *each = link->data;

        if (start >= each->start && size <= each->size && start - each->start <= each->size - size)
            return each;
    }
    return NULL;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    VALID(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    VALID(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    DEVICE(properties->location.id);
    return CUDA_SUCCESS;
}

/* Whether whole mappings cover a range exactly. */
static bool is_mapped(CUdeviceptr start, size_t size)
{
    CUdeviceptr at = start;

    while (at < start + size && region_starting(at, MEMORY_MAPPED))
        at += region_at(at)->size;
    return size && at == start + size;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER();
    TRY(check_properties(properties));
    VALID(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return ANSWER(granularity, GRANULE);
}

CUresult cuMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    char *room;
    size_t before;

    ENTER();
    VALID(out && size && size % GRANULE == 0 && hint % GRANULE == 0 && flags == 0);
    VALID((alignment & (alignment - 1)) == 0);
    alignment = MAX(alignment, GRANULE);
    room = mmap(as_pointer(hint), size + alignment, PROT_NONE, RESERVED, -1, 0);
    REQUIRE(room != MAP_FAILED, OUT_OF_MEMORY);
    before = -(uintptr_t)room % alignment;
    munmap(room, before);
    munmap(room + before + size, alignment - before);
    *out = (CUdeviceptr)(room + before);
    reservations =
        g_slist_prepend(reservations, g_memdup2(&(Reservation){*out, size}, sizeof(Reservation)));
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t size)
{
    Reservation *reservation;

    ENTER();
    reservation = reservation_holding(start, size);
    VALID(reservation && reservation->size == size && !region_overlaps(start, size));
    reservations = g_slist_remove(reservations, reservation);
    g_free(reservation);
    munmap(as_pointer(start), size);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *out, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    Physical *physical;

    ENTER();
    TRY(check_properties(properties));
    VALID(out && size && size % GRANULE == 0 && flags == 0);
    REQUIRE(size <= DEVICE_BYTES, OUT_OF_MEMORY);
    physical = object_new(KIND_PHYSICAL, sizeof *physical, NULL);
    physical->properties = *properties;
    physical->size = size;
    physical->references = 1;
    physical->fd = memfd_create("physical", MFD_CLOEXEC);
    REQUIRE(ftruncate(physical->fd, (off_t)size) == 0, OUT_OF_MEMORY);
    return ANSWER(out, (uintptr_t)physical);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    Physical *physical = as_pointer(handle);

    ENTER();
    VALID(object_is(physical, KIND_PHYSICAL));
    if (--physical->references == 0) {
        close(physical->fd);
        object_destroy(physical);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    Physical *physical = as_pointer(handle);
    Region *region;

    ENTER();
    VALID(object_is(physical, KIND_PHYSICAL) && flags == 0 && start % GRANULE == 0);
    REQUIRE(offset == 0 && size == physical->size, NOT_SUPPORTED);
    VALID(reservation_holding(start, size) && !region_overlaps(start, size));
    REQUIRE(mmap(as_pointer(start), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 physical->fd, 0) != MAP_FAILED,
            OUT_OF_MEMORY);
    region = region_add(start, size, MEMORY_MAPPED, NULL);
    region->device = physical->properties.location.id;
    region->source = physical;
    physical->references++;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t size)
{
    ENTER();
    VALID(is_mapped(start, size));
    for (CUdeviceptr at = start; at < start + size;) {
        Region *region = region_at(at);

        at += region->size;
        TRY(cuMemRelease((uintptr_t)region->source));
        region_remove(region);
    }
    REQUIRE(mmap(as_pointer(start), size, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) != MAP_FAILED,
            OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

/* All devices get the access that the last entry gives. */
CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc *access, size_t count)
{
    ENTER();
    VALID(access && count && is_mapped(start, size));
    for (size_t i = 0; i < count; i++)
        DEVICE(access[i].location.id);
    for (CUdeviceptr at = start; at < start + size; at += region_at(at)->size)
        region_at(at)->flags = access[count - 1].flags;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    ENTER();
    VALID(location && region_at(address) && region_at(address)->memory == MEMORY_MAPPED);
    return ANSWER(flags, region_at(address)->flags);
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *out, void *address)
{
    const Region *region;

    ENTER();
    region = region_at((CUdeviceptr)address);
    VALID(out && region && region->memory == MEMORY_MAPPED);
    ((Physical *)region->source)->references++;
    return ANSWER(out, (uintptr_t)region->source);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    const Physical *physical = as_pointer(handle);

    ENTER();
    VALID(object_is(physical, KIND_PHYSICAL));
    return ANSWER(properties, physical->properties);
}

/* SPDX-License-Identifier: MIT */
/*
 * Hints about managed memory. It stays on the host whatever they say, so they are checked and
 * remembered, page by page, for the calls that read them back.
 */
#include "guest-driver/cuda/host-memory.h"

#define PAGE 4096
#define HOST_BIT 31

/* A place is a location's type in the upper byte, and its id in the lower. */
struct VgpuAdvice {
    bool read_mostly;
    uint16_t preferred;
    uint16_t prefetched;
    uint32_t accessed_by; /* a bit for each device, and HOST_BIT */
};

typedef struct Pages {
    VgpuAdvice *first;
    size_t count;
} Pages;

VgpuAdvice *vgpu_advice_new(size_t allocation_size)
{
    return calloc((allocation_size + PAGE - 1) / PAGE, sizeof(VgpuAdvice));
}

/* A __managed__ variable is managed memory too, but has no pages here. */
static CUresult find_pages(CUdeviceptr address, size_t size, Pages *pages)
{
    VgpuAllocation allocation = vgpu_allocation_at(address);
    size_t offset = address - allocation.range.start;

    TRY(vgpu_require_link());
    *pages = (Pages){0};
    if (size && vgpu_variables_hold(address, size))
        return CUDA_SUCCESS;
    if (!size || !allocation.advice || !vgpu_range_holds(allocation.range, address, size))
        return CUDA_ERROR_INVALID_VALUE;
    pages->first = &allocation.advice[offset / PAGE];
    pages->count = (offset + size - 1) / PAGE - offset / PAGE + 1;
    return CUDA_SUCCESS;
}

static CUresult encode(CUmemLocation location, uint16_t *place)
{
    CUdevice device;

    switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE:
        if (location.id >= HOST_BIT || remote_cuDeviceGet(&device, location.id))
            return CUDA_ERROR_INVALID_DEVICE;
        break;
    case CU_MEM_LOCATION_TYPE_HOST:
        location.id = 0;
        break;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: {
        unsigned node = 0;

        getcpu(NULL, &node);
        location = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, (int)node};
        break;
    }
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (location.id < 0 || location.id > UINT8_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *place = (uint16_t)(location.type << 8 | (unsigned)location.id);
    return CUDA_SUCCESS;
}

static CUmemLocation location_of(CUdevice device)
{
    return (CUmemLocation){
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static int device_of(uint16_t place)
{
    if (!place)
        return CU_DEVICE_INVALID;
    return place >> 8 == CU_MEM_LOCATION_TYPE_DEVICE ? place & 0xff : CU_DEVICE_CPU;
}

static void advise(VgpuAdvice *page, CUmem_advise advice, uint16_t place)
{
    uint32_t accessor = 1u << (device_of(place) < 0 ? HOST_BIT : device_of(place));

    if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        page->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
    else if (advice <= CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
        page->preferred = place;
    else if (advice == CU_MEM_ADVISE_SET_ACCESSED_BY)
        page->accessed_by |= accessor;
    else
        page->accessed_by &= ~accessor;
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                        CUmemLocation location)
{
    uint16_t place = 0;
    Pages pages;

    TRY(find_pages(devPtr, count, &pages));
    if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        return CUDA_ERROR_INVALID_VALUE;
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
        TRY(encode(location, &place));
    for (size_t i = 0; i < pages.count; i++)
        advise(&pages.first[i], advice, place);
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUdevice device)
{
    return cuMemAdvise_v2(devPtr, count, advice, location_of(device));
}

static CUresult check_stream(CUstream stream)
{
    TRY(vgpu_require_context());
    return stream <= CU_STREAM_PER_THREAD ||
                   vgpu_handle_alive(VGPU_KIND_CUstream, (uintptr_t)stream)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                               unsigned int flags, CUstream hStream)
{
    uint16_t place;
    Pages pages;

    TRY(check_stream(hStream));
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(find_pages(devPtr, count, &pages));
    TRY(encode(location, &place));
    for (size_t i = 0; i < pages.count; i++)
        pages.first[i].prefetched = place;
    return CUDA_SUCCESS;
}

CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUdevice dstDevice, CUstream hStream)
{
    return cuMemPrefetchAsync_v2(devPtr, count, location_of(dstDevice), 0, hStream);
}

CUresult cuMemPrefetchBatchAsync(CUdeviceptr *dptrs, size_t *sizes, size_t count,
                                 CUmemLocation *prefetchLocs, size_t *prefetchLocIdxs,
                                 size_t numPrefetchLocs, unsigned long long flags, CUstream hStream)
{
    if (!dptrs || !sizes || !prefetchLocs || !prefetchLocIdxs || !numPrefetchLocs ||
        numPrefetchLocs > count || prefetchLocIdxs[0] || flags)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0, place = 0; i < count; i++) {
        place += place + 1 < numPrefetchLocs && prefetchLocIdxs[place + 1] == i;
        TRY(cuMemPrefetchAsync_v2(dptrs[i], sizes[i], prefetchLocs[place], 0, hStream));
    }
    return CUDA_SUCCESS;
}

/* Memory on the host is always open to every stream and to the CPU. */
CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length,
                                unsigned int flags)
{
    Pages pages;

    TRY(check_stream(hStream));
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST &&
        flags != CU_MEM_ATTACH_SINGLE)
        return CUDA_ERROR_INVALID_VALUE;
    return find_pages(dptr, length ? length : 1, &pages);
}

/* What holds for all of the pages. */
static VgpuAdvice common_advice(Pages pages)
{
    VgpuAdvice common = pages.count ? pages.first[0] : (VgpuAdvice){0};

    for (size_t i = 1; i < pages.count; i++) {
        const VgpuAdvice *page = &pages.first[i];

        common.read_mostly &= page->read_mostly;
        common.accessed_by &= page->accessed_by;
        common.preferred = page->preferred == common.preferred ? common.preferred : 0;
        common.prefetched = page->prefetched == common.prefetched ? common.prefetched : 0;
    }
    return common;
}

static void list_accessors(uint32_t accessors, int *devices, size_t capacity)
{
    for (size_t i = 0; i < capacity; i++, accessors &= accessors - 1) {
        int bit = accessors ? __builtin_ctz(accessors) : CU_DEVICE_INVALID;

        devices[i] = bit == HOST_BIT ? CU_DEVICE_CPU : bit;
    }
}

CUresult cuMemRangeGetAttribute(void *data, size_t dataSize, CUmem_range_attribute attribute,
                                CUdeviceptr devPtr, size_t count)
{
    Pages pages;

    TRY(find_pages(devPtr, count, &pages));

    VgpuAdvice common = common_advice(pages);
    const int values[] = {
        [CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY] = common.read_mostly,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION] = device_of(common.preferred),
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE] = common.preferred >> 8,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID] = common.preferred & 0xff,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = device_of(common.prefetched),
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE] = common.prefetched >> 8,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID] = common.prefetched & 0xff,
    };
    if (!data || !dataSize || dataSize % sizeof(int))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY)
        list_accessors(common.accessed_by, data, dataSize / sizeof(int));
    else if (dataSize == sizeof(int) && attribute && attribute < sizeof values / sizeof *values)
        *(int *)data = values[attribute];
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttributes(void **data, size_t *dataSizes, CUmem_range_attribute *attributes,
                                 size_t numAttributes, CUdeviceptr devPtr, size_t count)
{
    if (!data || !dataSizes || !attributes || !numAttributes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < numAttributes; i++)
        TRY(cuMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count));
    return CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* Questions about an address, and hints for managed memory. */
#include "tests/fake/fake.h"

#define ANSWER_AS(type, value) ANSWER((type *)data, (type)(value))

static CUresult describe(void *data, CUpointer_attribute attribute, const Region *region,
                         CUdeviceptr address)
{
    bool managed = region->memory == MEMORY_MANAGED;
    CUmemorytype type = region_is_host(region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;

    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER_AS(CUcontext, region->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER_AS(unsigned, region->size ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return ANSWER_AS(CUdeviceptr, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER_AS(CUdeviceptr, managed || region_is_host(region) ? address : 0);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return ANSWER_AS(unsigned, region->sync_memops);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return ANSWER_AS(unsigned long long, region->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER_AS(unsigned, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER_AS(int, region->device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return ANSWER_AS(unsigned, region->size && region->memory == MEMORY_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return ANSWER_AS(CUdeviceptr, region->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return ANSWER_AS(size_t, region->size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return ANSWER_AS(unsigned, region->size != 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return ANSWER_AS(CUmemoryPool, region->memory == MEMORY_POOLED ? region->source : NULL);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER();
    VALID(region_at(address));
    TRY(describe(data, attribute, region_at(address), address));
    VALID(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || *(void **)data);
    return CUDA_SUCCESS;
}

/* Unlike the single form, this has default answers for an unknown address. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address)
{
    static const Region unknown = {.device = CU_DEVICE_INVALID};
    const Region *region;

    ENTER();
    VALID(count && attributes && data);
    region = region_at(address);
    for (unsigned i = 0; i < count; i++)
        TRY(describe(data[i], attributes[i], region ? region : &unknown, region ? address : 0));
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER();
    VALID(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && region_at(address));
    region_at(address)->sync_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    ENTER_CONTEXT();
    REQUIRE(region_at(address), NOT_FOUND);
    ANSWER_IF_ASKED(start, region_at(address)->start);
    ANSWER_IF_ASKED(size, region_at(address)->size);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    const Region *region;

    ENTER_CONTEXT();
    region = region_at((CUdeviceptr)pointer);
    VALID(region && region_is_host(region));
    return ANSWER(flags, region->flags);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *out, void *pointer, unsigned flags)
{
    VALID(flags == 0);
    TRY(cuMemHostGetFlags(&flags, pointer));
    return ANSWER(out, (CUdeviceptr)pointer);
}

/* Managed memory never moves here, so a hint only has to be well formed. */
static CUresult check_hint(CUdeviceptr start, size_t size, CUmemLocation location)
{
    VALID(device_reaches(start, size) && region_at(start)->memory == MEMORY_MANAGED);
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        DEVICE(location.id);
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr start, size_t size, CUmem_advise advice, CUmemLocation location)
{
    ENTER_CONTEXT();
    VALID(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    TRY(check_hint(start, size, location));
    if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        region_at(start)->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
    return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
                                CUdeviceptr start, size_t size)
{
    ENTER_CONTEXT();
    TRY(check_hint(start, size, (CUmemLocation){0}));
    REQUIRE(attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, NOT_SUPPORTED);
    VALID(data_size == sizeof(int));
    return ANSWER_AS(int, region_at(start)->read_mostly);
}

CUresult cuMemPrefetchAsync(CUdeviceptr start, size_t size, CUmemLocation location, unsigned flags,
                            CUstream stream)
{
    ENTER_STREAM(stream);
    VALID(flags == 0);
    return check_hint(start, size, location);
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr start, size_t size, unsigned flags)
{
    ENTER_STREAM(stream);
    VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
          flags == CU_MEM_ATTACH_SINGLE);
    return check_hint(start, size, (CUmemLocation){0});
}

/* SPDX-License-Identifier: MIT */
/* A pointer's attributes: the driver's answers, corrected for what only the guest knows. */
#include "guest-driver/cuda/host-memory.h"

#define MAX_ATTRIBUTES 64
/* Stands for pageable memory, since the guest's own address may be anything to the worker. */
#define NOWHERE 0x1000

static uint64_t address_for_worker(const VgpuAllocation *allocation, uint64_t address)
{
    if (allocation->kind == VGPU_MEMORY_REGISTERED)
        return vgpu_registered_shadow(allocation, address);
    return allocation->kind == VGPU_MEMORY_PAGEABLE && address ? NOWHERE : address;
}

static size_t width_of(CUpointer_attribute attribute, uint64_t value)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return sizeof(int);
    default:
        break;
    }
    /* No such value has all of its upper bytes set, and "a boolean" has no documented size. */
    if (value == UINT64_MAX)
        return 0;
    if (value >> 8 == UINT64_MAX >> 8)
        return 1;
    return value >> 32 == UINT32_MAX ? sizeof(int) : sizeof value;
}

static uint64_t correct(const VgpuAllocation *allocation, uint64_t address,
                        CUpointer_attribute attribute, uint64_t value)
{
    bool managed = allocation->kind == VGPU_MEMORY_MANAGED;

    if (allocation->kind == VGPU_MEMORY_DEVICE)
        return value;
    if (allocation->kind == VGPU_MEMORY_PAGEABLE &&
        attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        return 0;
    if (allocation->kind == VGPU_MEMORY_PAGEABLE)
        return value == NOWHERE ? address : value;

    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return managed ? CU_MEMORYTYPE_DEVICE : value;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return managed;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return address;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        if (!allocation->registration)
            return address;
        return vgpu_registered_share(allocation) ? 0 : vgpu_registered_alias(allocation, address);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return allocation->range.start;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return allocation->range.size;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        /* The allocations of one slab are one buffer to the driver. */
        return value << 32 | (uint32_t)allocation->range.start;
    default:
        return value;
    }
}

static CUresult query(uint32_t count, const CUpointer_attribute *attributes, void **data,
                      CUdeviceptr address, bool strict)
{
    VgpuAllocation allocation = vgpu_allocation_at(address);
    uint64_t values[MAX_ATTRIBUTES];

    TRY(vgpu_require_link());
    if (!attributes || !data || !count || count > MAX_ATTRIBUTES ||
        (strict && allocation.kind == VGPU_MEMORY_PAGEABLE))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(remote_vgpuPointerAttributes(address_for_worker(&allocation, address), attributes, values,
                                     count, strict));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t value = correct(&allocation, address, attributes[i], values[i]);

        if (!data[i] || (strict && !value && attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER))
            return CUDA_ERROR_INVALID_VALUE;
        memcpy(data[i], &value, width_of(attributes[i], values[i]));
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    VgpuAllocation allocation = vgpu_allocation_at(ptr);

    /* Triton asks this about every argument of every launch. */
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && data && vgpu_policy_may_post() &&
        allocation.kind == VGPU_MEMORY_DEVICE && allocation.context == vgpu_current->handle) {
        *(CUdeviceptr *)data = ptr;
        return CUDA_SUCCESS;
    }
    return query(1, &attribute, &data, ptr, true);
}

CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    return query(numAttributes, attributes, data, ptr, false);
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    VgpuAllocation allocation = vgpu_allocation_at(ptr);

    return remote_cuPointerSetAttribute(value, attribute, address_for_worker(&allocation, ptr));
}

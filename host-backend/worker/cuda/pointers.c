/* SPDX-License-Identifier: MIT */
/* Pinning blobs, what the driver knows about an address, and the contents of __managed__ variables.
 */
#include "host-backend/worker/cuda/backend.h"

CUresult host_cuMemHostRegister_v2(void *p, size_t bytesize, unsigned int Flags)
{
    if (p)
        vgpu_blob_use_huge_pages(p, bytesize);
    return DRIVER(cuMemHostRegister_v2, p, bytesize, Flags);
}

CUresult host_vgpuPointerAttributes(CUdeviceptr pointer, const CUpointer_attribute *attributes,
                                    uint64_t *values, uint32_t count, uint32_t strict)
{
    void **places = vgpu_scratch(count, sizeof *places);

    if (!places || !attributes || !values || (strict && count != 1))
        return CUDA_ERROR_INVALID_VALUE;
    for (uint32_t i = 0; i < count; i++) {
        /* These may be wider than a value. */
        if (attributes[i] == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
            return CUDA_ERROR_NOT_SUPPORTED;
        if (attributes[i] > CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
            return CUDA_ERROR_INVALID_VALUE;
        values[i] = UINT64_MAX;
        places[i] = &values[i];
    }

    CUresult status = strict ? DRIVER(cuPointerGetAttribute, values, attributes[0], pointer)
                             : DRIVER(cuPointerGetAttributes, count,
                                      (CUpointer_attribute *)attributes, places, pointer);
    for (uint32_t i = 0; !status && i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT && values[i] != UINT64_MAX)
            values[i] = vgpu_handle_name(VGPU_KIND_CUcontext, values[i], 0);
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE && values[i] != UINT64_MAX)
            values[i] = vgpu_handle_name(VGPU_KIND_CUmemoryPool, values[i], 0);
    }
    return status;
}

static bool is_managed(CUdeviceptr address, size_t size)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    uint64_t managed = 0;
    VgpuRange range = {0};
    void *places[] = {&managed, &range.start, &range.size};

    return DRIVER(cuPointerGetAttributes, 3, attributes, places, address) == CUDA_SUCCESS &&
           managed && vgpu_range_holds(range, address, size);
}

CUresult host_vgpuReadManaged(CUdeviceptr address, void *data, size_t size)
{
    if (!is_managed(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    return vgpu_return_bytes(data, size, NULL, vgpu_pointer(address), size);
}

CUresult host_vgpuMergeManaged(CUdeviceptr address, const void *before, const void *after,
                               size_t size)
{
    const uint8_t *old = before, *new = after;
    volatile uint8_t *variable = vgpu_pointer(address);

    if (!before || !after || !is_managed(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < size; i++)
        if (new[i] != old[i])
            variable[i] = new[i];
    return CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
#include "guest-driver/cudnn/pack.h"

#include <stdlib.h>
#include <string.h>

#include "guest-driver/cuda/library.h"

/* Neither a wire handle nor a block from malloc() has this bit. */
#define PACK_TAG 1u
#define PAGE_BYTES 4096u
#define USUAL_OPERANDS 32
/* No engine asks for more. */
#define WIDEST_ALIGNMENT 256u
#define FNV_PRIME UINT64_C(0x100000001b3)

typedef struct Array {
    void *elements;
    int64_t count;
} Array;

struct VgpuPack {
    Array uids;
    Array pointers;
    void *workspace;
    bool finalized;
};

VgpuPack *vgpu_pack_of(cudnnBackendDescriptor_t descriptor)
{
    return (uintptr_t)descriptor & PACK_TAG ? (VgpuPack *)((char *)descriptor - PACK_TAG) : NULL;
}

cudnnStatus_t vgpu_pack_create(cudnnBackendDescriptor_t *descriptor)
{
    VgpuPack *pack = calloc(1, sizeof *pack);

    if (!pack)
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    *descriptor = (char *)pack + PACK_TAG;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t vgpu_pack_clear(VgpuPack *pack)
{
    free(pack->uids.elements);
    free(pack->pointers.elements);
    *pack = (VgpuPack){0};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t vgpu_pack_destroy(VgpuPack *pack)
{
    vgpu_pack_clear(pack);
    free(pack);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t vgpu_pack_finalize(VgpuPack *pack)
{
    if (pack->finalized || pack->uids.count != pack->pointers.count)
        return CUDNN_STATUS_BAD_PARAM;
    pack->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t replace(Array *array, const void *elements, int64_t count, size_t element_size)
{
    void *copy = reallocarray(array->elements, (size_t)count, element_size);

    if (!copy)
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    *array = (Array){memcpy(copy, elements, (size_t)count * element_size), count};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t vgpu_pack_set(VgpuPack *pack, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, int64_t count, const void *elements)
{
    static atomic_bool said;

    if (pack->finalized || !count || !elements)
        return CUDNN_STATUS_BAD_PARAM;

    switch (name) {
    case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
        if (type != CUDNN_TYPE_INT64)
            return CUDNN_STATUS_NOT_SUPPORTED;
        return replace(&pack->uids, elements, count, sizeof(int64_t));
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
        if (type != CUDNN_TYPE_VOID_PTR)
            return CUDNN_STATUS_NOT_SUPPORTED;
        return replace(&pack->pointers, elements, count, sizeof(void *));
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
        if (type != CUDNN_TYPE_VOID_PTR || count != 1)
            return CUDNN_STATUS_BAD_PARAM;
        pack->workspace = *(void *const *)elements;
        return CUDNN_STATUS_SUCCESS;
    default:
        if (name < CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS || name >= CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID)
            return CUDNN_STATUS_BAD_PARAM;
        /* The overriding shapes are objects of the program's C++ library. */
        vgpu_library_refuse(&said, "overriding shapes or intermediates in a cuDNN variant pack");
        return CUDNN_STATUS_NOT_SUPPORTED;
    }
}

/* cuDNN too gives back only the workspace. */
cudnnStatus_t vgpu_pack_get(const VgpuPack *pack, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, int64_t wanted, int64_t *found,
                            void *elements)
{
    if (!pack->finalized)
        return CUDNN_STATUS_NOT_INITIALIZED;
    if (name != CUDNN_ATTR_VARIANT_PACK_WORKSPACE || type != CUDNN_TYPE_VOID_PTR)
        return CUDNN_STATUS_NOT_SUPPORTED;
    *found = 1;
    if (wanted && elements)
        *(void **)elements = pack->workspace;
    return CUDNN_STATUS_SUCCESS;
}

/*
 * A plan that was loaded from JSON does not say which tensors are passed by value, or their types.
 * But only such a scalar can lie in the program's own memory, and it ends within eight bytes and
 * within its page.
 */
static VgpuCudnnOperand operand_at(int64_t uid, const void *pointer)
{
    VgpuCudnnOperand operand = {uid, (uintptr_t)pointer, vgpu_library_is_private(pointer)};

    if (operand.by_value) {
        size_t left = PAGE_BYTES - operand.data % PAGE_BYTES;

        /* Not memcpy(), which a sanitizer in the program would check. */
        operand.data = 0;
        for (size_t i = 0; i < sizeof operand.data && i < left; i++)
            operand.data |= (uint64_t)((const uint8_t *)pointer)[i] << 8 * i;
    }
    return operand;
}

typedef struct Operands {
    VgpuCudnnOperand *all;
    int64_t count;
    void *workspace;
    uint64_t layout;
    bool in_pinned_memory; /* a scalar there must be read before the call returns */
    VgpuCudnnOperand near[USUAL_OPERANDS];
} Operands;

static uint64_t mix_layout(uint64_t layout, const VgpuCudnnOperand *operand)
{
    uint64_t address = operand->data | WIDEST_ALIGNMENT;
    uint64_t place = operand->data ? address & -address : 0;

    layout = (layout ^ (uint64_t)operand->uid) * FNV_PRIME;
    return (layout ^ (operand->by_value ? UINT64_MAX : place)) * FNV_PRIME;
}

static cudnnStatus_t gather(Operands *operands, cudnnBackendDescriptor_t descriptor)
{
    const VgpuPack *pack = vgpu_pack_of(descriptor);

    operands->all = operands->near;
    if (!pack)
        return descriptor ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
    if (!pack->finalized)
        return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
    /* Without a connection, device memory would pass for the program's own. */
    if (vgpu_library_enter())
        return CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER;
    if (pack->uids.count > USUAL_OPERANDS)
        operands->all = calloc((size_t)pack->uids.count, sizeof *operands->all);
    if (!operands->all)
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;

    const int64_t *uids = pack->uids.elements;
    void *const *pointers = pack->pointers.elements;

    operands->count = pack->uids.count;
    operands->workspace = pack->workspace;
    operands->layout = 0;
    operands->in_pinned_memory = false;
    for (int64_t i = 0; i < operands->count; i++) {
        operands->all[i] = operand_at(uids[i], pointers[i]);
        operands->layout = mix_layout(operands->layout, &operands->all[i]);
        operands->in_pinned_memory |= vgpu_library_is_shared(pointers[i]);
    }
    return CUDNN_STATUS_SUCCESS;
}

static void release(Operands *operands)
{
    if (operands->all != operands->near)
        free(operands->all);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    Operands operands;
    cudnnStatus_t status = gather(&operands, variantPack);

    if (!status)
        status = (operands.in_pinned_memory ? remote_vgpuCudnnExecute : post_vgpuCudnnExecute)(
            handle, executionPlan, operands.count, operands.all, operands.workspace,
            operands.layout);
    release(&operands);
    return status;
}

static cudnnStatus_t put_in_graph(__typeof__(remote_vgpuCudnnPopulateGraph) *put,
                                  cudnnHandle_t handle, VgpuCudnnObject plan,
                                  cudnnBackendDescriptor_t pack, cudaGraph_t graph)
{
    Operands operands;
    cudnnStatus_t status = gather(&operands, pack);

    if (!status)
        status = put(handle, plan, operands.count, operands.all, operands.workspace, graph);
    release(&operands);
    return status;
}

cudnnStatus_t cudnnBackendPopulateCudaGraph(cudnnHandle_t handle,
                                            cudnnBackendDescriptor_t executionPlan,
                                            cudnnBackendDescriptor_t variantPack, cudaGraph_t graph)
{
    return put_in_graph(remote_vgpuCudnnPopulateGraph, handle, executionPlan, variantPack, graph);
}

cudnnStatus_t cudnnBackendUpdateCudaGraph(cudnnHandle_t handle,
                                          cudnnBackendDescriptor_t executionPlan,
                                          cudnnBackendDescriptor_t variantPack, cudaGraph_t graph)
{
    return put_in_graph(remote_vgpuCudnnUpdateGraph, handle, executionPlan, variantPack, graph);
}

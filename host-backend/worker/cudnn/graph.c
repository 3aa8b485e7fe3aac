/* SPDX-License-Identifier: MIT */
/* cuDNN's graph API. No attribute that holds pointers comes from the guest as plain bytes. */
#include "host-backend/worker/cudnn/host.h"
#include "protocol/address.h"

/* Should a later cuDNN have an attribute type that is no enumeration, it stays in its buffer. */
#define ELEMENT_ROOM sizeof(cudnnFraction_t)

cudnnStatus_t host_vgpuCudnnCreateObject(cudnnBackendDescriptorType_t type, VgpuCudnnObject *object)
{
    if (!object)
        return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
    return CUDNN(cudnnBackendCreateDescriptor, type, (cudnnBackendDescriptor_t *)object);
}

cudnnStatus_t host_vgpuCudnnDestroyObject(VgpuCudnnObject object)
{
    return CUDNN(cudnnBackendDestroyDescriptor, object);
}

cudnnStatus_t host_vgpuCudnnInitialize(VgpuCudnnObject object, uint64_t serial G_GNUC_UNUSED)
{
    return CUDNN(cudnnBackendInitialize, object);
}

cudnnStatus_t host_vgpuCudnnFinalize(VgpuCudnnObject object, uint64_t serial G_GNUC_UNUSED)
{
    return CUDNN(cudnnBackendFinalize, object);
}

/* The spare element ends a string. */
static void *room_for(cudnnBackendAttributeType_t type, size_t count)
{
    return vgpu_scratch(count + 1, type == CUDNN_TYPE_CHAR ? 1 : ELEMENT_ROOM);
}

cudnnStatus_t host_vgpuCudnnSetValues(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                      cudnnBackendAttributeType_t type, size_t size,
                                      const void *values)
{
    size_t element = vgpu_cudnn_attribute_size(type);
    void *copy = element && values ? room_for(type, size / element) : NULL;

    if (!element || size % element || (values && !copy))
        return CUDNN_STATUS_BAD_PARAM;
    if (copy)
        memcpy(copy, values, size);
    return CUDNN(cudnnBackendSetAttribute, object, name, type, (int64_t)(size / element), copy);
}

cudnnStatus_t host_vgpuCudnnSetObjects(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                       int64_t count, const VgpuCudnnObject *objects)
{
    return CUDNN(cudnnBackendSetAttribute, object, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count,
                 objects);
}

cudnnStatus_t host_vgpuCudnnSetHandle(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                      cudnnHandle_t handle)
{
    return CUDNN(cudnnBackendSetAttribute, object, name, CUDNN_TYPE_HANDLE, 1, &handle);
}

static cudnnStatus_t get(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                         cudnnBackendAttributeType_t type, int64_t wanted, int64_t *found,
                         void *elements)
{
    if (found)
        *found = -1;
    return CUDNN(cudnnBackendGetAttribute, object, name, type, wanted, found, elements);
}

cudnnStatus_t host_vgpuCudnnGetValues(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                      cudnnBackendAttributeType_t type, size_t size, int64_t *found,
                                      void *values)
{
    size_t element = vgpu_cudnn_attribute_size(type);
    void *room = element && values ? room_for(type, size / element) : NULL;

    if (!element || size % element || (values && !room))
        return CUDNN_STATUS_BAD_PARAM;

    cudnnStatus_t status = get(object, name, type, (int64_t)(size / element), found, room);
    if (room)
        memcpy(values, room, size);
    return status;
}

cudnnStatus_t host_vgpuCudnnGetObjects(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                       int64_t wanted, int64_t *found, VgpuCudnnObject *objects)
{
    return get(object, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, wanted, found, objects);
}

cudnnStatus_t host_vgpuCudnnGetHandle(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                      int64_t *found, cudnnHandle_t *handle)
{
    return get(object, name, CUDNN_TYPE_HANDLE, 1, found, handle);
}

typedef cudnnBackendDescriptor_t Pack;

static void pack_destroy(Pack pack)
{
    (void)CUDNN(cudnnBackendDestroyDescriptor, pack);
}

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Pack, pack_destroy, NULL)

/* The pack points into `operands`. */
static cudnnStatus_t pack_build(Pack *pack, int64_t count, const VgpuCudnnOperand *operands,
                                void *workspace)
{
    if (count && !operands)
        return CUDNN_STATUS_BAD_PARAM;

    int64_t *uids = vgpu_scratch((uint64_t)count + 1, sizeof *uids);
    const void **pointers = vgpu_scratch((uint64_t)count + 1, sizeof *pointers);
    if (!uids || !pointers)
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    for (int64_t i = 0; i < count; i++) {
        uids[i] = operands[i].uid;
        pointers[i] = operands[i].by_value ? &operands[i].data : vgpu_pointer(operands[i].data);
    }

    cudnnStatus_t status =
        CUDNN(cudnnBackendCreateDescriptor, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, pack);
    if (!status && count)
        status = CUDNN(cudnnBackendSetAttribute, *pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
                       CUDNN_TYPE_INT64, count, uids);
    if (!status && count)
        status = CUDNN(cudnnBackendSetAttribute, *pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                       CUDNN_TYPE_VOID_PTR, count, pointers);
    if (!status)
        status = CUDNN(cudnnBackendSetAttribute, *pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE,
                       CUDNN_TYPE_VOID_PTR, 1, &workspace);
    return status ? status : CUDNN(cudnnBackendFinalize, *pack);
}

cudnnStatus_t host_vgpuCudnnExecute(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                                    const VgpuCudnnOperand *operands, void *workspace,
                                    uint64_t layout G_GNUC_UNUSED)
{
    g_auto(Pack) pack = NULL;
    cudnnStatus_t status = pack_build(&pack, count, operands, workspace);

    return status ? status : CUDNN(cudnnBackendExecute, handle, plan, pack);
}

cudnnStatus_t host_vgpuCudnnPopulateGraph(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                                          const VgpuCudnnOperand *operands, void *workspace,
                                          cudaGraph_t graph)
{
    g_auto(Pack) pack = NULL;
    cudnnStatus_t status = pack_build(&pack, count, operands, workspace);

    return status ? status : CUDNN(cudnnBackendPopulateCudaGraph, handle, plan, pack, graph);
}

cudnnStatus_t host_vgpuCudnnUpdateGraph(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                                        const VgpuCudnnOperand *operands, void *workspace,
                                        cudaGraph_t graph)
{
    g_auto(Pack) pack = NULL;
    cudnnStatus_t status = pack_build(&pack, count, operands, workspace);

    return status ? status : CUDNN(cudnnBackendUpdateCudaGraph, handle, plan, pack, graph);
}

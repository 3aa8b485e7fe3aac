/* SPDX-License-Identifier: MIT */
/* The graph API's descriptors. Variant packs stay in the guest, and all others are the worker's. */
#include <stdlib.h>
#include <string.h>

#include "guest-driver/cuda/library.h"
#include "guest-driver/cudnn/pack.h"

/* Scalars, dimensions and notes fit. Serialized plans do not. */
#define SHORT_ATTRIBUTE 256

static _Atomic uint64_t serial;

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor)
{
    if (!descriptor)
        return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
    if (descriptorType == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        return vgpu_pack_create(descriptor);
    return post_vgpuCudnnCreateObject(descriptorType, (VgpuCudnnObject *)descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    VgpuPack *pack = vgpu_pack_of(descriptor);

    return pack ? vgpu_pack_destroy(pack) : post_vgpuCudnnDestroyObject(descriptor);
}

cudnnStatus_t cudnnBackendInitialize(cudnnBackendDescriptor_t descriptor)
{
    VgpuPack *pack = vgpu_pack_of(descriptor);

    return pack ? vgpu_pack_clear(pack) : remote_vgpuCudnnInitialize(descriptor, ++serial);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    VgpuPack *pack = vgpu_pack_of(descriptor);

    return pack ? vgpu_pack_finalize(pack) : remote_vgpuCudnnFinalize(descriptor, ++serial);
}

static bool is_count(int64_t count)
{
    return count >= 0 && (uint64_t)count <= VGPU_MAX_PAYLOAD;
}

static cudnnStatus_t refuse_pointers(void)
{
    static atomic_bool said;

    vgpu_library_refuse(&said, "a cuDNN attribute of type VOID_PTR outside a variant pack");
    return CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements)
{
    VgpuPack *pack = vgpu_pack_of(descriptor);

    if (!is_count(elementCount))
        return CUDNN_STATUS_BAD_PARAM;
    if (pack)
        return vgpu_pack_set(pack, attributeName, attributeType, elementCount, arrayOfElements);

    switch (attributeType) {
    case CUDNN_TYPE_VOID_PTR:
        return refuse_pointers();
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return remote_vgpuCudnnSetObjects(descriptor, attributeName, elementCount, arrayOfElements);
    case CUDNN_TYPE_HANDLE:
        if (elementCount != 1 || !arrayOfElements)
            return CUDNN_STATUS_BAD_PARAM;
        return remote_vgpuCudnnSetHandle(descriptor, attributeName,
                                         *(const cudnnHandle_t *)arrayOfElements);
    default:
        return post_vgpuCudnnSetValues(
            descriptor, attributeName, attributeType,
            (size_t)elementCount * vgpu_cudnn_attribute_size(attributeType), arrayOfElements);
    }
}

/* Only the elements that exist are written: cudnn-frontend asks for more than it has room for. */
static cudnnStatus_t get_values(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                cudnnBackendAttributeType_t type, int64_t wanted, int64_t *found,
                                void *values)
{
    size_t element = vgpu_cudnn_attribute_size(type), size = (size_t)wanted * element;
    char near[SHORT_ATTRIBUTE];
    char *room = size <= sizeof near ? near : malloc(size);

    if (!room)
        return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;

    cudnnStatus_t status =
        post_vgpuCudnnGetValues(object, name, type, size, found, values ? room : NULL);
    if (!status && values)
        memcpy(values, room, *found >= 0 && *found < wanted ? (size_t)*found * element : size);
    if (room != near)
        free(room);
    return status;
}

static cudnnStatus_t get(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                         cudnnBackendAttributeType_t type, int64_t wanted, int64_t *found,
                         void *elements)
{
    VgpuPack *pack = vgpu_pack_of(descriptor);

    if (pack)
        return vgpu_pack_get(pack, name, type, wanted, found, elements);

    switch (type) {
    case CUDNN_TYPE_VOID_PTR:
        return refuse_pointers();
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return remote_vgpuCudnnGetObjects(descriptor, name, wanted, found, elements);
    case CUDNN_TYPE_HANDLE:
        return remote_vgpuCudnnGetHandle(descriptor, name, found, wanted ? elements : NULL);
    default:
        return get_values(descriptor, name, type, wanted, found, elements);
    }
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements)
{
    int64_t found = -1;

    if (!is_count(requestedElementCount))
        return CUDNN_STATUS_BAD_PARAM;

    cudnnStatus_t status = get(descriptor, attributeName, attributeType, requestedElementCount,
                               &found, arrayOfElements);
    if (elementCount && found >= 0)
        *elementCount = found;
    return status;
}

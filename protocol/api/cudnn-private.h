/* SPDX-License-Identifier: MIT */
/* The commands of the cudnn module that cuDNN does not have. */
#pragma once

#include <cudnn.h>
#include <stdbool.h>
#include <stdint.h>

/* A descriptor of the graph API, with a type of its own. */
typedef struct VgpuCudnnOpaque *VgpuCudnnObject;

/* Where a weight or a dropout's state lies on the device. */
typedef void *VgpuCudnnAddress;

typedef struct VgpuCudnnVersions {
    size_t library;
    size_t runtime;
    size_t newest_device;
} VgpuCudnnVersions;

/* One entry of a variant pack. */
typedef struct VgpuCudnnOperand {
    int64_t uid;
    uint64_t data; /* an address, or the bytes of a tensor that is passed by value */
    uint64_t by_value;
} VgpuCudnnOperand;

#define VGPU_CUDNN_LARGEST_ELEMENT 32

static inline size_t vgpu_cudnn_element_size(cudnnDataType_t type)
{
    switch (type) {
    case CUDNN_DATA_INT8x32:
        return VGPU_CUDNN_LARGEST_ELEMENT;
    case CUDNN_DATA_DOUBLE:
    case CUDNN_DATA_INT64:
        return 8;
    case CUDNN_DATA_FLOAT:
    case CUDNN_DATA_INT32:
    case CUDNN_DATA_UINT32:
    case CUDNN_DATA_INT8x4:
    case CUDNN_DATA_UINT8x4:
        return 4;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16:
        return 2;
    default:
        return 1;
    }
}

/* 0 for the types that hold pointers. The rest, those of later versions too, are enumerations. */
static inline size_t vgpu_cudnn_attribute_size(cudnnBackendAttributeType_t type)
{
    switch (type) {
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
    case CUDNN_TYPE_VOID_PTR:
        return 0;
    case CUDNN_TYPE_FRACTION:
        return sizeof(cudnnFraction_t);
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
        return 8;
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR:
        return 1;
    default:
        return 4;
    }
}

/* The guest's: these copy a scalar that goes with a tensor or a filter to `room`, and return that.
 */
const void *vgpu_cudnn_copy_factor(const void *factor, const void *descriptor, void *room);
const void *vgpu_cudnn_copy_element(const void *element, const void *descriptor, void *room);
#define VGPU_CUDNN_FACTOR(factor, descriptor)                                                      \
    vgpu_cudnn_copy_factor(factor, descriptor, &(double){0})
#define VGPU_CUDNN_ELEMENT(element, descriptor)                                                    \
    vgpu_cudnn_copy_element(element, descriptor, (char[VGPU_CUDNN_LARGEST_ELEMENT]){0})

cudnnStatus_t vgpuCudnnGetVersions(VgpuCudnnVersions *versions);
cudnnStatus_t vgpuCudnnGetLastError(size_t size, char *message);
cudnnStatus_t vgpuCudnnGetStatusName(cudnnStatus_t status, size_t size, char *name);

cudnnStatus_t vgpuCudnnCreateObject(cudnnBackendDescriptorType_t type, VgpuCudnnObject *object);
cudnnStatus_t vgpuCudnnDestroyObject(VgpuCudnnObject object);
/* `serial` is new each time, so that no signature takes one plan for another. */
cudnnStatus_t vgpuCudnnInitialize(VgpuCudnnObject object, uint64_t serial);
cudnnStatus_t vgpuCudnnFinalize(VgpuCudnnObject object, uint64_t serial);

/* `size` counts bytes. `found` is -1 if cuDNN does not say how many elements it has. */
cudnnStatus_t vgpuCudnnSetValues(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type, size_t size, const void *values);
cudnnStatus_t vgpuCudnnSetObjects(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                  int64_t count, const VgpuCudnnObject *objects);
cudnnStatus_t vgpuCudnnSetHandle(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                 cudnnHandle_t handle);
cudnnStatus_t vgpuCudnnGetValues(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type, size_t size, int64_t *found,
                                 void *values);
cudnnStatus_t vgpuCudnnGetObjects(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                  int64_t wanted, int64_t *found, VgpuCudnnObject *objects);
cudnnStatus_t vgpuCudnnGetHandle(VgpuCudnnObject object, cudnnBackendAttributeName_t name,
                                 int64_t *found, cudnnHandle_t *handle);

/* These build a variant pack, use it and destroy it. `layout` is the operands' signature. */
cudnnStatus_t vgpuCudnnExecute(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                               const VgpuCudnnOperand *operands, void *workspace, uint64_t layout);
cudnnStatus_t vgpuCudnnPopulateGraph(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                                     const VgpuCudnnOperand *operands, void *workspace,
                                     cudaGraph_t graph);
cudnnStatus_t vgpuCudnnUpdateGraph(cudnnHandle_t handle, VgpuCudnnObject plan, int64_t count,
                                   const VgpuCudnnOperand *operands, void *workspace,
                                   cudaGraph_t graph);

cudnnStatus_t vgpuCudnnCtcLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t probs_desc,
                               const void *probs, int batch, size_t n_labels, const int *labels,
                               const int *label_lengths, const int *input_lengths, void *costs,
                               cudnnTensorDescriptor_t gradients_desc, void *gradients,
                               cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t loss,
                               void *workspace, size_t workspace_size);
cudnnStatus_t vgpuCudnnCtcWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t probs_desc,
                                        cudnnTensorDescriptor_t gradients_desc, int batch,
                                        size_t n_labels, const int *labels,
                                        const int *label_lengths, const int *input_lengths,
                                        cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t loss,
                                        size_t *size);

/* Batches have as many labels as their lengths add up to. A negative length counts for none. */
static inline size_t vgpu_cudnn_count_labels(int batch, const int *label_lengths)
{
    size_t count = 0;

    for (int i = 0; label_lengths && i < batch; i++)
        count += label_lengths[i] > 0 ? (size_t)label_lengths[i] : 0;
    return count;
}

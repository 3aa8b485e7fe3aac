/* SPDX-License-Identifier: MIT */
/*
 * A libcudnn.so.9 that prints the host data of some calls that need a GPU. It depends on NVIDIA's
 * libcudnn_ops.so.9, in which the worker finds the tensor descriptors.
 */
#include <cudnn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(misc-unused-parameters): the prototypes are cuDNN's

/* Stands for every descriptor of the graph API. Executing takes the second tensor by value. */
typedef struct Pack {
    int64_t count;
    const float *pointers[2];
} Pack;

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    *handle = malloc(1);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    return handle && !streamId ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor)
{
    *descriptor = calloc(1, sizeof(Pack));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    free(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements)
{
    Pack *pack = descriptor;

    if (attributeName == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS && elementCount <= 2) {
        pack->count = elementCount;
        memcpy(pack->pointers, arrayOfElements, elementCount * sizeof(void *));
    }
    return CUDNN_STATUS_SUCCESS;
}

/* Each plan needs a workspace of another size. */
cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements)
{
    *elementCount = 1;
    *(int64_t *)arrayOfElements = (intptr_t)descriptor;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    const Pack *pack = variantPack;

    if (pack->count != 2)
        return CUDNN_STATUS_BAD_PARAM;
    fprintf(stderr, "execute %g\n", *pack->pointers[1]);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void *y,
                               const void *alpha)
{
    size_t size = 0;

    cudnnGetTensorSizeInBytes(yDesc, &size);
    fprintf(stderr, "scale %g\n",
            size == sizeof(double) ? *(const double *)alpha : *(const float *)alpha);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc,
                                           cudnnTensorDescriptor_t gradientsDesc, const int *labels,
                                           const int *labelLengths, const int *inputLengths,
                                           cudnnCTCLossAlgo_t algo,
                                           cudnnCTCLossDescriptor_t ctcLossDesc,
                                           size_t *sizeInBytes)
{
    *sizeInBytes = 10 * labels[labelLengths[0] + labelLengths[1] - 1] + inputLengths[1];
    return CUDNN_STATUS_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)

/* SPDX-License-Identifier: MIT */
/* The legacy API's host data whose size only a descriptor knows. */
#include <string.h>

#include "cudnn-remote.h"
#include "protocol/wire.h"

typedef struct Shape {
    cudnnDataType_t type;
    int dims[CUDNN_DIM_MAX];
} Shape;

/* The answers are remembered. For a bad descriptor, the call that uses it gives the error. */
static Shape shape_of(const void *descriptor)
{
    Shape shape = {CUDNN_DATA_FLOAT, {0}};
    int rank, strides[CUDNN_DIM_MAX];
    cudnnTensorFormat_t format;

    if (vgpu_handle_kind((uintptr_t)descriptor) == VGPU_KIND_cudnnFilterDescriptor_t)
        post_cudnnGetFilterNdDescriptor((cudnnFilterDescriptor_t)descriptor, CUDNN_DIM_MAX,
                                        &shape.type, &format, &rank, shape.dims);
    else if (descriptor)
        post_cudnnGetTensorNdDescriptor((cudnnTensorDescriptor_t)descriptor, CUDNN_DIM_MAX,
                                        &shape.type, &rank, shape.dims, strides);
    return shape;
}

const void *vgpu_cudnn_copy_factor(const void *factor, const void *descriptor, void *room)
{
    if (!factor)
        return NULL;
    return memcpy(room, factor,
                  shape_of(descriptor).type == CUDNN_DATA_DOUBLE ? sizeof(double) : sizeof(float));
}

const void *vgpu_cudnn_copy_element(const void *element, const void *descriptor, void *room)
{
    if (!element)
        return NULL;
    return memcpy(room, element, vgpu_cudnn_element_size(shape_of(descriptor).type));
}

/* With one function that sets the geometry, equal signatures mean equal convolutions. */
cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType)
{
    return post_cudnnSetConvolutionNdDescriptor(convDesc, 2, (int[]){pad_h, pad_w}, (int[]){u, v},
                                                (int[]){dilation_h, dilation_w}, mode, computeType);
}

cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc,
                                        cudnnDataType_t *dataType, cudnnRNNDataLayout_t *layout,
                                        int *maxSeqLength, int *batchSize, int *vectorSize,
                                        int arrayLengthRequested, int seqLengthArray[],
                                        void *paddingFill)
{
    char fill[VGPU_CUDNN_LARGEST_ELEMENT];
    cudnnDataType_t own_type;
    cudnnDataType_t *type = dataType ? dataType : &own_type;
    cudnnStatus_t status = remote_cudnnGetRNNDataDescriptor(
        rnnDataDesc, type, layout, maxSeqLength, batchSize, vectorSize, arrayLengthRequested,
        seqLengthArray, paddingFill ? fill : NULL);

    if (!status && paddingFill)
        memcpy(paddingFill, fill, vgpu_cudnn_element_size(*type));
    return status;
}

cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc,
                           const void *probs, const int hostLabels[], const int hostLabelLengths[],
                           const int hostInputLengths[], void *costs,
                           cudnnTensorDescriptor_t gradientsDesc, void *gradients,
                           cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t ctcLossDesc,
                           void *workspace, size_t workSpaceSizeInBytes)
{
    int batch = shape_of(probsDesc).dims[1];

    return remote_vgpuCudnnCtcLoss(handle, probsDesc, probs, batch,
                                   vgpu_cudnn_count_labels(batch, hostLabelLengths), hostLabels,
                                   hostLabelLengths, hostInputLengths, costs, gradientsDesc,
                                   gradients, algo, ctcLossDesc, workspace, workSpaceSizeInBytes);
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc,
                                           cudnnTensorDescriptor_t gradientsDesc, const int *labels,
                                           const int *labelLengths, const int *inputLengths,
                                           cudnnCTCLossAlgo_t algo,
                                           cudnnCTCLossDescriptor_t ctcLossDesc,
                                           size_t *sizeInBytes)
{
    int batch = shape_of(probsDesc).dims[1];

    return remote_vgpuCudnnCtcWorkspaceSize(
        handle, probsDesc, gradientsDesc, batch, vgpu_cudnn_count_labels(batch, labelLengths),
        labels, labelLengths, inputLengths, algo, ctcLossDesc, sizeInBytes);
}

/* SPDX-License-Identifier: MIT */
/* The calls outside the graph API that return no status, or whose arrays a descriptor counts. */
#include "host-backend/worker/cudnn/host.h"

static size_t ask(size_t (*version)(void))
{
    return version ? version() : 0;
}

cudnnStatus_t host_vgpuCudnnGetVersions(VgpuCudnnVersions *versions)
{
    if (!versions)
        return CUDNN_STATUS_BAD_PARAM;
    versions->library = ask(cudnn_host.cudnnGetVersion);
    versions->runtime = ask(cudnn_host.cudnnGetCudartVersion);
    versions->newest_device = ask(cudnn_host.cudnnGetMaxDeviceVersion);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t host_vgpuCudnnGetStatusName(cudnnStatus_t status, size_t size, char *name)
{
    if (!cudnn_host.cudnnGetErrorString)
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (name)
        g_strlcpy(name, cudnn_host.cudnnGetErrorString(status), size);
    return CUDNN_STATUS_SUCCESS;
}

/* cuDNN keeps the text for each thread, and each of the guest's threads has one here. */
cudnnStatus_t host_vgpuCudnnGetLastError(size_t size, char *message)
{
    if (!cudnn_host.cudnnGetLastErrorString)
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (message && size)
        cudnn_host.cudnnGetLastErrorString(message, size);
    return CUDNN_STATUS_SUCCESS;
}

/* Whether the arrays are as long as cuDNN will take them to be. */
static bool labels_fit(cudnnTensorDescriptor_t probs, int batch, size_t n_labels,
                       const int *label_lengths)
{
    int rank, dims[CUDNN_DIM_MAX] = {0}, strides[CUDNN_DIM_MAX];
    cudnnDataType_t type;

    return !CUDNN(cudnnGetTensorNdDescriptor, probs, CUDNN_DIM_MAX, &type, &rank, dims, strides) &&
           dims[1] == batch && vgpu_cudnn_count_labels(batch, label_lengths) == n_labels;
}

cudnnStatus_t host_vgpuCudnnCtcLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t probs_desc,
                                    const void *probs, int batch, size_t n_labels,
                                    const int *labels, const int *label_lengths,
                                    const int *input_lengths, void *costs,
                                    cudnnTensorDescriptor_t gradients_desc, void *gradients,
                                    cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t loss,
                                    void *workspace, size_t workspace_size)
{
    if (!labels_fit(probs_desc, batch, n_labels, label_lengths))
        return CUDNN_STATUS_BAD_PARAM;
    return CUDNN(cudnnCTCLoss, handle, probs_desc, probs, labels, label_lengths, input_lengths,
                 costs, gradients_desc, gradients, algo, loss, workspace, workspace_size);
}

cudnnStatus_t host_vgpuCudnnCtcWorkspaceSize(cudnnHandle_t handle,
                                             cudnnTensorDescriptor_t probs_desc,
                                             cudnnTensorDescriptor_t gradients_desc, int batch,
                                             size_t n_labels, const int *labels,
                                             const int *label_lengths, const int *input_lengths,
                                             cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t loss,
                                             size_t *size)
{
    if (!labels_fit(probs_desc, batch, n_labels, label_lengths))
        return CUDNN_STATUS_BAD_PARAM;
    return CUDNN(cudnnGetCTCLossWorkspaceSize, handle, probs_desc, gradients_desc, labels,
                 label_lengths, input_lengths, algo, loss, size);
}

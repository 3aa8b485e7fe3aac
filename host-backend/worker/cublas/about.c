/* SPDX-License-Identifier: MIT */
#include "cublas-dispatch.h"

cublasStatus_t host_vgpuBlasRuntimeVersion(size_t *version)
{
    if (!cublas_host.cublasGetCudartVersion)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!version)
        return CUBLAS_STATUS_INVALID_VALUE;
    *version = cublas_host.cublasGetCudartVersion();
    return CUBLAS_STATUS_SUCCESS;
}

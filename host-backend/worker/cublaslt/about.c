/* SPDX-License-Identifier: MIT */
/* The library's functions that return a number, not a status. */
#include "cublaslt-dispatch.h"

cublasStatus_t host_vgpuLtVersions(size_t *library, size_t *runtime)
{
    if (!cublaslt_host.cublasLtGetVersion || !cublaslt_host.cublasLtGetCudartVersion)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!library || !runtime)
        return CUBLAS_STATUS_INVALID_VALUE;
    *library = cublaslt_host.cublasLtGetVersion();
    *runtime = cublaslt_host.cublasLtGetCudartVersion();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t host_vgpuLtDisableCpuInstructions(unsigned mask, unsigned *previous)
{
    if (!cublaslt_host.cublasLtDisableCpuInstructionsSetMask)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!previous)
        return CUBLAS_STATUS_INVALID_VALUE;
    *previous = cublaslt_host.cublasLtDisableCpuInstructionsSetMask(mask);
    return CUBLAS_STATUS_SUCCESS;
}

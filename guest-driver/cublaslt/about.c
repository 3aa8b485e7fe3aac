/* SPDX-License-Identifier: MIT */
/* The functions that return no status. Without a host to ask, the numbers are 0. */
#include "cublaslt-remote.h"
#include "guest-driver/cublas/status.h"

size_t cublasLtGetVersion(void)
{
    size_t library = 0, runtime = 0;

    post_vgpuLtVersions(&library, &runtime);
    return library;
}

size_t cublasLtGetCudartVersion(void)
{
    size_t library = 0, runtime = 0;

    post_vgpuLtVersions(&library, &runtime);
    return runtime;
}

unsigned cublasLtDisableCpuInstructionsSetMask(unsigned mask)
{
    unsigned previous = 0;

    remote_vgpuLtDisableCpuInstructions(mask, &previous);
    return previous;
}

const char *cublasLtGetStatusName(cublasStatus_t status)
{
    return vgpu_blas_status_text(status).name;
}

const char *cublasLtGetStatusString(cublasStatus_t status)
{
    return vgpu_blas_status_text(status).meaning;
}

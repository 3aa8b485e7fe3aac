/* SPDX-License-Identifier: MIT */
/* The functions that return no status. */
#include <stdio.h>

#include "cublas-remote.h"
#include "guest-driver/cublas/status.h"

size_t cublasGetCudartVersion(void)
{
    size_t version = 0;

    post_vgpuBlasRuntimeVersion(&version);
    return version;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
    return vgpu_blas_status_text(status).name;
}

const char *cublasGetStatusString(cublasStatus_t status)
{
    return vgpu_blas_status_text(status).meaning;
}

void cublasXerbla(const char *srName, int info)
{
    fprintf(stderr, "cuBLAS: parameter %d of %s is invalid\n", info, srName);
}

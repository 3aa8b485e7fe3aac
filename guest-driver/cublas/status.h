/* SPDX-License-Identifier: MIT */
/* The names and meanings of the statuses that cuBLAS and cuBLASLt share. */
#pragma once

#include <cublas_v2.h>

typedef struct VgpuBlasStatusText {
    const char *name;
    const char *meaning;
} VgpuBlasStatusText;

static inline VgpuBlasStatusText vgpu_blas_status_text(cublasStatus_t status)
{
#define MEANS(name, meaning)                                                                       \
    case CUBLAS_STATUS_##name:                                                                     \
        return (VgpuBlasStatusText)                                                                \
        {                                                                                          \
            "CUBLAS_STATUS_" #name, meaning                                                        \
        }

    switch (status) {
        MEANS(SUCCESS, "success");
        MEANS(NOT_INITIALIZED, "the library or its device is not ready");
        MEANS(ALLOC_FAILED, "out of memory");
        MEANS(INVALID_VALUE, "an argument is invalid");
        MEANS(ARCH_MISMATCH, "the GPU lacks a feature that the call needs");
        MEANS(MAPPING_ERROR, "the GPU's memory could not be reached");
        MEANS(EXECUTION_FAILED, "a kernel could not be run");
        MEANS(INTERNAL_ERROR, "the library failed internally");
        MEANS(NOT_SUPPORTED, "the call is not supported");
        MEANS(LICENSE_ERROR, "the call needs a licence");
    }
#undef MEANS
    return (VgpuBlasStatusText){"unrecognized status", "unrecognized status"};
}

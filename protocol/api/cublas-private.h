/* SPDX-License-Identifier: MIT */
#pragma once

#include <cublas_v2.h>

#include "protocol/cuda-data-type.h"

cublasStatus_t vgpuBlasRuntimeVersion(size_t *version);

/* The size of alpha and of beta in the cublasGemm*Ex functions. */
static inline size_t vgpu_gemm_scale_size(cublasComputeType_t compute, cudaDataType c_type)
{
    size_t parts = c_type == CUDA_C_32F || c_type == CUDA_C_64F ? 2 : 1;

    switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
        return 2;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
        return 4;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
        return 4 * parts;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
        return 8 * parts;
    default: /* before CUDA 11, this parameter was a data type */
        return vgpu_data_type_size((cudaDataType)compute);
    }
}

/* NVIDIA's header shows the functions on 16-bit numbers only to C++. */

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define VGPU_HALF_GEMV(types, suffix, Int)                                                         \
    cublasStatus_t cublas##types##gemvBatched##suffix(                                             \
        cublasHandle_t handle, cublasOperation_t trans, Int m, Int n, const float *alpha,          \
        const void *Aarray, Int lda, const void *xarray, Int incx, const float *beta,              \
        const void *yarray, Int incy, Int batchCount);                                             \
    cublasStatus_t cublas##types##gemvStridedBatched##suffix(                                      \
        cublasHandle_t handle, cublasOperation_t trans, Int m, Int n, const float *alpha,          \
        const void *A, Int lda, long long strideA, const void *x, Int incx, long long stridex,     \
        const float *beta, void *y, Int incy, long long stridey, Int batchCount)

#define VGPU_HALF_FUNCTIONS(suffix, Int)                                                           \
    VGPU_HALF_GEMV(HSH, suffix, Int);                                                              \
    VGPU_HALF_GEMV(HSS, suffix, Int);                                                              \
    VGPU_HALF_GEMV(TST, suffix, Int);                                                              \
    VGPU_HALF_GEMV(TSS, suffix, Int);                                                              \
    cublasStatus_t cublasHgemm##suffix(                                                            \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n,   \
        Int k, const uint16_t *alpha, const void *A, Int lda, const void *B, Int ldb,              \
        const uint16_t *beta, void *C, Int ldc);                                                   \
    cublasStatus_t cublasHgemmBatched##suffix(                                                     \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n,   \
        Int k, const uint16_t *alpha, const void *Aarray, Int lda, const void *Barray, Int ldb,    \
        const uint16_t *beta, const void *Carray, Int ldc, Int batchCount);                        \
    cublasStatus_t cublasHgemmStridedBatched##suffix(                                              \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n,   \
        Int k, const uint16_t *alpha, const void *A, Int lda, long long strideA, const void *B,    \
        Int ldb, long long strideB, const uint16_t *beta, void *C, Int ldc, long long strideC,     \
        Int batchCount)
// NOLINTEND(bugprone-macro-parentheses)

VGPU_HALF_FUNCTIONS(, int);
VGPU_HALF_FUNCTIONS(_64, int64_t);

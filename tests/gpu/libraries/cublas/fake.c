/* SPDX-License-Identifier: MIT */
/*
 * Enough of cuBLAS and cuBLASLt for a worker on the simulated driver, whose device memory is
 * ordinary memory. It multiplies plain matrices of floats, during the call.
 */
#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>

#define ALGO_MARK 0xa190

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

struct cublasContext {
    cudaStream_t stream;
    cublasMath_t math;
    cublasPointerMode_t pointers;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    *handle = calloc(1, sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    return cublasCreate_v2((cublasHandle_t *)handle);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    return cublasDestroy_v2((cublasHandle_t)handle);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MODE(Name, Type, member, limit)                                                            \
    cublasStatus_t cublasSet##Name(cublasHandle_t handle, Type value)                              \
    {                                                                                              \
        if ((uintptr_t)value >= (limit))                                                           \
            return CUBLAS_STATUS_INVALID_VALUE;                                                    \
        handle->member = value;                                                                    \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }                                                                                              \
    cublasStatus_t cublasGet##Name(cublasHandle_t handle, Type *value)                             \
    {                                                                                              \
        *value = handle->member;                                                                   \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

MODE(Stream_v2, cudaStream_t, stream, UINTPTR_MAX)
MODE(MathMode, cublasMath_t, math, 32)
MODE(PointerMode_v2, cublasPointerMode_t, pointers, 2)

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size)
{
    return handle && (workspace || !size) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op,
                              int m, int n, int k, const float *alpha, const float *a, int lda,
                              const float *b, int ldb, const float *beta, float *c, int ldc)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (a_op || b_op || lda < m || ldb < k || ldc < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int column = 0; column < n; column++) {
        for (int row = 0; row < m; row++) {
            float sum = 0;

            for (int i = 0; i < k; i++)
                sum += a[i * lda + row] * b[column * ldb + i];
            c[column * ldc + row] = *alpha * sum + *beta * c[column * ldc + row];
        }
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* A descriptor is an array of attributes, by number. */

#define ATTRIBUTES 64
#define VALUE(descriptor, attribute) ((uint64_t *)(descriptor))[CUBLASLT_##attribute]

static cublasStatus_t clear(void *descriptor, size_t size)
{
    if (size < ATTRIBUTES * sizeof(uint64_t))
        return CUBLAS_STATUS_ALLOC_FAILED;
    memset(descriptor, 0, size);
    return CUBLAS_STATUS_SUCCESS;
}

#define SETTER(Name, Attribute)                                                                    \
    cublasStatus_t Name##SetAttribute(Name##_t descriptor, Attribute attribute, const void *value, \
                                      size_t size)                                                 \
    {                                                                                              \
        memcpy((uint64_t *)descriptor + attribute, value, size);                                   \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }

SETTER(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
SETTER(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
SETTER(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t ld)
{
    return type || rows || columns || ld ? CUBLAS_STATUS_NOT_SUPPORTED : clear(layout, size);
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size,
                                               cublasComputeType_t compute, cudaDataType scale)
{
    if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return clear(operation, size);
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t wishes, size_t size)
{
    return clear(wishes, size);
}

static int fit(cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
               cublasLtMatrixLayout_t d)
{
    return VALUE(a, MATRIX_LAYOUT_COLS) == VALUE(b, MATRIX_LAYOUT_ROWS) &&
           VALUE(a, MATRIX_LAYOUT_ROWS) == VALUE(c, MATRIX_LAYOUT_ROWS) &&
           VALUE(b, MATRIX_LAYOUT_COLS) == VALUE(d, MATRIX_LAYOUT_COLS);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int capacity,
                                              cublasLtMatmulHeuristicResult_t *results, int *count)
{
    if (!handle || !operation || capacity < 1 || !fit(a, b, c, d))
        return CUBLAS_STATUS_INVALID_VALUE;
    results->algo.data[7] = ALGO_MARK;
    *count = VALUE(wishes, MATMUL_PREF_MAX_WORKSPACE_BYTES) > 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t size, cudaStream_t stream)
{
    const float *bias = (float *)VALUE(operation, MATMUL_DESC_BIAS_POINTER);
    int m = (int)VALUE(d_layout, MATRIX_LAYOUT_ROWS), n = (int)VALUE(d_layout, MATRIX_LAYOUT_COLS);
    int k = (int)VALUE(a_layout, MATRIX_LAYOUT_COLS);

    if (!fit(a_layout, b_layout, c_layout, d_layout) || c != d || !workspace || !size || stream ||
        (algo && algo->data[7] != ALGO_MARK))
        return CUBLAS_STATUS_INVALID_VALUE;

    cublasStatus_t status = cublasSgemm_v2((cublasHandle_t)handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n,
                                           k, alpha, a, m, b, k, beta, d, m);
    if (VALUE(operation, MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS)
        for (int i = 0; i < m * n; i++)
            ((float *)d)[i] += bias[i % m];
    return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* SPDX-License-Identifier: MIT */
/* A cuSOLVER and cuSPARSE that keep all they may: host pointers, and counts in descriptors. */
#include <cusolverDn.h>
#include <cusparse.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(misc-unused-parameters): the prototypes are NVIDIA's

struct cusparseSpMatDescr {
    size_t count;
};

struct csrilu02Info {
    const double *tolerance, *boost;
};

/* Fills its host workspace with `n`, and fails if the last call's no longer holds what it wrote. */
cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cublasFillMode_t uplo, int64_t n, cudaDataType dataTypeA, void *A,
                                  int64_t lda, cudaDataType computeType, void *bufferOnDevice,
                                  size_t workspaceInBytesOnDevice, void *bufferOnHost,
                                  size_t workspaceInBytesOnHost, int *info)
{
    static const char *last;
    static size_t last_size;
    static char last_n;

    for (size_t i = 0; i < last_size; i++)
        if (last[i] != last_n)
            return CUSOLVER_STATUS_INVALID_WORKSPACE;
    last_n = (char)n;
    last_size = workspaceInBytesOnHost;
    last = memset(bufferOnHost, last_n, last_size);
    return CUSOLVER_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle)
{
    *handle = malloc(1);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseGetPointerMode(cusparseHandle_t handle, cusparsePointerMode_t *mode)
{
    *mode = CUSPARSE_POINTER_MODE_HOST;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateCoo(cusparseSpMatDescr_t *spMatDescr, int64_t rows, int64_t cols,
                                   int64_t nnz, void *cooRowInd, void *cooColInd, void *cooValues,
                                   cusparseIndexType_t cooIdxType, cusparseIndexBase_t idxBase,
                                   cudaDataType valueType)
{
    *spMatDescr = calloc(1, sizeof **spMatDescr);
    return CUSPARSE_STATUS_SUCCESS;
}

/* Finds one more entry each time. */
cusparseStatus_t cusparseDenseToSparse_analysis(cusparseHandle_t handle,
                                                cusparseConstDnMatDescr_t matA,
                                                cusparseSpMatDescr_t matB,
                                                cusparseDenseToSparseAlg_t alg,
                                                void *externalBuffer)
{
    static size_t count;

    matB->count = ++count;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSparseToDense_bufferSize(cusparseHandle_t handle,
                                                  cusparseConstSpMatDescr_t matA,
                                                  cusparseDnMatDescr_t matB,
                                                  cusparseSparseToDenseAlg_t alg,
                                                  size_t *bufferSize)
{
    *bufferSize = matA->count;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateCsrilu02Info(csrilu02Info_t *info)
{
    *info = calloc(1, sizeof **info);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDcsrilu02_numericBoost(cusparseHandle_t handle, csrilu02Info_t info,
                                                int enable_boost, double *tol, double *boost_val)
{
    *info = (struct csrilu02Info){tol, boost_val};
    return CUSPARSE_STATUS_SUCCESS;
}

/* The position is the tolerance plus the boost, as they are now. */
cusparseStatus_t cusparseXcsrilu02_zeroPivot(cusparseHandle_t handle, csrilu02Info_t info,
                                             int *position)
{
    *position = (int)(*info->tolerance + *info->boost);
    return CUSPARSE_STATUS_ZERO_PIVOT;
}

// NOLINTEND(misc-unused-parameters)

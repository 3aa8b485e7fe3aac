/* SPDX-License-Identifier: MIT */
/* cublas{Set,Get}{Vector,Matrix}, as libcuda's copies. The addresses tell the direction. */
#include <cuda.h>

#include "cublas-remote.h"
#include "guest-driver/cuda/library.h"

/* Columns of `rows` elements, which start `from_step` and `to_step` elements apart. */
typedef struct Transfer {
    int64_t rows, columns, element_size;
    const void *from;
    int64_t from_step;
    void *to;
    int64_t to_step;
} Transfer;

/* `stream` is NULL for a copy that has finished when it returns. */
static CUresult copy(const CUDA_MEMCPY2D *box, const CUstream *stream)
{
    size_t size;

    if (box->Height > 1 && (box->srcPitch != box->WidthInBytes || box->dstPitch != box->srcPitch))
        return stream ? cuMemcpy2DAsync(box, *stream) : cuMemcpy2DUnaligned(box);
    if (__builtin_mul_overflow(box->WidthInBytes, box->Height, &size))
        return CUDA_ERROR_INVALID_VALUE;
    return stream ? cuMemcpyAsync(box->dstDevice, box->srcDevice, size, *stream)
                  : cuMemcpy(box->dstDevice, box->srcDevice, size);
}

static cublasStatus_t run(Transfer transfer, const CUstream *stream)
{
    CUDA_MEMCPY2D box = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (uintptr_t)transfer.from,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (uintptr_t)transfer.to,
        .Height = transfer.columns,
    };

    if (transfer.rows < 0 || transfer.columns < 0 || transfer.element_size <= 0 ||
        transfer.from_step <= 0 || transfer.to_step <= 0 ||
        __builtin_mul_overflow(transfer.rows, transfer.element_size, &box.WidthInBytes) ||
        __builtin_mul_overflow(transfer.from_step, transfer.element_size, &box.srcPitch) ||
        __builtin_mul_overflow(transfer.to_step, transfer.element_size, &box.dstPitch))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!transfer.rows || !transfer.columns)
        return CUBLAS_STATUS_SUCCESS;
    if (vgpu_library_enter() || copy(&box, stream))
        return CUBLAS_STATUS_MAPPING_ERROR;
    return CUBLAS_STATUS_SUCCESS;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define TRANSFERS(verb, suffix, Int)                                                               \
    cublasStatus_t cublas##verb##Vector##suffix(Int n, Int size, const void *from, Int from_step,  \
                                                void *to, Int to_step)                             \
    {                                                                                              \
        return run((Transfer){1, n, size, from, from_step, to, to_step}, NULL);                    \
    }                                                                                              \
    cublasStatus_t cublas##verb##VectorAsync##suffix(Int n, Int size, const void *from,            \
                                                     Int from_step, void *to, Int to_step,         \
                                                     cudaStream_t stream)                          \
    {                                                                                              \
        return run((Transfer){1, n, size, from, from_step, to, to_step}, &stream);                 \
    }                                                                                              \
    cublasStatus_t cublas##verb##Matrix##suffix(Int rows, Int columns, Int size, const void *from, \
                                                Int from_step, void *to, Int to_step)              \
    {                                                                                              \
        return run((Transfer){rows, columns, size, from, from_step, to, to_step}, NULL);           \
    }                                                                                              \
    cublasStatus_t cublas##verb##MatrixAsync##suffix(Int rows, Int columns, Int size,              \
                                                     const void *from, Int from_step, void *to,    \
                                                     Int to_step, cudaStream_t stream)             \
    {                                                                                              \
        return run((Transfer){rows, columns, size, from, from_step, to, to_step}, &stream);        \
    }

TRANSFERS(Set, , int)
TRANSFERS(Get, , int)
TRANSFERS(Set, _64, int64_t)
TRANSFERS(Get, _64, int64_t)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)

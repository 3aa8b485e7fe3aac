/* SPDX-License-Identifier: MIT */
/* Handles, their modes, versions and transfers. */
#include <cublasLt.h>

#include "tests/gpu/libraries/cublas/numbers.h"

CASE(versions_agree)
{
    int major = 0, minor = 0, patch = 0, lt_major = 0;

    BLAS(cublasGetProperty(MAJOR_VERSION, &major));
    BLAS(cublasGetProperty(MINOR_VERSION, &minor));
    BLAS(cublasGetProperty(PATCH_LEVEL, &patch));
    BLAS(cublasLtGetProperty(MAJOR_VERSION, &lt_major));
    EQUAL(major, CUBLAS_VER_MAJOR);
    EQUAL(lt_major, major);
    EQUAL(cublasLtGetVersion(), major * 10000 + minor * 100 + patch);
    EQUAL(cublasGetCudartVersion() / 1000, major);
    EQUAL(cublasLtGetCudartVersion(), cublasGetCudartVersion());
}

CASE(statuses_have_names)
{
    CHECK(!strcmp(cublasGetStatusName(CUBLAS_STATUS_ALLOC_FAILED), "CUBLAS_STATUS_ALLOC_FAILED"));
    CHECK(!strcmp(cublasLtGetStatusName(CUBLAS_STATUS_SUCCESS), "CUBLAS_STATUS_SUCCESS"));
    CHECK(!strcmp(cublasGetStatusString(CUBLAS_STATUS_SUCCESS), "success"));
    CHECK(!strcmp(cublasLtGetStatusString((cublasStatus_t)2), "unrecognized status"));
}

CASE(modes_read_back_on_each_handle)
{
    cublasHandle_t handles[] = {blas_new(NULL), blas_new(NULL)};
    CUstream streams[] = {NULL, stream_new(0), CU_STREAM_PER_THREAD};

    for (int i = 0; i < 24; i++) {
        cublasHandle_t handle = handles[i / 5 % 2];
        cublasMath_t math = i / 2 % 2 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH, got_math;
        cublasPointerMode_t pointers;
        CUstream stream;

        note("round %d", i);
        BLAS(cublasSetStream(handle, streams[i % 3]));
        BLAS(cublasSetMathMode(handle, math));
        BLAS(cublasSetPointerMode(handle, i % 2));
        BLAS_GIVES(INVALID_VALUE, cublasSetPointerMode(handle, (cublasPointerMode_t)7));
        BLAS(cublasGetStream(handle, &stream));
        BLAS(cublasGetMathMode(handle, &got_math));
        BLAS(cublasGetPointerMode(handle, &pointers));
        EQUAL(stream, streams[i % 3]);
        EQUAL(got_math, math);
        EQUAL(pointers, i % 2);
    }
    BLAS(cublasDestroy(handles[0]));
    BLAS(cublasDestroy(handles[1]));
}

static void *create_without_context(void *unused)
{
    cublasHandle_t handle = blas_new(NULL);
    CUcontext current;

    OK(cuCtxGetCurrent(&current));
    CHECK(current == primary);
    BLAS(cublasDestroy(handle));
    return unused;
}

CASE(creating_makes_the_primary_context_current)
{
    in_thread(create_without_context, NULL);
}

CASE(transfers_of_vectors_leave_the_gaps)
{
    void *device = DEVICE(R_64F, 9, 9, 9, 9, 9, 9, 9), *back = HOST(R_64F, 8, 8, 8, 8, 8);

    BLAS(cublasSetVector(3, 8, HOST(R_64F, 1, 2, 3, 4, 5), 2, device, 3));
    HOLDS(R_64F, device, 1, 9, 9, 3, 9, 9, 5);
    BLAS(cublasGetVector_64(3, 8, device, 3, back, 2));
    HOLDS(R_64F, back, 1, 8, 3, 8, 5);
    BLAS(cublasGetVector(5, 8, device, 1, back, 1));
    HOLDS(R_64F, back, 1, 9, 9, 3, 9);
}

CASE(transfers_of_matrices_follow_their_stream)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    void *device = DEVICE(R_32F, 9, 9, 9, 9, 9, 9);
    float *from = pinned_new(5 * sizeof *from), *to = pinned_new(6 * sizeof *to);
    Gate *gate = gate_close(stream);

    BLAS(cublasSetMatrixAsync(2, 2, 4, from, 3, device, 4, stream));
    BLAS(cublasGetVectorAsync(6, 4, device, 1, to, 1, stream));
    memcpy(from, (float[]){1, 2, 3, 4, 5}, 5 * sizeof *from);
    gate_open(gate);
    OK(cuStreamSynchronize(stream));
    HOLDS(R_32F, to, 1, 2, 9, 9, 4, 5);
}

CASE(transfers_check_their_sizes)
{
    void *device = DEVICE(R_32F, 1, 2, 3, 4), *host = HOST(R_32F, 5, 6, 7, 8);

    BLAS(cublasSetVector(0, 4, host, 1, device, 1));
    BLAS(cublasSetMatrix(2, 0, 4, host, 2, device, 2));
    BLAS_GIVES(INVALID_VALUE, cublasSetVector(1, 0, host, 1, device, 1));
    BLAS_GIVES(INVALID_VALUE, cublasSetVector(1, 4, host, -1, device, 1));
    BLAS_GIVES(INVALID_VALUE, cublasSetMatrix(-1, 1, 4, host, 1, device, 1));
    BLAS_GIVES(MAPPING_ERROR, cublasSetMatrix(2, 2, 4, host, 1, device, 2));
    HOLDS(R_32F, device, 1, 2, 3, 4);
}

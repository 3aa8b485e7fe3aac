/* SPDX-License-Identifier: MIT */
/* Level 3, batches and factorizations. */
#include "tests/gpu/libraries/cublas/numbers.h"

#define PLAIN CUBLAS_OP_N, CUBLAS_OP_N
#define ALPHA (2 + I)
#define BETA (3 - 2 * I)

static cublasStatus_t sgemm(cublasHandle_t h, Product p, const float *alpha, const float *beta)
{
    return cublasSgemm(h, PLAIN, M, N, K, alpha, p.a, M, p.b, K, beta, p.c, M);
}

CASE(gemm_reads_host_scalars_during_the_call)
{
    CUstream stream;
    cublasHandle_t h = blas_new(&stream);
    float *places[] = {HOST(R_32F, 0), pinned_new(sizeof(float))};

    for (int round = 0; round < 6; round++) {
        Product p = product_new(CUDA_R_32F, CUDA_R_32F);
        float *alpha = places[round / 3];

        *alpha = (float)round;
        BLAS(sgemm(h, p, alpha, &(float){3}));
        *alpha = 99;
        product_check(p, 1, round, 3, NULL);
    }
}

CASE(gemm_fails_at_the_call_that_is_wrong)
{
    cublasHandle_t h = blas_new(NULL);
    const float one = 1;

    for (int round = 0; round < 3; round++) {
        Product p = product_new(CUDA_R_32F, CUDA_R_32F);

        BLAS(sgemm(h, p, &one, &one));
        BLAS_GIVES(INVALID_VALUE,
                   cublasSgemm(h, PLAIN, M, N, K, &one, p.a, 1, p.b, K, &one, p.c, M));
        BLAS_GIVES(NOT_INITIALIZED, sgemm(NULL, p, &one, &one));
        product_check(p, 1, 1, 1, NULL);
    }
}

CASE(gemm_is_captured)
{
    CUstream stream;
    cublasHandle_t h = blas_new(&stream);
    Product p = product_new(CUDA_R_32F, CUDA_R_32F);
    float alpha = 2, beta = 1;
    CUgraph graph;

    BLAS(cublasSetWorkspace(h, (void *)device_new(4 * MIB), 4 * MIB));
    BLAS(sgemm(h, product_new(CUDA_R_32F, CUDA_R_32F), &alpha, &beta));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    BLAS(sgemm(h, p, &alpha, &beta));
    OK(cuStreamEndCapture(stream, &graph));
    product_check(p, 0, 0, 0, NULL);

    CUgraphExec exec = instantiate(graph);
    run_graph(exec, stream);
    run_graph(exec, stream);
    product_check(p, 1, 4, 1, NULL);
}

CASE(every_type_has_its_scale)
{
    static const struct {
        cublasComputeType_t compute;
        cudaDataType scale, input, output;
    } kinds[] = {
        {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},
        {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF},
        {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},
        {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
        {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
    };
    cublasHandle_t h = blas_new(NULL);

    for (size_t i = 0; i < 4 * LENGTH(kinds); i++) {
        __typeof__(*kinds) kind = kinds[i / 4];
        bool device = i / 2 % 2;
        Product p = product_new(kind.input, kind.output);

        note("kind %zu, round %zu", i / 4, i % 4);
        BLAS(cublasSetPointerMode(h, device));
        BLAS(cublasGemmEx(h, PLAIN, M, N, K, scalar(kind.scale, ALPHA + i % 2, device), p.a,
                          p.input, M, p.b, p.input, K, scalar(kind.scale, BETA, device), p.c,
                          p.output, M, kind.compute, CUBLAS_GEMM_DEFAULT));
        product_check(p, 1, ALPHA + i % 2, BETA, NULL);
    }
}

CASE(batches_by_stride_and_by_address)
{
    cublasHandle_t h = blas_new(NULL);

    for (int round = 0; round < 2; round++) {
        Product p = product_new(CUDA_R_16F, CUDA_R_16F), z = product_new(CUDA_C_64F, CUDA_C_64F);

        BLAS(cublasHgemmStridedBatched(h, PLAIN, M, N, K, HOST(R_16F, 2), p.a, M, M * K, p.b, K,
                                       K * N, HOST(R_16F, round), p.c, M, M * N, BATCH));
        product_check(p, BATCH, 2, round, NULL);
        BLAS(cublasZgemmBatched_64(h, PLAIN, M, N, K, HOST(C_64F, ALPHA), batch_of(z.a, M * K * 16),
                                   M, batch_of(z.b, K * N * 16), K, HOST(C_64F, BETA),
                                   batch_of(z.c, M * N * 16), M, BATCH));
        product_check(z, BATCH, ALPHA, BETA, NULL);
    }
}

CASE(groups_are_described_on_the_host)
{
    cublasHandle_t h = blas_new(NULL);
    const cublasOperation_t plain[] = {PLAIN};
    const int m[] = {M, M}, n[] = {N, N}, k[] = {K, K}, sizes[] = {1, BATCH - 1};

    for (int round = 0; round < 2; round++) {
        Product p = product_new(CUDA_R_64F, CUDA_R_64F);

        BLAS(cublasGemmGroupedBatchedEx(
            h, plain, plain, m, n, k, HOST(R_64F, 2, 2), batch_of(p.a, M * K * 8), p.input, m,
            batch_of(p.b, K * N * 8), p.input, k, HOST(R_64F, round, round),
            batch_of(p.c, M * N * 8), p.output, m, 2, sizes, CUBLAS_COMPUTE_64F));
        product_check(p, BATCH, 2, round, NULL);
    }
}

CASE(triangles_and_hermitians)
{
    cublasHandle_t h = blas_new(NULL);
    void *b = DEVICE(R_64F, 2, 11), *c = DEVICE(C_64F, 1);

    BLAS(cublasDtrsm(h, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
                     2, 1, HOST(R_64F, 2), DEVICE(R_64F, 2, 3, 0, 4), 2, b, 2));
    HOLDS(R_64F, b, 2, 4);
    BLAS(cublasZher2k(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 1, 1, HOST(C_64F, I),
                      DEVICE(C_64F, 2), 1, DEVICE(C_64F, 3 * I), 1, HOST(R_64F, 5), c, 1));
    HOLDS(C_64F, c, 17);
}

CASE(factorizations_report_on_the_right_side)
{
    cublasHandle_t h = blas_new(NULL);
    void *a = batch_of(DEVICE(R_64F, 1, 2, 3, 4, 2, 0, 0, 4, 0, 1, 1, 0), 4 * sizeof(double));
    void *x = DEVICE(R_64F, 7, 10, 2, 8, 5, 6), *b = batch_of(x, 2 * sizeof(double));
    int *pivots = DEVICE(R_32I, 0, 0, 0, 0, 0, 0), *infos = DEVICE(R_32I, 9, 9, 9);
    int *info = HOST(R_32I, 9);

    BLAS(cublasDgetrfBatched(h, 2, a, 2, pivots, infos, BATCH));
    HOLDS(R_32I, infos, 0, 0, 0);
    BLAS(cublasDgetrsBatched(h, CUBLAS_OP_N, 2, 1, a, 2, pivots, b, 2, info, BATCH));
    EQUAL(*info, 0);
    HOLDS(R_64F, x, 1, 2, 1, 2, 6, 5);
    BLAS_GIVES(INVALID_VALUE,
               cublasDgetrsBatched(h, CUBLAS_OP_N, 2, 1, a, 1, pivots, b, 2, info, BATCH));
    CHECK(*info < 0);

    *info = 9;
    BLAS(cublasDgeqrfBatched(h, 2, 2, a, 2, b, info, BATCH));
    EQUAL(*info, 0);

    *info = 9;
    x = DEVICE(R_64F, 6, 8, 10);
    BLAS(cublasDgelsBatched(h, CUBLAS_OP_N, 1, 1, 1, batch_of(DEVICE(R_64F, 2, 2, 5), 8), 1,
                            batch_of(x, 8), 1, info, infos, BATCH));
    EQUAL(*info, 0);
    HOLDS(R_64F, x, 3, 4, 2);
}

/* What PyTorch does for each product. The test counts its waits. */
CASE(steady_gemm)
{
    CUstream stream;
    cublasHandle_t h = blas_new(&stream);
    Product p = product_new(CUDA_R_32F, CUDA_R_32F);
    void *workspace = (void *)device_new(4 * MIB);

    for (int i = 0; i < 200; i++) {
        cublasPointerMode_t pointers;
        cublasMath_t math;

        BLAS(cublasSetStream(h, stream));
        BLAS(cublasSetWorkspace(h, workspace, 4 * MIB));
        BLAS(cublasGetMathMode(h, &math));
        BLAS(cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH));
        BLAS(cublasGetPointerMode(h, &pointers));
        BLAS(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));
        BLAS(sgemm(h, p, &(float){(float)i}, &(float){1}));
        BLAS(cublasSetPointerMode(h, pointers));
        BLAS(cublasSetMathMode(h, math));
    }
    product_check(p, 1, 199 * 100, 1, NULL);
}

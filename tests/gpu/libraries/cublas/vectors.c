/* SPDX-License-Identifier: MIT */
/* Levels 1 and 2: scalars and results of every size, on the host and on the device. */
#include "tests/gpu/libraries/cublas/numbers.h"

/* Both pointer modes, twice each, because vgpu waits only for the first call of a kind. */
#define IN_EACH_MODE(handle)                                                                       \
    for (int round = 0, device; device = round / 2, round < 4; round++)                            \
        if (cublasSetPointerMode(handle, device))                                                  \
            give_up("cublasSetPointerMode", __FILE__, __LINE__);                                   \
        else

#define PLACED(type, ...) (device ? DEVICE(type, __VA_ARGS__) : HOST(type, __VA_ARGS__))

#define YIELDS(type, expected, call)                                                               \
    do {                                                                                           \
        void *result = PLACED(type, 77);                                                           \
        BLAS(call);                                                                                \
        HOLDS(type, result, expected);                                                             \
    } while (0)

CASE(reductions_give_results_of_each_size)
{
    cublasHandle_t h = blas_new(NULL);
    void *s = DEVICE(R_32F, 3, -4), *z = DEVICE(C_64F, 3 * I, 4), *half = DEVICE(R_16F, 3, -4);

    IN_EACH_MODE(h)
    {
        YIELDS(R_32F, 5, cublasSnrm2(h, 2, s, 1, result));
        YIELDS(R_32F, 0, cublasSasum(h, 0, s, 1, result));
        YIELDS(R_64F, 7, cublasDzasum_64(h, 2, z, 1, result));
        YIELDS(C_64F, 7, cublasZdotu(h, 2, z, 1, z, 1, result));
        YIELDS(R_32I, 2, cublasIsamax(h, 2, s, 1, result));
        YIELDS(R_64I, 1, cublasIzamin_64(h, 2, z, 1, result));
        YIELDS(R_16F, 25,
               cublasDotEx(h, 2, half, CUDA_R_16F, 1, half, CUDA_R_16F, 1, result, CUDA_R_16F,
                           CUDA_R_32F));
        YIELDS(R_64F, 5, cublasNrm2Ex(h, 2, z, CUDA_C_64F, 1, result, CUDA_R_64F, CUDA_R_64F));
    }
}

CASE(a_pinned_result_is_there_on_return)
{
    cublasHandle_t h = blas_new(NULL);
    float *result = pinned_new(sizeof *result);

    for (int i = 1; i < 4; i++) {
        BLAS(cublasSasum(h, 2, DEVICE(R_32F, i, -4), 1, result));
        EQUAL(*result, i + 4);
    }
}

CASE(scaling_reads_scalars_of_each_size)
{
    cublasHandle_t h = blas_new(NULL);

    IN_EACH_MODE(h)
    {
        void *z = DEVICE(C_64F, 1, I), *half = DEVICE(R_16F, 1, 2);

        BLAS(cublasZdscal(h, 2, PLACED(R_64F, round + 2), z, 1));
        BLAS(cublasZaxpy_64(h, 2, PLACED(C_64F, I), DEVICE(C_64F, 5, 6), 1, z, 1));
        HOLDS(C_64F, z, round + 2 + 5 * I, (round + 8) * I);
        BLAS(cublasScalEx(h, 2, PLACED(R_32F, 3), CUDA_R_32F, half, CUDA_R_16F, 1, CUDA_R_32F));
        HOLDS(R_16F, half, 3, 6);
    }
}

CASE(rotations_are_made_and_applied)
{
    cublasHandle_t h = blas_new(NULL);

    IN_EACH_MODE(h)
    {
        void *a = PLACED(R_64F, 4), *b = PLACED(R_64F, 3), *c = PLACED(R_64F, 0);
        void *s = PLACED(R_64F, 0), *x = DEVICE(R_64F, 4, 5), *y = DEVICE(R_64F, 3, 0);
        void *d1 = PLACED(R_64F, 1), *d2 = PLACED(R_64F, 1), *x1 = PLACED(R_64F, 2);
        void *param = PLACED(R_64F, 0, 0, 0, 0, 0);

        BLAS(cublasDrotg(h, a, b, c, s));
        HOLDS(R_64F, a, 5);
        BLAS(cublasDrot(h, 2, x, 1, y, 1, c, s));
        HOLDS(R_64F, x, 5, 4);
        HOLDS(R_64F, y, 0, -3);

        x = DEVICE(R_64F, 2);
        y = DEVICE(R_64F, 1);
        BLAS(cublasDrotmg(h, d1, d2, x1, PLACED(R_64F, 1), param));
        HOLDS(R_64F, x1, 2.5);
        BLAS(cublasDrotm(h, 1, x, 1, y, 1, param));
        HOLDS(R_64F, x, 2.5);
        HOLDS(R_64F, y, 0);
    }
}

CASE(matrices_meet_vectors)
{
    cublasHandle_t h = blas_new(NULL);

    IN_EACH_MODE(h)
    {
        void *y = DEVICE(R_32F, 1, 1), *hermitian = DEVICE(C_32F, 0, 9, 0, 0);

        BLAS(cublasSgemv(h, CUBLAS_OP_N, 2, 2, PLACED(R_32F, 2), DEVICE(R_32F, 1, 2, 3, 4), 2,
                         DEVICE(R_32F, 1, 10), 1, PLACED(R_32F, round), y, 1));
        HOLDS(R_32F, y, 62 + round, 84 + round);
        BLAS(cublasCher(h, CUBLAS_FILL_MODE_UPPER, 2, PLACED(R_32F, 2), DEVICE(C_32F, I, 3), 1,
                        hermitian, 2));
        HOLDS(C_32F, hermitian, 2, 9, 6 * I, 18);
        BLAS(cublasHSSgemvStridedBatched(h, CUBLAS_OP_N, 1, 1, PLACED(R_32F, 2),
                                         DEVICE(R_16F, 3, 4), 1, 1, DEVICE(R_16F, 5, 6), 1, 1,
                                         PLACED(R_32F, 0), y, 1, 1, 2));
        HOLDS(R_32F, y, 30, 48);
    }
}

/* SPDX-License-Identifier: MIT */
/* Small whole numbers, which every data type holds exactly, and the products of such matrices. */
#pragma once

#include <complex.h>

#include "protocol/api/cublas-private.h"
#include "tests/gpu/driver/harness.h"

/* A is M by K, B is K by N and C is M by N, in columns without gaps. */
enum {
    M = 16,
    N = 8,
    K = 32,
    BATCH = 3
};

#define BLAS(call) EQUAL(call, CUBLAS_STATUS_SUCCESS)
#define BLAS_GIVES(status, call) EQUAL(call, CUBLAS_STATUS_##status)

typedef double complex Number;

/* BATCH of each matrix, on the device. */
typedef struct Product {
    cudaDataType input, output;
    void *a, *b, *c;
} Product;

/* A real type takes the real parts. */
void *on_device(cudaDataType type, const Number *numbers, size_t count);
/* The numbers end where the mapping does, so that reading or writing past them is a crash. */
void *on_host(cudaDataType type, const Number *numbers, size_t count);
/* `values` is on the host or on the device, and the work that writes it has finished. */
void check_numbers(cudaDataType type, const void *values, const Number *expected, size_t count);

#define NUMBERS(...) (const Number[]){__VA_ARGS__}, LENGTH(((const Number[]){__VA_ARGS__}))
#define HOST(type, ...) on_host(CUDA_##type, NUMBERS(__VA_ARGS__))
#define DEVICE(type, ...) on_device(CUDA_##type, NUMBERS(__VA_ARGS__))
#define HOLDS(type, values, ...)                                                                   \
    (note("line %d", __LINE__), check_numbers(CUDA_##type, values, NUMBERS(__VA_ARGS__)))

void *scalar(cudaDataType type, Number value, bool device);
/* A device array of the addresses of BATCH matrices that lie `step` bytes apart. */
void *batch_of(const void *first, size_t step);
Product product_new(cudaDataType input, cudaDataType output);
/* Waits, and checks that the first `count` of C became alpha A B + beta C + bias, which may be
 * NULL. */
void product_check(Product product, int count, Number alpha, Number beta, const Number *bias);
/* In a stream of its own, if asked for. */
cublasHandle_t blas_new(CUstream *stream);

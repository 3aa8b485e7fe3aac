/* SPDX-License-Identifier: MIT */
#include "tests/gpu/libraries/cublas/numbers.h"

#include <math.h>
#include <sys/mman.h>

#define PAGE 4096

static bool is_complex(cudaDataType type)
{
    return type == CUDA_C_32F || type == CUDA_C_64F;
}

static Number as(cudaDataType type, Number number)
{
    return is_complex(type) ? number : creal(number);
}

static void encode(cudaDataType type, Number number, void *to)
{
    union {
        float value;
        uint32_t bits;
    } single = {(float)creal(number)};
    uint32_t sign = single.bits >> 31, magnitude = single.bits & INT32_MAX;
    size_t size = vgpu_data_type_size(type);

    if (type == CUDA_R_16F)
        memcpy(to, &(uint32_t){magnitude ? sign << 15 | ((magnitude >> 13) - (112 << 10)) : 0}, 2);
    else if (type == CUDA_R_16BF)
        memcpy(to, &(uint32_t){single.bits >> 16}, size);
    else if (type == CUDA_R_32F || type == CUDA_C_32F)
        memcpy(to, &(float complex){(float complex)number}, size);
    else if (type == CUDA_R_64F || type == CUDA_C_64F)
        memcpy(to, &number, size);
    else
        memcpy(to, &(int64_t){(int64_t)creal(number)}, size);
}

static Number decode(cudaDataType type, const void *from)
{
    union {
        Number wide;
        float complex narrow;
        int64_t whole;
    } value = {0};

    memcpy(&value, from, vgpu_data_type_size(type));
    if (type == CUDA_R_16F || type == CUDA_R_16BF) {
        value.whole = type == CUDA_R_16BF ? value.whole << 16
                                          : value.whole >> 15 << 31 | (value.whole & 0x7fff) << 13;
        return value.narrow * (type == CUDA_R_16F ? 0x1p112 : 1);
    }
    if (type == CUDA_R_32F || type == CUDA_C_32F)
        return value.narrow;
    if (type == CUDA_R_64F || type == CUDA_C_64F)
        return value.wide;
    return (int32_t)value.whole;
}

void *on_host(cudaDataType type, const Number *numbers, size_t count)
{
    size_t size = vgpu_data_type_size(type), room = (count * size / PAGE + 1) * PAGE;
    char *end = (char *)pageable_new(room + PAGE) + room, *start = end - count * size;

    MUST(mprotect(end, PAGE, PROT_NONE) == 0);
    for (size_t i = 0; i < count; i++)
        encode(type, numbers[i], start + i * size);
    return start;
}

static void *upload(const void *data, size_t size)
{
    CUdeviceptr address = device_new(size);

    OK(cuMemcpyHtoD(address, data, size));
    OK(cuStreamSynchronize(NULL));
    return (void *)address;
}

void *on_device(cudaDataType type, const Number *numbers, size_t count)
{
    return upload(on_host(type, numbers, count), count * vgpu_data_type_size(type));
}

void check_numbers(cudaDataType type, const void *values, const Number *expected, size_t count)
{
    size_t size = vgpu_data_type_size(type);
    char *copy = pageable_new(count * size);
    CUmemorytype where = 0;

    cuPointerGetAttribute(&where, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)values);
    if (where == CU_MEMORYTYPE_DEVICE)
        OK(cuMemcpyDtoH(copy, (CUdeviceptr)values, count * size));
    else
        memcpy(copy, values, count * size);
    for (size_t i = 0; i < count; i++) {
        Number have = decode(type, copy + i * size), want = as(type, expected[i]);
        bool close = cabs(have - want) < 1e-4;

        if (!close) {
            printf("# number %zu is %g%+gi, not %g%+gi\n", i, creal(have), cimag(have), creal(want),
                   cimag(want));
            fflush(stdout);
            CHECK(close);
            return;
        }
    }
}

void *scalar(cudaDataType type, Number value, bool device)
{
    return (device ? on_device : on_host)(type, &value, 1);
}

void *batch_of(const void *first, size_t step)
{
    const char *addresses[BATCH];

    for (size_t i = 0; i < BATCH; i++)
        addresses[i] = (const char *)first + i * step;
    return upload(addresses, sizeof addresses);
}

/* Each part is -1, 0 or 1. */
static Number element(cudaDataType type, char matrix, int index)
{
    const uint8_t *bytes = noise(matrix);

    return as(type, bytes[index] % 3 - 1 + (bytes[index] / 3 % 3 - 1) * I);
}

static void *matrices(cudaDataType type, char matrix, int count)
{
    static Number numbers[BATCH * M * K];

    for (int i = 0; i < BATCH * count; i++)
        numbers[i] = element(type, matrix, i);
    return on_device(type, numbers, (size_t)BATCH * count);
}

Product product_new(cudaDataType input, cudaDataType output)
{
    return (Product){input, output, matrices(input, 'A', M * K), matrices(input, 'B', K * N),
                     matrices(output, 'C', M * N)};
}

void product_check(Product product, int count, Number alpha, Number beta, const Number *bias)
{
    Number expected[BATCH * M * N];

    for (int i = 0; i < BATCH * M * N; i++) {
        int batch = i / (M * N), row = i % M, column = i / M;
        Number sum = 0;

        for (int k = 0; k < K; k++)
            sum += element(product.input, 'A', (batch * K + k) * M + row) *
                   element(product.input, 'B', column * K + k);
        expected[i] = element(product.output, 'C', i);
        if (batch < count)
            expected[i] = as(product.output, alpha) * sum + as(product.output, beta) * expected[i] +
                          (bias ? bias[row] : 0);
    }
    OK(cuCtxSynchronize());
    check_numbers(product.output, product.c, expected, LENGTH(expected));
}

cublasHandle_t blas_new(CUstream *stream)
{
    cublasHandle_t handle;

    MUST(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    if (stream) {
        *stream = stream_new(CU_STREAM_NON_BLOCKING);
        BLAS(cublasSetStream(handle, *stream));
    }
    return handle;
}

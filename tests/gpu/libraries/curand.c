/* SPDX-License-Identifier: MIT */
/* cuRAND's generators. The cases named host_ need no GPU. */
#include <curand.h>
#include <math.h>

#include "tests/gpu/driver/harness.h"

#define RAND(call) EQUAL(call, CURAND_STATUS_SUCCESS)
#define COUNT ((size_t)1 << 17)
#define DIMENSIONS 20000

typedef curandStatus_t (*Create)(curandGenerator_t *generator, curandRngType_t type);

static curandGenerator_t seeded(Create create, curandRngType_t type)
{
    curandGenerator_t generator;

    RAND(create(&generator, type));
    RAND(curandSetPseudoRandomGeneratorSeed(generator, 42));
    return generator;
}

static void *on_device(size_t size)
{
    return (void *)device_new(size); // NOLINT(performance-no-int-to-ptr)
}

static void *download(const void *from, size_t size)
{
    void *copy = pageable_new(size);

    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(copy, (CUdeviceptr)from, size));
    return copy;
}

static void check_moments(const double *values, double mean, double variance)
{
    double sum = 0, squares = 0;

    for (size_t i = 0; i < COUNT; i++) {
        sum += values[i];
        squares += (values[i] - mean) * (values[i] - mean);
    }
    CHECK(fabs(sum / COUNT / mean - 1) < 0.02);
    CHECK(fabs(squares / COUNT / variance - 1) < 0.05);
}

CASE(host_version)
{
    int version = 0, major = 0;

    RAND(curandGetVersion(&version));
    RAND(curandGetProperty(MAJOR_VERSION, &major));
    EQUAL(major, CURAND_VER_MAJOR);
    EQUAL(version / 1000, major);
}

CASE(host_generators_fill_any_host_memory)
{
    curandGenerator_t generator = seeded(curandCreateGeneratorHost, CURAND_RNG_PSEUDO_XORWOW);

    for (int round = 0; round < 4; round++) {
        double *values = (round % 2 ? pinned_new : pageable_new)((COUNT + 1) * sizeof *values);

        RAND(curandGenerateNormalDouble(generator, values, COUNT, 5, 2));
        check_moments(values, 5, 4);
        CHECK(values[COUNT - 1] != 0 && values[COUNT] == 0);
    }
    RAND(curandDestroyGenerator(generator));
}

/* Sobol's first dimension counts in Gray code, with the bits reversed. */
CASE(host_sobol_sequence)
{
    curandGenerator_t generator;
    unsigned values[64];

    RAND(curandCreateGeneratorHost(&generator, CURAND_RNG_QUASI_SOBOL32));
    RAND(curandSetGeneratorOffset(generator, 3));
    RAND(curandGenerate(generator, values, LENGTH(values)));
    for (unsigned i = 0; i < LENGTH(values); i++) {
        unsigned gray = (i + 3) ^ (i + 3) >> 1, reversed = 0;

        for (int bit = 0; bit < 32; bit++)
            reversed |= (gray >> bit & 1) << (31 - bit);
        EQUAL(values[i], reversed);
    }

    RAND(curandSetQuasiRandomGeneratorDimensions(generator, 3));
    EQUAL(curandGenerate(generator, values, LENGTH(values)), CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    EQUAL(curandSetPseudoRandomGeneratorSeed(generator, 42), CURAND_STATUS_TYPE_ERROR);
}

CASE(host_tables)
{
    curandDirectionVectors32_t *narrow, *again;
    curandDirectionVectors64_t *wide;
    unsigned long long *wide_constants;
    unsigned *constants;

    RAND(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    RAND(curandGetDirectionVectors32(&again, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    RAND(curandGetDirectionVectors64(&wide, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
    CHECK(again == narrow);
    for (int i = 0; i < 32; i++) {
        EQUAL(narrow[0][i], 1U << (31 - i));
        EQUAL(narrow[DIMENSIONS - 1][i], wide[DIMENSIONS - 1][i] >> 32);
    }
    EQUAL(curandGetDirectionVectors32(&again, CURAND_DIRECTION_VECTORS_64_JOEKUO6),
          CURAND_STATUS_OUT_OF_RANGE);

    RAND(curandGetScrambleConstants32(&constants));
    RAND(curandGetScrambleConstants64(&wide_constants));
    CHECK(constants[DIMENSIONS - 1] && wide_constants[DIMENSIONS - 1]);
}

CASE(device_generators_match_the_hosts)
{
    const curandRngType_t types[] = {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A,
                                     CURAND_RNG_PSEUDO_PHILOX4_32_10};
    size_t size = COUNT * sizeof(unsigned);
    unsigned *expected = pageable_new(size), *values = on_device(size);

    for (size_t i = 0; i < LENGTH(types); i++) {
        curandGenerator_t host = seeded(curandCreateGeneratorHost, types[i]);
        curandGenerator_t device = seeded(curandCreateGenerator, types[i]);

        RAND(curandSetStream(device, stream_new(0)));
        for (int round = 0; round < 3; round++) {
            note("type %d, round %d", types[i], round);
            RAND(curandGenerate(host, expected, COUNT));
            RAND(curandGenerate(device, values, COUNT));
            SAME_BYTES(download(values, size), expected, size);
        }
        RAND(curandDestroyGenerator(host));
        RAND(curandDestroyGenerator(device));
    }
}

CASE(device_distributions)
{
    curandGenerator_t generator = seeded(curandCreateGenerator, CURAND_RNG_PSEUDO_DEFAULT);
    size_t size = COUNT * sizeof(double);
    void *values = on_device(size);
    double *widened = pageable_new(size);

    RAND(curandGenerateSeeds(generator));
    RAND(curandGenerateUniformDouble(generator, values, COUNT));
    check_moments(download(values, size), 0.5, 1.0 / 12);
    RAND(curandGenerateLogNormalDouble(generator, values, COUNT, 0, 0.5));
    check_moments(download(values, size), exp(0.125), (exp(0.25) - 1) * exp(0.25));

    RAND(curandGeneratePoisson(generator, values, COUNT, 7));
    const unsigned *counts = download(values, size);
    for (size_t i = 0; i < COUNT; i++)
        widened[i] = counts[i];
    check_moments(widened, 7, 7);
    EQUAL(curandGenerateNormal(generator, values, 3, 0, 1), CURAND_STATUS_LENGTH_NOT_MULTIPLE);
}

/* Kernels take a distribution as a pointer. */
CASE(device_holds_a_poisson_distribution)
{
    curandDiscreteDistribution_t distribution;
    CUmemorytype type = 0;

    RAND(curandCreatePoissonDistribution(7, &distribution));
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)distribution));
    EQUAL(type, CU_MEMORYTYPE_DEVICE);
    RAND(curandDestroyDistribution(distribution));
}

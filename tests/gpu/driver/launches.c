/* SPDX-License-Identifier: MIT */
/* Every form of launch, the errors that the call itself gives, and device printf. */
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

#define PACKED(buffer, size)                                                                       \
    ((void *[]){CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE,               \
                &(size_t){size}, CU_LAUNCH_PARAM_END})

typedef struct MixedArguments {
    char c;
    double d;
    short s;
    Aligned a;
    float f;
    Mixed *out;
} MixedArguments;

static MixedArguments mixed_arguments(void)
{
    return (MixedArguments){'c', 0.125, -2, {3, 'l'}, 4.5f, pinned_new(sizeof(Mixed))};
}

static void check_mixed(const Mixed *seen)
{
    OK(cuCtxSynchronize());
    CHECK(seen->c == 'c' && seen->d == 0.125 && seen->s == -2 && seen->f == 4.5f);
    CHECK(seen->a.first == 3 && seen->a.last == 'l');
}

static void check_shape(const Shape *seen, Shape expected)
{
    OK(cuCtxSynchronize());
    SAME_BYTES(seen, &expected, sizeof expected);
}

static CUresult launch_shape(CUfunction function, Shape shape)
{
    return cuLaunchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
                          shape.block[1], shape.block[2], shape.shared_bytes, NULL, NULL, NULL);
}

CASE(launch_adds_vectors)
{
    enum {
        COUNT = 100003,
        BYTES = COUNT * sizeof(int)
    };
    CUdeviceptr a = device_new(BYTES), sum = device_new(BYTES);
    int *in = pageable_new(BYTES), *out = pageable_new(BYTES);

    for (int i = 0; i < COUNT; i++)
        in[i] = i;
    OK(cuMemcpyHtoD(a, in, BYTES));
    LAUNCH("add", (COUNT + 255) / 256, 256, NULL, &a, &a, &sum, &(int){COUNT});
    OK(cuMemcpyDtoH(out, sum, BYTES));
    for (int i = 0; i < COUNT; i++)
        EQUAL(out[i], 2 * i);
}

CASE(launch_mixed_alignments)
{
    MixedArguments in = mixed_arguments();
    size_t offset, size;

    LAUNCH("mixed", 1, 1, NULL, &in.c, &in.d, &in.s, &in.a, &in.f, &in.out);
    check_mixed(in.out);
    OK(cuFuncGetParamInfo(kernel("mixed"), 3, &offset, &size));
    CHECK(offset == offsetof(MixedArguments, a) && size == sizeof in.a);
    GIVES(INVALID_VALUE, cuFuncGetParamInfo(kernel("mixed"), 6, &offset, &size));
}

CASE(launch_packed_arguments)
{
    MixedArguments in = mixed_arguments();

    OK(cuLaunchKernel(kernel("mixed"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, PACKED(&in, sizeof in)));
    check_mixed(in.out);
}

CASE(launch_takes_big_arguments_at_the_call)
{
    Big in, *out = pinned_new(sizeof *out);
    CUfunction big = kernel("big");
    Gate *gate = gate_close(NULL);

    memcpy(&in, noise(1), sizeof in);
    OK(cuLaunchKernel(big, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&in, &out}, NULL));
    memset(&in, 0, sizeof in);
    gate_open(gate);
    OK(cuCtxSynchronize());
    SAME_BYTES(out, noise(1), sizeof *out);
}

CASE(launch_shape_arrives)
{
    Shape *seen = pinned_new(sizeof *seen);

    OK(cuLaunchKernel(kernel("shape"), 2, 3, 4, 5, 6, 7, 1024, NULL, (void *[]){&seen}, NULL));
    check_shape(seen, (Shape){{2, 3, 4}, {5, 6, 7}, 1024});
}

CASE(launch_ex_with_attributes)
{
    Shape *seen = pinned_new(sizeof *seen);
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = -1},
        {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1},
    };
    CUlaunchConfig config = {4, 3, 2, 8, 4, 2, 512, stream_new(0), attributes, LENGTH(attributes)};

    OK(cuLaunchKernelEx(&config, kernel("shape"), (void *[]){&seen}, NULL));
    check_shape(seen, (Shape){{4, 3, 2}, {8, 4, 2}, 512});
    config.gridDimX = 100000;
    GIVES(COOPERATIVE_LAUNCH_TOO_LARGE, cuLaunchKernelEx(&config, kernel("empty"), NULL, NULL));
}

CASE(launch_clusters)
{
    CUdeviceptr counter = device_new(sizeof(int));
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {2, 1, 1}};
    CUlaunchConfig config = {4, 1, 1, 32, 1, 1, 0, NULL, &cluster, 1};
    int supported, size, clusters;

    OK(cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0));
    if (!supported)
        skip("the device has no clusters");
    OK(cuLaunchKernelEx(&config, kernel("increment"), (void *[]){&counter}, NULL));
    OK(cuOccupancyMaxPotentialClusterSize(&size, kernel("increment"), &config));
    OK(cuOccupancyMaxActiveClusters(&clusters, kernel("increment"), &config));
    CHECK(size >= 2 && clusters > size);
    config.gridDimX = 3;
    GIVES(INVALID_CLUSTER_SIZE,
          cuLaunchKernelEx(&config, kernel("increment"), (void *[]){&counter}, NULL));
    EQUAL(read_int(counter), 4 * 32);
}

CASE(launch_cooperative)
{
    CUdeviceptr counter = device_new(sizeof(int));
    CUfunction increment = kernel("increment");
    void *arguments[] = {&counter};

    OK(cuLaunchCooperativeKernel(increment, 2, 1, 1, 64, 1, 1, 0, NULL, arguments));
    GIVES(COOPERATIVE_LAUNCH_TOO_LARGE,
          cuLaunchCooperativeKernel(increment, 100000, 1, 1, 64, 1, 1, 0, NULL, arguments));
    EQUAL(read_int(counter), 2 * 64);
}

CASE(launch_refuses_bad_shapes)
{
    static const Shape bad[] = {
        {{0, 1, 1}, {1, 1, 1}, 0},         {{1, 1, 1}, {1, 0, 1}, 0},
        {{1, 1, 1}, {1025, 1, 1}, 0},      {{1, 1, 1}, {1, 1, 65}, 0},
        {{1, 1, 1}, {32, 32, 2}, 0},       {{1, 65536, 1}, {1, 1, 1}, 0},
        {{1, 1, 65536}, {1, 1, 1}, 0},     {{1u << 31, 1, 1}, {1, 1, 1}, 0},
        {{1, 1, 1}, {65536, 65536, 1}, 0}, {{1, 1, 1}, {1, 1, 1}, 48 * KIB + 1},
    };

    for (size_t i = 0; i < LENGTH(bad); i++) {
        note("shape %zu", i);
        GIVES(INVALID_VALUE, launch_shape(kernel("empty"), bad[i]));
    }
    OK(launch_shape(kernel("empty"), (Shape){{1, 65535, 1}, {1, 1, 64}, 48 * KIB}));
}

CASE(launch_keeps_to_the_kernels_bounds)
{
    int most;

    OK(cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel("narrow")));
    EQUAL(most, NARROW_THREADS);
    OK(launch_shape(kernel("narrow"), (Shape){{1, 1, 1}, {NARROW_THREADS, 1, 1}, 0}));
    GIVES(INVALID_VALUE,
          launch_shape(kernel("narrow"), (Shape){{1, 1, 1}, {NARROW_THREADS + 1, 1, 1}, 0}));
}

CASE(launch_refuses_bad_arguments)
{
    CUdeviceptr counter = device_new(sizeof(int));
    CUfunction increment = kernel("increment");

    GIVES(INVALID_HANDLE, launch_shape(NULL, (Shape){{1, 1, 1}, {1, 1, 1}, 0}));
    GIVES(INVALID_VALUE, launch_shape(increment, (Shape){{1, 1, 1}, {1, 1, 1}, 0}));
    GIVES(INVALID_VALUE, cuLaunchKernel(increment, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&counter},
                                        PACKED(&counter, sizeof counter)));
    EQUAL(read_int(counter), 0);
}

CASE(launch_after_raising_shared_memory)
{
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    const Shape large = {{1, 1, 1}, {1, 1, 1}, 64 * KIB};
    CUlibrary library;
    CUkernel empty, narrow;
    CUfunction function;
    int value;

    OK(cuLibraryLoadData(&library, fatbin.start, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&empty, library, "empty"));
    OK(cuKernelGetFunction(&function, empty));
    GIVES(INVALID_VALUE, launch_shape(function, large));
    GIVES(INVALID_VALUE, cuFuncSetAttribute(function, limit, 1 << 30));
    OK(cuFuncSetAttribute(function, limit, large.shared_bytes));
    OK(cuFuncGetAttribute(&value, limit, function));
    EQUAL(value, large.shared_bytes);
    OK(launch_shape(function, large));
    OK(launch_shape((CUfunction)empty, large));

    OK(cuLibraryGetKernel(&narrow, library, "narrow"));
    GIVES(INVALID_VALUE, launch_shape((CUfunction)narrow, large));
    OK(cuKernelSetAttribute(limit, large.shared_bytes, narrow, 0));
    OK(cuKernelGetAttribute(&value, limit, narrow, 0));
    EQUAL(value, large.shared_bytes);
    OK(launch_shape((CUfunction)narrow, large));
}

static size_t shared_bytes_for(int threads)
{
    return threads > 256 ? MIB : 0;
}

CASE(launch_occupancy)
{
    int small, large, grid, block;

    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&small, kernel("fill"), 128, 0));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&large, kernel("fill"), 128, 40 * KIB));
    CHECK(small > large && large > 0);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("narrow"), NULL, 0, 0));
    CHECK(grid > 0 && block == NARROW_THREADS);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("fill"), shared_bytes_for, 0, 0));
    EQUAL(block, 256);
}

CASE(launch_burst_loses_nothing)
{
    enum {
        LAUNCHES = 30000
    };
    CUdeviceptr counter = device_new(sizeof(int));
    CUfunction increment = kernel("increment");

    for (int i = 0; i < LAUNCHES; i++)
        OK(cuLaunchKernel(increment, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&counter}, NULL));
    EQUAL(read_int(counter), LAUNCHES);
}

CASE(launch_prints_by_the_synchronization)
{
    int file = memfd_create("stdout", 0), saved = dup(STDOUT_FILENO);
    CUfunction print = kernel("print");
    CUresult status;
    char text[128] = "";

    dup2(file, STDOUT_FILENO);
    cuLaunchKernel(print, 1, 1, 1, 2, 1, 1, 0, NULL, (void *[]){&(int){42}}, NULL);
    status = cuCtxSynchronize();
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    OK(status);
    EQUAL(pread(file, text, sizeof text - 1, 0), 2 * strlen("thread 0 says 42\n"));
    CHECK(strstr(text, "thread 0 says 42\n") && strstr(text, "thread 1 says 42\n"));
}

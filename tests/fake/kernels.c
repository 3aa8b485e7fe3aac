/* SPDX-License-Identifier: MIT */
/* Compiles kernels.cu as C, and runs its kernels one thread at a time. */
#include <stdio.h>

#include "tests/fake/fake.h"

typedef struct Dimensions {
    unsigned x, y, z;
} Dimensions;

typedef struct Running {
    const Variables *variables;
    unsigned shared_bytes;
    GString *printed;
    CUresult fault;
} Running;

static _Thread_local Dimensions gridDim, blockDim, blockIdx, threadIdx;
static _Thread_local Running running;

#define __device__
#define __launch_bounds__(threads)
#define __nanosleep(ns) g_usleep((ns) / 1000)
#define __threadfence_system() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define KERNEL static void
#define atomicAdd(address, amount) __atomic_fetch_add(address, amount, __ATOMIC_RELAXED)
#undef printf
#define printf(...) g_string_append_printf(running.printed, __VA_ARGS__)
#define device_counter (*running.variables->counter)
#define constant_table (running.variables->table)
#define managed_counter (*running.variables->managed)
#define now_ns() (1000ull * g_get_monotonic_time())
#define dynamic_shared_bytes() running.shared_bytes
#define store_to_bad_address() (running.fault = CUDA_ERROR_ILLEGAL_ADDRESS)
#define linear_texel(texture, x) texture_read(texture, x, 0)
#define texel texture_read
#define store_texel surface_write

#include "tests/bench/kernels.cu" // NOLINT(bugprone-suspicious-include)
#include "tests/gpu/kernels.cu"   // NOLINT(bugprone-suspicious-include)

/* Each kernel's name, and the number and types of its parameters. */
#define KERNELS(X)                                                                                 \
    X(empty, 0, void)                                                                              \
    X(narrow, 0, void)                                                                             \
    X(increment, 1, int *)                                                                         \
    X(append_digit, 2, int *, int)                                                                 \
    X(fill, 3, int *, int, int)                                                                    \
    X(add, 4, int *, int *, int *, int)                                                            \
    X(mixed, 6, char, double, short, Aligned, float, Mixed *)                                      \
    X(big, 2, Big, Big *)                                                                          \
    X(shape, 1, Shape *)                                                                           \
    X(spin, 1, int)                                                                                \
    X(wait_for_flag, 3, int *, int *, int)                                                         \
    X(print, 1, int)                                                                               \
    X(fault, 0, void)                                                                              \
    X(use_globals, 1, int *)                                                                       \
    X(add_to_managed, 1, int)                                                                      \
    X(read_linear_texture, 2, CUtexObject, int *)                                                  \
    X(read_texture, 3, CUtexObject, int *, int)                                                    \
    X(write_surface, 3, CUsurfObject, int *, int)                                                  \
    X(count_launch, 1, unsigned *)                                                                 \
    X(churn, 4, unsigned *, unsigned, int, Span *)

/* Applies F to each parameter, with the separator that S() gives. Fields count down to p1. */
#define EACH0(F, S, name, type)
#define EACH1(F, S, name, type) F(name, p1, type)
#define EACH2(F, S, name, type, ...) F(name, p2, type) S() EACH1(F, S, name, __VA_ARGS__)
#define EACH3(F, S, name, type, ...) F(name, p3, type) S() EACH2(F, S, name, __VA_ARGS__)
#define EACH4(F, S, name, type, ...) F(name, p4, type) S() EACH3(F, S, name, __VA_ARGS__)
#define EACH5(F, S, name, type, ...) F(name, p5, type) S() EACH4(F, S, name, __VA_ARGS__)
#define EACH6(F, S, name, type, ...) F(name, p6, type) S() EACH5(F, S, name, __VA_ARGS__)
#define COMMA() ,
#define NOTHING()

#define POINTER_CLASS __builtin_classify_type((void *)0)
#define FIELD(name, field, type) type field;
#define ARGUMENT(name, field, type) ((const struct name *)arguments)->field
#define PARAM(name, field, type)                                                                   \
    {offsetof(struct name, field), sizeof(type),                                                   \
     __builtin_classify_type(((struct name *)0)->field) == POINTER_CLASS},

/* A kernel's arguments are laid out as a structure's fields are. */
#define DEFINE(name, count, ...)                                                                   \
    struct name {                                                                                  \
        EACH##count(FIELD, NOTHING, name, __VA_ARGS__)                                             \
    };                                                                                             \
    static void run_##name(G_GNUC_UNUSED const void *arguments)                                    \
    {                                                                                              \
        name(EACH##count(ARGUMENT, COMMA, name, __VA_ARGS__));                                     \
    }

#define DESCRIBE(name, count, ...)                                                                 \
    {#name, run_##name, {EACH##count(PARAM, NOTHING, name, __VA_ARGS__){0, 0, false}}},

KERNELS(DEFINE)

const Builtin builtins[] = {KERNELS(DESCRIBE)};
const unsigned n_builtins = G_N_ELEMENTS(builtins);

/* Steps through all positions, and ends at the first again. */
static bool advance(Dimensions *at, Dimensions size)
{
    return (at->x = (at->x + 1) % size.x) || (at->y = (at->y + 1) % size.y) ||
           (at->z = (at->z + 1) % size.z);
}

CUresult kernel_run(const CUDA_KERNEL_NODE_PARAMS_v3 *launch, GString *printed)
{
    const Builtin *builtin = launch->func->builtin;
    const void *arguments = launch->kernelParams[0];

    if (builtin->run_thread == run_empty)
        return CUDA_SUCCESS;
    for (unsigned i = 0; builtin->params[i].size; i++)
        if (builtin->params[i].is_pointer)
            REQUIRE(device_reaches(*(CUdeviceptr *)launch->kernelParams[i], 1), ILLEGAL_ADDRESS);

    running = (Running){launch->func->variables, launch->sharedMemBytes, g_string_new(NULL), 0};
    gridDim = (Dimensions){launch->gridDimX, launch->gridDimY, launch->gridDimZ};
    blockDim = (Dimensions){launch->blockDimX, launch->blockDimY, launch->blockDimZ};
    driver_unlock();
    do
        builtin->run_thread(arguments);
    while (advance(&threadIdx, blockDim) || advance(&blockIdx, gridDim));
    driver_lock();
    g_string_append(printed, running.printed->str);
    g_string_free(running.printed, TRUE);
    return running.fault;
}

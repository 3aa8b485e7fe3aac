/* SPDX-License-Identifier: MIT */
/* Named cases, and checks that end only their own case. */
#pragma once

#include <string>
#include <vector>

#include <stdio.h>
#include <string.h>

#include "tests/gpu/runtime/cuda12.cuh"

enum class Needs {
    ANY,
    GPU,       /* the simulated driver cannot run it */
    SIMULATOR, /* it faults, or needs a second device */
    PARENT,    /* it runs only when another case starts it as a process */
};

struct Case {
    const char *name;
    Needs needs;
    void (*run)();

    static std::vector<Case> &all()
    {
        static std::vector<Case> cases;
        return cases;
    }
};

#define CASE_ON(needs, name)                                                                       \
    static void case_##name();                                                                     \
    static const bool listed_##name = (Case::all().push_back({#name, needs, case_##name}), true);  \
    static void case_##name()
#define CASE(name) CASE_ON(Needs::ANY, name)
#define GPU_CASE(name) CASE_ON(Needs::GPU, name)
#define SIMULATOR_CASE(name) CASE_ON(Needs::SIMULATOR, name)
#define CHILD_CASE(name) CASE_ON(Needs::PARENT, name)

struct Abandoned {
};
static bool case_failed;

static bool compare(long long got, long long wanted, const char *what, const char *file, int line)
{
    if (got != wanted) {
        printf("  %s:%d: %s gave %lld, expected %lld\n", basename(file), line, what, got, wanted);
        case_failed = true;
    }
    return got == wanted;
}

/* A wrong value is reported and the case goes on. A call that had to work ends it. */
#define EQUAL(got, wanted) compare((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define TRUE(condition) compare(!!(condition), true, #condition, __FILE__, __LINE__)
#define OK(call)                                                                                   \
    do {                                                                                           \
        if (!compare(call, 0, #call, __FILE__, __LINE__))                                          \
            throw Abandoned();                                                                     \
    } while (0)
/* The call must return the error, and also leave it as the last one. */
#define FAILS(call, error)                                                                         \
    do {                                                                                           \
        bool expected = compare(call, error, #call, __FILE__, __LINE__);                           \
        cudaError_t last_error = cudaGetLastError();                                               \
        if (expected)                                                                              \
            EQUAL(last_error, error);                                                              \
    } while (0)
/* Reports the first of `count` values that is wrong. Both expressions may use `i`. */
#define EACH(count, got, wanted)                                                                   \
    for (int i = 0; i < (int)(count); i++)                                                         \
        if (!EQUAL(got, wanted)) {                                                                 \
            printf("    at index %d\n", i);                                                        \
            break;                                                                                 \
        }

/* Runs a CHILD_CASE, which finds `argument` in child_argument, and returns what it printed. */
static std::string run_child(const char *name, const std::string &argument = "");
static std::string child_argument;

using Ints = std::vector<int>;

static Ints counting(size_t count, int first = 1)
{
    Ints values(count);

    for (int &value : values)
        value = first++;
    return values;
}

static Ints download(const void *device, size_t count)
{
    Ints values(count);

    OK(cudaMemcpy(values.data(), device, count * sizeof(int), cudaMemcpyDeviceToHost));
    return values;
}

/* Device memory that starts with known contents. */
struct Buffer {
    int *data = nullptr;
    size_t count, bytes;

    explicit Buffer(const Ints &values) : count(values.size()), bytes(count * sizeof(int))
    {
        OK(cudaMalloc(&data, bytes));
        OK(cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice));
        OK(cudaDeviceSynchronize());
    }
    explicit Buffer(size_t zeroes = 1) : Buffer(Ints(zeroes))
    {
    }
    Buffer(const Buffer &) = delete;
    ~Buffer()
    {
        EQUAL(cudaFree(data), cudaSuccess);
    }
    operator int *() const
    {
        return data;
    }
    Ints read() const
    {
        OK(cudaDeviceSynchronize());
        return download(data, count);
    }
};

/* Owns a handle that a case creates. */
template <typename T, cudaError_t (*destroy)(T)> struct Owned {
    T handle{};

    Owned() = default;
    Owned(const Owned &) = delete;
    ~Owned()
    {
        if (handle)
            EQUAL(destroy(handle), cudaSuccess);
    }
    operator T() const
    {
        return handle;
    }
    T *out()
    {
        return &handle;
    }
};

using Array = Owned<cudaArray_t, cudaFreeArray>;
using Exec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using Texture = Owned<cudaTextureObject_t, cudaDestroyTextureObject>;

struct Stream : Owned<cudaStream_t, cudaStreamDestroy> {
    explicit Stream(unsigned flags = cudaStreamNonBlocking)
    {
        OK(cudaStreamCreateWithFlags(out(), flags));
    }
};

struct Event : Owned<cudaEvent_t, cudaEventDestroy> {
    explicit Event(unsigned flags = cudaEventDefault)
    {
        OK(cudaEventCreateWithFlags(out(), flags));
    }
};

struct Pinned : Owned<void *, cudaFreeHost> {
    int *data;

    explicit Pinned(size_t zeroes = 1)
    {
        OK(cudaMallocHost(out(), zeroes * sizeof(int)));
        data = (int *)memset(handle, 0, zeroes * sizeof(int));
    }
};

static int attribute(cudaDeviceAttr name)
{
    int value;

    OK(cudaDeviceGetAttribute(&value, name, 0));
    return value;
}

static const cudaMemLocation first_device = {cudaMemLocationTypeDevice, 0};

static void count_call(void *calls)
{
    __atomic_fetch_add((int *)calls, 1, __ATOMIC_SEQ_CST);
}

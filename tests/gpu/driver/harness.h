/* SPDX-License-Identifier: MIT */
/*
 * Named cases on the driver API. They need libc and libcuda.so.1 alone, so that one binary runs
 * natively, through vgpu and on the simulated driver.
 *
 * A case starts with device 0's primary context current and kernels.cu loaded. It need not free
 * what it makes. After a case that fails, hangs or crashes, the rest run in a new process.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/kernels.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

#define CASE(name)                                                                                 \
    static void case_##name(void);                                                                 \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, case_##name, false);                                                       \
    }                                                                                              \
    static void case_##name(void)

/* The part of one process in a test of several. It runs only when it is named. */
#define ROLE(name)                                                                                 \
    static void role_##name(void);                                                                 \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, role_##name, true);                                                        \
    }                                                                                              \
    static void role_##name(void)

/* OK and MUST end the case when they fail. The others let it go on. */
#define OK(call) check_status(CUDA_SUCCESS, call, #call, __FILE__, __LINE__, true)
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
#define GIVES(error, call) check_status(CUDA_ERROR_##error, call, #call, __FILE__, __LINE__, false)
#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected)                                                                    \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define SAME_BYTES(actual, expected, size) check_bytes(actual, expected, size, __FILE__, __LINE__)

/* Launches a kernel of kernels.cu, given the addresses of its arguments. */
#define LAUNCH(name, blocks, threads, stream, ...)                                                 \
    OK(cuLaunchKernel(kernel(name), blocks, 1, 1, threads, 1, 1, 0, stream,                        \
                      (void *[]){__VA_ARGS__}, NULL))

/* harness.c */

void add_case(const char *name, void (*run)(void), bool is_role);
void check_status(CUresult expected, CUresult actual, const char *text, const char *file, int line,
                  bool fatal);
void check_equal(long long actual, long long expected, const char *text, const char *file,
                 int line);
void check_bytes(const void *actual, const void *expected, size_t size, const char *file, int line);
_Noreturn void give_up(const char *text, const char *file, int line);
/* Says what a loop is at. Failures show it. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
_Noreturn void skip(const char *reason);
void skip_unless_vgpu(void);
/* The case leaves the process unfit for another. */
void spoil_process(void);

/* fixture.c */

typedef struct Image {
    const char *start;
    size_t size;
} Image;

/* Holds a stream up, until it is opened or LONGEST_WAIT_MS have passed. */
typedef struct Gate {
    int open;
    int seen_open;
} Gate;

extern CUcontext primary;
extern CUmodule module;
extern Image ptx, cubin, fatbin;

void fixture_set_up(void);
void skip_if_simulated(const char *reason);
void need_second_device(void);
CUfunction kernel(const char *name);
CUfunction function_in(CUmodule from, const char *name);
CUstream stream_new(unsigned flags);
CUevent event_new(unsigned flags);
CUcontext context_new(CUdevice device);
/* These start as zeros. */
CUdeviceptr device_new(size_t size);
void *pinned_new(size_t size);
void *pageable_new(size_t size);
/* Up to 16 MiB that differ with the seed. */
const uint8_t *noise(unsigned seed);
int read_int(CUdeviceptr address);
void append_digit(CUstream stream, CUdeviceptr number, int digit);
/* Checks that `fill`, of any module or library, runs in the current context. */
void check_fill(CUfunction fill);
Gate *gate_close(CUstream stream);
void gate_open(Gate *gate);
/* Whether the flag became nonzero within LONGEST_WAIT_MS. */
bool await(const int *flag);
void sleep_ms(int ms);
void in_thread(void *(*run)(void *), void *data);
/* A path that can be opened until the process ends. */
const char *file_with(Image image);
CUgraphExec instantiate(CUgraph graph);
void run_graph(CUgraphExec exec, CUstream stream);

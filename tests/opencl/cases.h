/* SPDX-License-Identifier: MIT */
/* Named cases that hold for any correct OpenCL platform. They need only libc and the loader. */
#pragma once

#include <CL/cl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NO_EVENTS 0, NULL, NULL

void add_case(const char *name, void (*run)(void));

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

/* These end the case, from any thread. The next one starts in a new process. */
_Noreturn void skip(const char *why);
_Noreturn void differs(const char *file, int line, const char *what, long long got, long long want);

static inline void expect_same(const char *file, int line, const char *what, long long got,
                               long long want)
{
    if (got != want)
        differs(file, line, what, got, want);
}

#define SAME(got, want) expect_same(__FILE__, __LINE__, #got, (long long)(got), (long long)(want))
#define EXPECT(condition) SAME(!!(condition), true)
#define OK(call) SAME(call, CL_SUCCESS)

/* For a call whose last parameter is errcode_ret, which these supply. */
#define MAKE(function, ...)                                                                        \
    ({                                                                                             \
        cl_int function##_status = 1;                                                              \
        __auto_type made_ = function(__VA_ARGS__, &function##_status);                             \
        OK(function##_status);                                                                     \
        made_;                                                                                     \
    })
#define REFUSED(want, function, ...)                                                               \
    ({                                                                                             \
        cl_int function##_status = 1;                                                              \
        EXPECT(!function(__VA_ARGS__, &function##_status));                                        \
        SAME(function##_status, want);                                                             \
    })

/* The answer of a clGet...Info(), which must have the type's size. */
#define INFO(type, function, ...)                                                                  \
    ({                                                                                             \
        type function##_value;                                                                     \
        size_t function##_size = 0;                                                                \
        OK(function(__VA_ARGS__, sizeof(type), &function##_value, &function##_size));              \
        SAME(function##_size, sizeof(type));                                                       \
        function##_value;                                                                          \
    })

#define SET_ARG(kernel, index, type, value)                                                        \
    OK(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))

/* The first GPU, or else the first device. Each case has a new in-order queue. */
extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

void open_device(void);
void need_opencl_3(void);
void need_images(void);
void need_vgpu(void);
cl_command_queue out_of_order_queue(void);

cl_program build(const char *source, const char *options);
/* The program's kernel named "k". */
cl_kernel kernel_of(cl_program program);
/* v[i] = v[i] * factor + 1, with its arguments set. */
cl_kernel scale_kernel(cl_mem buffer, cl_int factor);
void run_kernel(cl_kernel kernel, size_t count);

/* first, first + 1, ... in memory that lasts as long as the case. */
cl_int *sequence(size_t count, cl_int first);
void free_sequences(void);
cl_mem buffer_of(size_t count, cl_int first);
cl_int *read_back(cl_mem buffer, size_t count);
cl_int status_of(cl_event event);
/* Until a callback has made the counter reach the value. */
void await(const atomic_int *counter, int value);

#define EXPECT_SERIES(values, count, first, step)                                                  \
    ({                                                                                             \
        const cl_int *series_ = (values);                                                          \
        for (size_t i_ = 0; i_ < (size_t)(count); i_++)                                            \
            SAME(series_[i_], (first) + (cl_int)i_ * (step));                                      \
    })

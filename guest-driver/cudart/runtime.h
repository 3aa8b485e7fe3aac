/* SPDX-License-Identifier: MIT */
/*
 * The CUDA runtime API, written on the public driver API alone.
 *
 * The exported functions are generated from protocol/api/cudart.api. Each one starts the driver
 * and binds a context if it must, calls rt_NAME(), and keeps a failure as the thread's last
 * error. So an rt_NAME() only translates. Sticky errors are the driver's: it goes on returning
 * them.
 *
 * Streams, events, arrays, graphs and kernels are the driver's own handles, and a device's
 * ordinal is its CUdevice.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include <cuda.h>
#include <cudaProfiler.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

/* These sources are built once with the headers of each version. */
#define RT_CUDA_12 (CUDART_VERSION < 13000)

#define RT_EXPORT __attribute__((visibility("default")))
#define RT_LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define RT_SAME_FIELD(ours, our_field, theirs, their_field)                                        \
    (offsetof(ours, our_field) == offsetof(theirs, their_field) &&                                 \
     sizeof(__typeof__(((ours *)0)->our_field)) == sizeof(__typeof__(((theirs *)0)->their_field)))

/* A cudaError_t or a CUresult: the two APIs give one failure one number. */
typedef int RtStatus;

#define RT_TRY(call)                                                                               \
    do {                                                                                           \
        RtStatus tried_ = (call);                                                                  \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

/* Where a copy or a fill goes. A synchronous one has a stream only if it is the per-thread one. */
typedef struct {
    CUstream stream;
    bool async;
} RtOrder;

typedef struct {
    CUcontext context; /* what was current at the last call */
    unsigned epoch;    /* rt_epoch at that time */
    int device;
    bool primary;      /* `context` is the primary context of `device` */
    bool device_known; /* otherwise, the first device that works will be taken */
    cudaError_t last_error;
} RtThread;

typedef struct {
    cudaError_t code;
    const char *name;
    const char *words;
} RtError;

#pragma GCC visibility push(hidden)

/* Loading with dlopen takes this from glibc's small reserve of static TLS: keep it small. */
#define RT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#if RT_CUDA_12
#include "cudart12-calls.h"
#else
#include "cudart13-calls.h"
#endif

/* context.c */

extern RT_THREAD_LOCAL RtThread rt_thread;
/* Zero until the driver has started; changes when a primary context is reset. */
extern atomic_uint rt_epoch;
extern int rt_device_count;

RtStatus rt_start_driver(void);
RtStatus rt_start_failure(void);
RtStatus rt_bind_context(void);
RtStatus rt_primary_context(int device, CUcontext *context);
bool rt_forget_dead_contexts(void);
bool rt_exiting(void);

static inline RtStatus rt_need_driver(void)
{
    return atomic_load_explicit(&rt_epoch, memory_order_acquire) ? 0 : rt_start_driver();
}

/* The program may change the current context through the driver at any time, so ask. */
static inline bool rt_context_is_bound(void)
{
    CUcontext current;

    return rt_thread.context &&
           rt_thread.epoch == atomic_load_explicit(&rt_epoch, memory_order_relaxed) &&
           !cuCtxGetCurrent(&current) && current == rt_thread.context;
}

static inline RtStatus rt_need_context(void)
{
    return rt_context_is_bound() ? 0 : rt_bind_context();
}

/* If the program reset a primary context through the driver, a second try revives it. */
static inline bool rt_should_retry(RtStatus status)
{
    return status == cudaErrorContextIsDestroyed && rt_forget_dead_contexts();
}

static inline RtStatus rt_check_device(int device)
{
    return device >= 0 && device < rt_device_count ? cudaSuccess : cudaErrorInvalidDevice;
}

static inline cudaStream_t rt_per_thread(cudaStream_t stream)
{
    return stream ?: cudaStreamPerThread;
}

/* error.c */

extern const RtError rt_errors[]; /* generated; ends with a null name */

cudaError_t rt_fail(RtStatus status);
cudaError_t rt_refuse(const char *name, atomic_flag *said);

static inline cudaError_t rt_finish(RtStatus status)
{
    return status ? rt_fail(status) : cudaSuccess;
}

/* registry.c. A `func` is a kernel's host function, or already a CUkernel. */

RtStatus rt_kernel(const void *func, CUkernel *kernel);
RtStatus rt_function(const void *func, CUfunction *function);
/* The host function of a kernel that either handle names, or null. */
const void *rt_host_function(CUkernel kernel, CUfunction function);
RtStatus rt_variable(const void *symbol, CUdeviceptr *address, size_t *size);

/* image.c */

RtStatus rt_load_image(const void *fat_binary, CUlibrary *library);

#pragma GCC visibility pop

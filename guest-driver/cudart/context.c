/* SPDX-License-Identifier: MIT */
/*
 * Which context a thread's calls run in.
 *
 * - Whatever context is current is used, whoever made it.
 * - With none, the thread gets the primary context of its device.
 * - The runtime holds one reference to each primary context that it has used, until a reset.
 * - A primary context that was reset stays current, and the next call that needs it revives it.
 */
#include "guest-driver/cudart/runtime.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    CUcontext context; /* outlives a reset, so that threads which still have it are recognized */
    bool retained;
} Primary;

RT_THREAD_LOCAL RtThread rt_thread;
atomic_uint rt_epoch;
int rt_device_count;

static atomic_int start_failure;
static atomic_bool exiting;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Primary *primaries;
static int *candidates; /* the devices to try, in order, for a thread that chose none */
static int candidate_count;

static void note_exit(void)
{
    exiting = true;
}

bool rt_exiting(void)
{
    return exiting;
}

static void set_candidates(const int *devices, int count)
{
    candidate_count = count ?: rt_device_count;
    for (int i = 0; i < candidate_count; i++)
        candidates[i] = count ? devices[i] : i;
}

static RtStatus start(void)
{
    RT_TRY(cuInit(0));
    RT_TRY(cuDeviceGetCount(&rt_device_count));
    if (rt_device_count <= 0)
        return cudaErrorNoDevice;
    primaries = calloc(rt_device_count, sizeof(*primaries));
    candidates = calloc(rt_device_count, sizeof(*candidates));
    /* Registered after the handlers that unregister the program's binaries, so it runs first. */
    if (!primaries || !candidates || atexit(note_exit))
        return cudaErrorMemoryAllocation;
    set_candidates(NULL, 0);
    rt_epoch = 1;
    return cudaSuccess;
}

static void start_once(void)
{
    start_failure = start();
}

RtStatus rt_start_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_once);
    return start_failure;
}

RtStatus rt_start_failure(void)
{
    return start_failure;
}

static bool is_active(int device)
{
    unsigned flags;
    int active;

    return !cuDevicePrimaryCtxGetState(device, &flags, &active) && active;
}

static void release(int device)
{
    if (primaries[device].retained)
        cuDevicePrimaryCtxRelease(device);
    primaries[device].retained = false;
}

RtStatus rt_primary_context(int device, CUcontext *context)
{
    RtStatus status = cudaSuccess;

    RT_TRY(rt_check_device(device));
    pthread_mutex_lock(&lock);
    Primary *primary = &primaries[device];
    if (!primary->retained) {
        status = cuDevicePrimaryCtxRetain(&primary->context, device);
        primary->retained = !status;
    }
    *context = primary->context;
    pthread_mutex_unlock(&lock);
    return status;
}

static void remember(CUcontext context, unsigned epoch, int device, bool primary)
{
    rt_thread.context = context;
    rt_thread.epoch = epoch;
    rt_thread.device = device;
    rt_thread.primary = primary;
    rt_thread.device_known |= primary;
}

static RtStatus bind_primary(int device)
{
    unsigned epoch = rt_epoch;
    CUcontext context;

    RT_TRY(rt_primary_context(device, &context));
    RT_TRY(cuCtxSetCurrent(context));
    remember(context, epoch, device, true);
    return cudaSuccess;
}

/* The device at place `index` among the candidates, or -1. */
static int candidate(int index)
{
    pthread_mutex_lock(&lock);
    int device = index < candidate_count ? candidates[index] : -1;
    pthread_mutex_unlock(&lock);
    return device;
}

static RtStatus bind_default(void)
{
    RtStatus status = cudaErrorDevicesUnavailable;

    if (rt_thread.device_known)
        return bind_primary(rt_thread.device);
    for (int i = 0; status == cudaErrorDevicesUnavailable && candidate(i) >= 0; i++)
        status = bind_primary(candidate(i));
    return status;
}

/* The device whose primary context the runtime knows `context` to be, or -1. */
static int known_primary(CUcontext context)
{
    int found = context == rt_thread.context && rt_thread.primary ? rt_thread.device : -1;

    pthread_mutex_lock(&lock);
    for (int device = 0; device < rt_device_count; device++)
        if (primaries[device].context == context)
            found = device;
    pthread_mutex_unlock(&lock);
    return found;
}

/* Describes the thread's context, which may be null, without making or reviving one. */
static RtStatus inspect(CUcontext *context, int *device, bool *primary)
{
    RT_TRY(cuCtxGetCurrent(context));
    if (!*context) {
        *device = rt_thread.device_known ? rt_thread.device : candidate(0);
        *primary = true;
        return cudaSuccess;
    }
    *device = known_primary(*context);
    *primary = *device >= 0;
    if (*primary)
        return cudaSuccess;

    /* The program made it current. Only retaining the primary context tells if this is it. */
    RT_TRY(cuCtxGetDevice(device));
    if (is_active(*device)) {
        CUcontext other;

        RT_TRY(cuDevicePrimaryCtxRetain(&other, *device));
        *primary = other == *context;
        RT_TRY(cuDevicePrimaryCtxRelease(*device));
    }
    return cudaSuccess;
}

RtStatus rt_bind_context(void)
{
    CUcontext context;
    int device;
    bool primary;

    RT_TRY(rt_need_driver());
    RT_TRY(inspect(&context, &device, &primary));
    if (!context)
        return bind_default();
    if (primary)
        return bind_primary(device);
    remember(context, rt_epoch, device, false);
    return cudaSuccess;
}

RtStatus rt_cudaGetDevice(int *device)
{
    CUcontext context;
    bool primary;

    if (!device)
        return cudaErrorInvalidValue;
    if (!rt_context_is_bound())
        return inspect(&context, device, &primary);
    /* The program's own context may be a new one at the address of an old one. */
    if (!rt_thread.primary)
        return cuCtxGetDevice(device);
    *device = rt_thread.device;
    return cudaSuccess;
}

RtStatus rt_cudaSetDevice(int device)
{
    if (rt_thread.primary && rt_thread.device == device && rt_context_is_bound())
        return cudaSuccess;
    return bind_primary(device);
}

RtStatus rt_cudaSetValidDevices(int *device_arr, int len)
{
    if (len < 0 || len > rt_device_count || (len && !device_arr))
        return cudaErrorInvalidValue;
    for (int i = 0; i < len; i++)
        RT_TRY(rt_check_device(device_arr[i]));
    pthread_mutex_lock(&lock);
    set_candidates(device_arr, len);
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

RtStatus rt_cudaDeviceReset(void)
{
    CUcontext context;
    int device;
    bool primary;

    RT_TRY(inspect(&context, &device, &primary));
    /* Only the thread's own primary context is reset. The runtime keeps nothing for any other. */
    if (!context || !primary)
        return cudaSuccess;

    pthread_mutex_lock(&lock);
    primaries[device].context = context;
    release(device);
    RtStatus status = cuDevicePrimaryCtxReset(device);
    rt_epoch++;
    pthread_mutex_unlock(&lock);
    return status;
}

bool rt_forget_dead_contexts(void)
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (int device = 0; device < rt_device_count; device++) {
        if (primaries[device].retained && !is_active(device)) {
            release(device);
            rt_epoch++;
            found = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

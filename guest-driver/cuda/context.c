/* SPDX-License-Identifier: MIT */
#include "guest-driver/cuda/copy.h"
#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/host-memory.h"

#define MAX_DEVICES 64

/* The contexts under the current one. */
typedef struct Stacked {
    VgpuContext *context;
    struct Stacked *below;
} Stacked;

VGPU_THREAD_LOCAL VgpuContext *vgpu_current;
static _Thread_local Stacked *stack;
static _Atomic(VgpuContext *) primaries[MAX_DEVICES];
/* No thread may revive a primary context between its end and its burial. */
static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;

static VgpuContext *find(CUcontext handle)
{
    uint64_t number = (uintptr_t)handle;
    VgpuContext *context = vgpu_handle_alive(VGPU_KIND_CUcontext, number)
                               ? (VgpuContext *)*vgpu_handle_data(number)
                               : NULL;

    return context && context->handle == handle ? context : NULL;
}

static VgpuContext *primary_of(CUdevice device)
{
    return device >= 0 && device < MAX_DEVICES ? primaries[device] : NULL;
}

static CUresult record(CUcontext handle, CUdevice device, bool primary)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&lock);
    VgpuContext *context = find(handle);

    if (!context)
        context = malloc(sizeof *context);
    if (!context)
        return CUDA_ERROR_OUT_OF_MEMORY;
    context->handle = handle;
    context->device = device;
    context->known_flags = 0;
    context->healthy = true;
    *vgpu_handle_data((uintptr_t)handle) = context;
    if (primary && device < MAX_DEVICES)
        primaries[device] = context;
    return CUDA_SUCCESS;
}

/* The driver has freed all that the context held; this frees the guest's part of it. */
static void bury(VgpuContext *context)
{
    context->healthy = false;
    vgpu_functions_forget();
    vgpu_variables_forget(context->handle);
    vgpu_staging_forget(context->handle);
    vgpu_ordered_copies_forget(context->handle);
    vgpu_allocations_forget(context->handle, vgpu_host_memory_abandon);
    vgpu_pinned_forget(context->handle);
}

static CUresult make_current(VgpuContext *context)
{
    CUcontext handle = context ? context->handle : NULL;

    if (context != vgpu_current)
        TRY(context && context->healthy ? post_cuCtxSetCurrent(handle)
                                        : remote_cuCtxSetCurrent(handle));
    vgpu_current = context;
    return CUDA_SUCCESS;
}

CUresult vgpu_require_context(void)
{
    TRY(vgpu_require_link());
    return vgpu_current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

VgpuErrand vgpu_errand_begin(CUcontext context)
{
    VgpuErrand errand = {vgpu_current, CU_STREAM_CAPTURE_MODE_RELAXED};

    make_current(find(context));
    if (vgpu_active_captures)
        remote_cuThreadExchangeStreamCaptureMode(&errand.mode);
    return errand;
}

void vgpu_errand_end(VgpuErrand *errand)
{
    if (errand->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        remote_cuThreadExchangeStreamCaptureMode(&errand->mode);
    make_current(errand->context);
}

CUresult vgpu_context_synchronize(CUcontext context)
{
    VgpuContext *before = vgpu_current;

    TRY(make_current(find(context)));
    CUresult status = remote_cuCtxSynchronize();
    make_current(before);
    return status;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    TRY(vgpu_require_link());
    if (!pctx)
        return CUDA_ERROR_INVALID_VALUE;
    *pctx = vgpu_current ? vgpu_current->handle : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    TRY(vgpu_require_link());
    if (!ctx)
        return vgpu_current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
    return find(ctx) ? make_current(find(ctx)) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    if (!ctx)
        return CUDA_ERROR_INVALID_VALUE;
    if (!vgpu_current)
        return cuCtxSetCurrent(ctx);

    Stacked *covered = malloc(sizeof *covered);
    if (!covered)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *covered = (Stacked){vgpu_current, stack};

    CUresult status = cuCtxSetCurrent(ctx);
    if (status)
        free(covered);
    else
        stack = covered;
    return status;
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    Stacked *covered = stack;
    VgpuContext *uncovered = covered ? covered->context : NULL;

    TRY(vgpu_require_context());
    if (pctx)
        *pctx = vgpu_current->handle;
    /* A context that was destroyed while covered leaves the worker's thread with none. */
    if (make_current(uncovered)) {
        remote_cuCtxSetCurrent(NULL);
        vgpu_current = uncovered;
    }
    stack = covered ? covered->below : NULL;
    free(covered);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    const VgpuContext *context = ctx ? find(ctx) : vgpu_current;

    TRY(vgpu_require_link());
    if (!device)
        return CUDA_ERROR_INVALID_VALUE;
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context != find(context->handle))
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxCreate_v3(CUcontext *pctx, CUexecAffinityParam *paramsArray, int numParams,
                        unsigned int flags, CUdevice dev)
{
    if (!pctx)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(remote_vgpuCreateContext(pctx, numParams ? paramsArray : NULL, numParams, flags, dev));
    TRY(record(*pctx, dev, false));
    return cuCtxPushCurrent_v2(*pctx);
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev)
{
    return cuCtxCreate_v3(pctx, NULL, 0, flags, dev);
}

CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags,
                        CUdevice dev)
{
    if (!ctxCreateParams)
        return cuCtxCreate_v2(pctx, flags, dev);
    if (ctxCreateParams->cigParams)
        REFUSE("a context shared with a graphics API");
    return cuCtxCreate_v3(pctx, ctxCreateParams->execAffinityParams,
                          ctxCreateParams->numExecAffinityParams, flags, dev);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    VgpuContext *context = find(ctx);

    TRY(vgpu_require_link());
    if (!context)
        return ctx ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
    TRY(remote_cuCtxDestroy_v2(ctx));
    bury(context);
    *vgpu_handle_data((uintptr_t)ctx) = NULL;
    return context == vgpu_current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    unsigned flags;
    int active = 0;

    TRY(vgpu_require_link());
    LOCKED(&primary_lock);
    VgpuContext *known = primary_of(dev);
    if (known && !known->healthy)
        TRY(remote_cuDevicePrimaryCtxGetState(dev, &flags, &active));
    TRY(remote_cuDevicePrimaryCtxRetain(pctx, dev));
    /* Retaining a context that has faulted does not heal it. */
    return active ? CUDA_SUCCESS : record(*pctx, dev, true);
}

/* Remembered flags are stamped with this, in their upper half. It rises when any are set. */
static _Atomic uint32_t flags_epoch = 1;

/* PyTorch asks several times for each operation. */
CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    VgpuContext *primary = primary_of(dev);
    uint64_t epoch = flags_epoch, known = primary ? primary->known_flags : 0;

    if (!flags || !active || !primary || !primary->healthy || vgpu_require_link())
        return remote_cuDevicePrimaryCtxGetState(dev, flags, active);
    if (known >> 32 == epoch) {
        *flags = (unsigned)known;
        *active = 1;
        return CUDA_SUCCESS;
    }
    TRY(remote_cuDevicePrimaryCtxGetState(dev, flags, active));
    if (*active)
        primary->known_flags = epoch << 32 | *flags;
    return CUDA_SUCCESS;
}

static CUresult after_flags_change(CUresult status)
{
    flags_epoch++;
    return status;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice dev, unsigned int flags)
{
    return after_flags_change(remote_cuDevicePrimaryCtxSetFlags_v2(dev, flags));
}

CUresult cuCtxSetFlags(unsigned int flags)
{
    return after_flags_change(remote_cuCtxSetFlags(flags));
}

static CUresult bury_if_inactive(CUdevice device)
{
    unsigned flags;
    int active;

    TRY(remote_cuDevicePrimaryCtxGetState(device, &flags, &active));
    if (!active && primary_of(device))
        bury(primary_of(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    TRY(vgpu_require_link());
    LOCKED(&primary_lock);
    TRY(remote_cuDevicePrimaryCtxRelease_v2(dev));
    return bury_if_inactive(dev);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev)
{
    TRY(vgpu_require_link());
    LOCKED(&primary_lock);
    TRY(remote_cuDevicePrimaryCtxReset_v2(dev));
    if (primary_of(dev))
        bury(primary_of(dev));
    return CUDA_SUCCESS;
}

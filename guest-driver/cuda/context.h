/* SPDX-License-Identifier: MIT */
/* Contexts. The guest keeps each thread's stack; the worker's thread knows only its top. */
#pragma once

#include "cuda-remote.h"
#include "guest-driver/link/call.h"

/* Never freed: another thread may still have a destroyed context current. */
typedef struct VgpuContext {
    CUcontext handle;
    CUdevice device;
    _Atomic uint64_t known_flags; /* for cuDevicePrimaryCtxGetState() */
    atomic_bool healthy;          /* alive, and without a lasting error */
} VgpuContext;

extern VGPU_THREAD_LOCAL VgpuContext *vgpu_current;

/* Fails as the driver does when it is not initialized or no context is current. */
CUresult vgpu_require_context(void);

/* Waits for all of the work in a context, current or not. */
CUresult vgpu_context_synchronize(CUcontext context);

/*
 * These bracket calls that vgpu makes for its own needs: they run in `context`, and are no offence
 * against a capture in progress.
 */
typedef struct VgpuErrand {
    VgpuContext *context;
    CUstreamCaptureMode mode;
} VgpuErrand;

VgpuErrand vgpu_errand_begin(CUcontext context);
void vgpu_errand_end(VgpuErrand *errand);

#define ERRAND(context)                                                                            \
    VgpuErrand errand_ __attribute__((cleanup(vgpu_errand_end), unused)) =                         \
        vgpu_errand_begin(context)

/* SPDX-License-Identifier: MIT */
/* The driver's devices, their flags and their peers. */
#include "guest-driver/cudart/runtime.h"

_Static_assert(cudaDeviceScheduleMask == CU_CTX_SCHED_MASK &&
                   cudaDeviceMapHost == CU_CTX_MAP_HOST &&
                   cudaDeviceLmemResizeToMax == CU_CTX_LMEM_RESIZE_TO_MAX &&
                   cudaDeviceSyncMemops == CU_CTX_SYNC_MEMOPS,
               "device flags are context flags");

RtStatus rt_cudaGetDeviceCount(int *count)
{
    if (!count)
        return cudaErrorInvalidValue;
    *count = 0;
    RT_TRY(rt_need_driver());
    *count = rt_device_count;
    return cudaSuccess;
}

static RtStatus set_flags(int device, unsigned flags)
{
    unsigned schedule = flags & cudaDeviceScheduleMask;

    if (flags & ~cudaDeviceMask || schedule & (schedule - 1))
        return cudaErrorInvalidValue;
    /* A primary context always maps host memory, and does not take the flag. */
    return cuDevicePrimaryCtxSetFlags(device, flags & ~cudaDeviceMapHost);
}

RtStatus rt_cudaInitDevice(int device, unsigned deviceFlags, unsigned flags)
{
    CUcontext context;

    RT_TRY(rt_check_device(device));
    if (flags & ~cudaInitDeviceFlagsAreValid)
        return cudaErrorInvalidValue;
    if (flags)
        RT_TRY(set_flags(device, deviceFlags));
    return rt_primary_context(device, &context);
}

RtStatus rt_cudaSetDeviceFlags(unsigned flags)
{
    int device;

    RT_TRY(rt_cudaGetDevice(&device));
    RT_TRY(set_flags(device, flags));
    return rt_need_context();
}

RtStatus rt_cudaGetDeviceFlags(unsigned *flags)
{
    CUcontext context;
    int device, active;

    if (!flags)
        return cudaErrorInvalidValue;
    RT_TRY(cuCtxGetCurrent(&context));
    if (context) {
        RT_TRY(rt_need_context());
        if (!rt_thread.primary)
            return cuCtxGetFlags(flags);
    }
    RT_TRY(rt_cudaGetDevice(&device));
    RT_TRY(cuDevicePrimaryCtxGetState(device, flags, &active));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

static RtStatus peer_context(int device, CUcontext *context)
{
    if (!rt_thread.primary)
        return cudaErrorIncompatibleDriverContext;
    return rt_primary_context(device, context);
}

RtStatus rt_cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    CUcontext peer;

    return peer_context(peerDevice, &peer) ?: (RtStatus)cuCtxEnablePeerAccess(peer, flags);
}

RtStatus rt_cudaDeviceDisablePeerAccess(int peerDevice)
{
    CUcontext peer;

    return peer_context(peerDevice, &peer) ?: (RtStatus)cuCtxDisablePeerAccess(peer);
}

/* SPDX-License-Identifier: MIT */
/* The thread's last error, and the names of errors. */
#include "guest-driver/cudart/runtime.h"

#include <stdio.h>

static const char unrecognized[] = "unrecognized error code";

static const RtError *find_error(RtStatus status)
{
    for (const RtError *error = rt_errors; error->name; error++)
        if ((RtStatus)error->code == status)
            return error;
    return NULL;
}

cudaError_t rt_fail(RtStatus status)
{
    /* A query that finds work pending has not failed. */
    if (status == cudaErrorNotReady)
        return cudaErrorNotReady;
    rt_thread.last_error = find_error(status) ? (cudaError_t)status : cudaErrorUnknown;
    return rt_thread.last_error;
}

cudaError_t rt_refuse(const char *name, atomic_flag *said)
{
    if (!atomic_flag_test_and_set(said))
        fprintf(stderr, "vgpu: %s is not supported\n", name);
    return rt_fail(cudaErrorNotSupported);
}

/* A driver that could not start is an error that nothing clears. */
RT_EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return rt_thread.last_error ?: (cudaError_t)rt_start_failure();
}

RT_EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t error = cudaPeekAtLastError();

    rt_thread.last_error = cudaSuccess;
    return error;
}

RT_EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    const RtError *known = find_error(error);

    return known ? known->name : unrecognized;
}

RT_EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    const RtError *known = find_error(error);
    const char *text;

    if (!known)
        return unrecognized;
    return cuGetErrorString((CUresult)error, &text) ? known->words : text;
}

/* SPDX-License-Identifier: MIT */
/*
 * When a CUDA call may be posted, and what its caller hears. The generated stubs ask here.
 *
 * A call is posted only while the guest can tell that the driver would accept it: the thread has a
 * context that is alive and has not faulted, and no stream is being captured. Otherwise it waits,
 * and so gets the driver's own answer. Should a posted call fail after all, calls wait until the
 * next one that synchronizes, which reports the failure.
 */
#pragma once

#include "cuda-remote.h"
#include "guest-driver/cuda/allocations.h"
#include "guest-driver/cuda/context.h"
#include "guest-driver/cuda/variables.h"
#include "guest-driver/link/call.h"

/* What the null stream means in the current call: NULL, or CU_STREAM_PER_THREAD. */
extern VGPU_THREAD_LOCAL CUstream vgpu_default_stream;
extern atomic_uint vgpu_active_captures;

CUresult vgpu_policy_translate(int32_t status, bool sync);

static inline CUresult vgpu_require_link(void)
{
    VgpuLinkState state = atomic_load_explicit(&vgpu_link_state, memory_order_acquire);

    if (state == VGPU_LINK_OPEN)
        return CUDA_SUCCESS;
    return state == VGPU_LINK_LOST ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_ERROR_NOT_INITIALIZED;
}

static inline int32_t vgpu_policy_gate(void)
{
    CUresult status = vgpu_require_link();

    if (!status && __builtin_expect(vgpu_n_variables, 0))
        vgpu_variables_send();
    return status;
}

static inline bool vgpu_policy_may_post(void)
{
    const VgpuContext *context = vgpu_current;

    return context && context->healthy && !vgpu_active_captures && !vgpu_require_link() &&
           !vgpu_session->failure;
}

static inline uint64_t vgpu_policy_handle(uint32_t kind, uint64_t handle)
{
    return kind == VGPU_KIND_CUstream && !handle ? (uintptr_t)vgpu_default_stream : handle;
}

static inline int32_t vgpu_policy_result(int32_t status, bool sync)
{
    return status || sync ? (int32_t)vgpu_policy_translate(status, sync) : 0;
}

/* SPDX-License-Identifier: MIT */
/* What the generated stubs ask of the ICD. */
#pragma once

#include <CL/cl.h>
#include <stdatomic.h>

#include "guest-driver/link/link.h"

/* User events that have no status yet, the ICD's own included. */
extern atomic_uint open_user_events;
/* Once this is set, a command that has ended may not have run, and its event may not exist. */
extern atomic_bool commands_have_failed;

/* The OpenCL error for a status. With `sync`, success gives way to a posted command's failure. */
int32_t translate_status(int32_t status, bool sync);

static inline int32_t vgpu_policy_gate(void)
{
    return vgpu_link_state == VGPU_LINK_OPEN ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

/* A posted command that blocked on a user event would hold up the call that completes it. */
static inline bool vgpu_policy_may_post(void)
{
    return open_user_events == 0;
}

static inline uint64_t vgpu_policy_handle(uint32_t kind, uint64_t handle)
{
    (void)kind;
    return handle;
}

static inline int32_t vgpu_policy_result(int32_t status, bool sync)
{
    return status || sync ? translate_status(status, sync) : CL_SUCCESS;
}

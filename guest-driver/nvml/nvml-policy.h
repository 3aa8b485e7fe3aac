/* SPDX-License-Identifier: MIT */
/* What the generated stubs ask of the NVML library. Every call waits, and they take turns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* After a success, the caller has the turn until vgpu_policy_result(). */
int32_t vgpu_policy_gate(void);
int32_t vgpu_policy_result(int32_t status, bool sync);

static inline uint64_t vgpu_policy_handle(uint32_t kind, uint64_t handle)
{
    (void)kind;
    return handle;
}

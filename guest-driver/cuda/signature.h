/* SPDX-License-Identifier: MIT */
/*
 * What the guest has learnt about library calls. A signature is a 64-bit hash of all that a call's
 * outcome depends on; protocol/api/README.md says what that is. The tables are caches of a fixed
 * size: what they forget costs one more wait.
 */
#pragma once

#include "guest-driver/cuda/driver.h"
#include "guest-driver/cuda/library.h"

typedef struct VgpuSignature {
    uint64_t whole;
    uint64_t key;   /* the function, and which setting of its target it changes */
    uint64_t value; /* all but the target */
} VgpuSignature;

static inline uint64_t vgpu_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

VgpuSignature vgpu_signature_of(uint32_t opcode, const VgpuArg *args, size_t count);

void vgpu_state_create(uint64_t handle, const VgpuSignature *signature);
void vgpu_state_fill(uint64_t handle, uint64_t hash);
void vgpu_state_set(uint64_t handle, const VgpuSignature *signature);

bool vgpu_signature_is_accepted(uint64_t signature);
void vgpu_signature_accept(uint64_t signature);

/* Gives `read` the reply that was remembered, if there is one. */
bool vgpu_memo_recall(uint64_t signature, void (*read)(VgpuReader *, void *), void *data);
void vgpu_memo_keep(uint64_t signature, const VgpuReader *reply);
/* Ends all recalling: a posted call has failed, so a handle's state may claim a setting that it
 * lacks. */
void vgpu_memo_distrust(void);

/* SPDX-License-Identifier: MIT */
/* The guest's half of the handle space, and what the guest knows about each handle. */
#pragma once

#include <stdbool.h>

#include "protocol/wire.h"

typedef struct VgpuHandleSlot {
    _Atomic uint32_t kind; /* 0 when free; not kept for the worker's slots */
    uint32_t next_free;
    _Atomic(void *) data;              /* the library's own, from malloc(); freed with the handle */
    _Atomic(struct VgpuState *) state; /* what signatures know of it; freed likewise */
} VgpuHandleSlot;

extern VgpuHandleSlot vgpu_handle_slots[VGPU_HANDLE_SLOTS];

/* 0 when all slots are in use. */
uint64_t vgpu_handle_new(uint32_t kind);

/* The command that destroys the object must have been sent already. */
void vgpu_handle_free(uint64_t handle);

/* Exact for the guest's own handles; one of the worker's only has to be well formed. */
static inline bool vgpu_handle_alive(uint32_t kind, uint64_t handle)
{
    uint32_t slot = vgpu_handle_slot(handle);

    return handle == vgpu_handle_pack(kind, slot) &&
           (slot >= VGPU_FIRST_WORKER_SLOT ||
            atomic_load_explicit(&vgpu_handle_slots[slot].kind, memory_order_relaxed) == kind);
}

static inline _Atomic(void *) *vgpu_handle_data(uint64_t handle)
{
    return &vgpu_handle_slots[vgpu_handle_slot(handle)].data;
}

/* SPDX-License-Identifier: MIT */
/*
 * The table from wire handles to the host library's objects. It is the only way from one to the
 * other: no number from a guest is ever used as a host pointer. Look-ups take no lock.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#include "protocol/wire.h"

typedef struct VgpuHandleEntry {
    _Atomic uint32_t kind; /* 0 when free */
    _Atomic uint64_t object;
    _Atomic(const void *) data; /* the backend's own; never freed */

    /* Slots: an entry is forgotten with its owner. What is owned owns nothing. */
    uint32_t owner;
    uint32_t first_owned;
    uint32_t previous;
    uint32_t next;
} VgpuHandleEntry;

extern VgpuHandleEntry vgpu_handle_table[VGPU_HANDLE_SLOTS];

/* NULL unless the handle is alive and of that kind. */
static inline VgpuHandleEntry *vgpu_handle_entry(uint32_t kind, uint64_t handle)
{
    uint32_t slot = vgpu_handle_slot(handle);
    VgpuHandleEntry *entry = &vgpu_handle_table[slot];

    return handle == vgpu_handle_pack(kind, slot) && entry->kind == kind ? entry : NULL;
}

/* The handle's object, or 0 for the null handle. Any other unknown handle sets *bad. */
static inline uint64_t vgpu_handle_object(uint32_t kind, uint64_t handle, bool *bad)
{
    const VgpuHandleEntry *entry = vgpu_handle_entry(kind, handle);

    if (entry)
        return entry->object;
    *bad |= handle != 0;
    return 0;
}

/* Whether the guest may give this name to a new object. */
bool vgpu_handle_is_free(uint32_t kind, uint64_t handle);

/* Gives a new object the name that the guest chose. */
void vgpu_handle_bind(uint64_t handle, uint64_t object);

/*
 * The object's handle, made now if it has none; 0 for no object, or when the table is full.
 * `relative` is 0, its owner, or a handle of the same kind with the same owner.
 */
uint64_t vgpu_handle_name(uint32_t kind, uint64_t object, uint64_t relative);

/* The objects of one kind, as pointers. Free the list with g_list_free(). */
GList *vgpu_handle_objects(uint32_t kind);

/*
 * These bracket the call that destroys an object. In between, the library may reuse the address, so
 * vgpu_handle_name() no longer finds the object, nor those that it owns.
 */
void vgpu_handle_drop_begin(uint64_t handle);
void vgpu_handle_drop_end(uint64_t handle, bool destroyed);

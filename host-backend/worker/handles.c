/* SPDX-License-Identifier: MIT */
#include "host-backend/worker/handles.h"

#include "protocol/address.h"

#define MAX_KINDS 256

/* Pages of the table cost nothing until they are used. Slot 0 is never used, and means "none". */
VgpuHandleEntry vgpu_handle_table[VGPU_HANDLE_SLOTS];

static GMutex lock;
static GHashTable *slots_by_object[MAX_KINDS];
static uint32_t next_unused = VGPU_FIRST_WORKER_SLOT;
static GQueue free_slots[MAX_KINDS];

static GHashTable *index_of(uint32_t kind)
{
    g_assert(kind < MAX_KINDS);
    if (!slots_by_object[kind])
        slots_by_object[kind] = g_hash_table_new(NULL, NULL);
    return slots_by_object[kind];
}

static uint32_t look_up(uint32_t kind, uint64_t object)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(index_of(kind), vgpu_pointer(object)));
}

static uint32_t slot_if_alive(uint64_t handle)
{
    uint32_t kind = vgpu_handle_kind(handle);

    return kind && vgpu_handle_entry(kind, handle) ? vgpu_handle_slot(handle) : 0;
}

static void set_findable(uint32_t slot, bool findable)
{
    const VgpuHandleEntry *entry = &vgpu_handle_table[slot];
    void *key = vgpu_pointer(entry->object);

    if (findable)
        g_hash_table_insert(index_of(entry->kind), key, vgpu_pointer(slot));
    else if (look_up(entry->kind, entry->object) == slot)
        g_hash_table_remove(index_of(entry->kind), key);
}

static void set_family_findable(uint32_t slot, bool findable)
{
    set_findable(slot, findable);
    for (uint32_t owned = vgpu_handle_table[slot].first_owned; owned;
         owned = vgpu_handle_table[owned].next)
        set_findable(owned, findable);
}

static void fill(uint32_t slot, uint32_t kind, uint64_t object)
{
    vgpu_handle_table[slot].object = object;
    vgpu_handle_table[slot].kind = kind;
    set_findable(slot, true);
}

static void disown(uint32_t slot)
{
    VgpuHandleEntry *entry = &vgpu_handle_table[slot];

    if (entry->previous)
        vgpu_handle_table[entry->previous].next = entry->next;
    else if (entry->owner)
        vgpu_handle_table[entry->owner].first_owned = entry->next;
    if (entry->next)
        vgpu_handle_table[entry->next].previous = entry->previous;
    entry->owner = entry->previous = entry->next = 0;
}

static void adopt(uint32_t owner, uint32_t slot)
{
    VgpuHandleEntry *entry = &vgpu_handle_table[slot];

    disown(slot);
    entry->owner = owner;
    entry->next = vgpu_handle_table[owner].first_owned;
    if (entry->next)
        vgpu_handle_table[entry->next].previous = slot;
    vgpu_handle_table[owner].first_owned = slot;
}

static void forget(uint32_t slot)
{
    VgpuHandleEntry *entry = &vgpu_handle_table[slot];

    set_findable(slot, false);
    disown(slot);
    if (slot >= VGPU_FIRST_WORKER_SLOT)
        g_queue_push_tail(&free_slots[entry->kind], vgpu_pointer(slot));
    entry->kind = 0;
    entry->data = NULL;
}

bool vgpu_handle_is_free(uint32_t kind, uint64_t handle)
{
    uint32_t slot = vgpu_handle_slot(handle);

    return handle == vgpu_handle_pack(kind, slot) && slot && slot < VGPU_FIRST_WORKER_SLOT &&
           !vgpu_handle_table[slot].kind;
}

void vgpu_handle_bind(uint64_t handle, uint64_t object)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (vgpu_handle_is_free(vgpu_handle_kind(handle), handle))
        fill(vgpu_handle_slot(handle), vgpu_handle_kind(handle), object);
}

/* Slots rest a while before their reuse, so that a stale handle is seen to be stale. */
static uint32_t take_slot(uint32_t kind)
{
    if (free_slots[kind].length > 1024 || next_unused == VGPU_HANDLE_SLOTS)
        return GPOINTER_TO_UINT(g_queue_pop_head(&free_slots[kind]));
    return next_unused++;
}

uint64_t vgpu_handle_name(uint32_t kind, uint64_t object, uint64_t relative)
{
    if (!object)
        return 0;

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    uint32_t slot = look_up(kind, object);

    if (!slot) {
        slot = take_slot(kind);
        if (!slot)
            return 0;
        fill(slot, kind, object);
    }

    uint32_t owner = slot_if_alive(relative);
    if (vgpu_handle_kind(relative) == kind)
        owner = vgpu_handle_table[owner].owner;
    /* Only the guest knows when one of its own slots is free again. */
    if (owner && slot >= VGPU_FIRST_WORKER_SLOT)
        adopt(owner, slot);
    return vgpu_handle_pack(kind, slot);
}

GList *vgpu_handle_objects(uint32_t kind)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    return g_hash_table_get_keys(index_of(kind));
}

void vgpu_handle_drop_begin(uint64_t handle)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    uint32_t slot = slot_if_alive(handle);

    if (slot)
        set_family_findable(slot, false);
}

void vgpu_handle_drop_end(uint64_t handle, bool destroyed)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    uint32_t slot = slot_if_alive(handle);

    if (slot && destroyed) {
        while (vgpu_handle_table[slot].first_owned)
            forget(vgpu_handle_table[slot].first_owned);
        forget(slot);
    } else if (slot) {
        set_family_findable(slot, true);
    }
}

/* SPDX-License-Identifier: MIT */
#include "guest-driver/link/handles.h"

#include <pthread.h>
#include <stdlib.h>

#include "guest-driver/link/link.h"

/* Slots rest this long before their reuse, so that a stale handle is seen to be stale. */
#define RESTING_SLOTS 1024

/* Pages of the table cost nothing until they are used. */
VgpuHandleSlot vgpu_handle_slots[VGPU_HANDLE_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t n_used, n_free, oldest_free, newest_free;

uint64_t vgpu_handle_new(uint32_t kind)
{
    uint32_t slot = 0;

    pthread_mutex_lock(&lock);
    if (n_free > RESTING_SLOTS) {
        slot = oldest_free;
        oldest_free = vgpu_handle_slots[slot].next_free;
        n_free--;
    } else if (n_used + 1 < VGPU_FIRST_WORKER_SLOT) {
        slot = ++n_used;
    }
    pthread_mutex_unlock(&lock);

    if (!slot) {
        vgpu_report("this process holds %u GPU objects, the limit; destroy some", n_used - n_free);
        return 0;
    }
    vgpu_handle_slots[slot].kind = kind;
    return vgpu_handle_pack(kind, slot);
}

void vgpu_handle_free(uint64_t handle)
{
    uint32_t slot = vgpu_handle_slot(handle);
    uint32_t kind = vgpu_handle_kind(handle);

    if (!kind || slot >= VGPU_FIRST_WORKER_SLOT ||
        !atomic_compare_exchange_strong(&vgpu_handle_slots[slot].kind, &kind, 0))
        return;
    free(atomic_exchange(&vgpu_handle_slots[slot].data, NULL));
    free(atomic_exchange(&vgpu_handle_slots[slot].state, NULL));

    pthread_mutex_lock(&lock);
    if (n_free++)
        vgpu_handle_slots[newest_free].next_free = slot;
    else
        oldest_free = slot;
    newest_free = slot;
    pthread_mutex_unlock(&lock);
}

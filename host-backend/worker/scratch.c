/* SPDX-License-Identifier: MIT */
/* Memory for the length of one command. The usual command makes no call to the allocator. */
#include "host-backend/worker/core.h"

/* Enough for any structure of the APIs: tensor maps need it all. */
#define ALIGNMENT 128
#define NEAR_SIZE 8192
/* A request, its outputs, and a backend's copy of either. */
#define LIMIT (3 * VGPU_MAX_PAYLOAD)

static _Thread_local struct {
    alignas(ALIGNMENT) uint8_t near[NEAR_SIZE];
    size_t near_used;
    uint64_t far_used;
    GSList *far;
} scratch;

void *vgpu_scratch(uint64_t count, size_t element_size)
{
    uint64_t size = vgpu_round_up(vgpu_array_size(count, element_size), ALIGNMENT);

    if (size <= NEAR_SIZE - scratch.near_used) {
        scratch.near_used += size;
        return memset(&scratch.near[scratch.near_used - size], 0, size);
    }
    if (size > VGPU_MAX_PAYLOAD || scratch.far_used + size > LIMIT)
        return NULL;

    uint8_t *block = g_try_malloc0(size + ALIGNMENT);
    if (!block)
        return NULL;
    scratch.far = g_slist_prepend(scratch.far, block);
    scratch.far_used += size;
    return block + -(uintptr_t)block % ALIGNMENT;
}

void vgpu_scratch_reset(void)
{
    scratch.near_used = 0;
    if (scratch.far) {
        g_clear_slist(&scratch.far, g_free);
        scratch.far_used = 0;
    }
}

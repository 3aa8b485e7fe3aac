/* SPDX-License-Identifier: MIT */
/* Small pieces are cut from slabs, in powers of two, and stay. A large piece is a blob. */
#include "staging.h"

#include <pthread.h>
#include <stdlib.h>

#include "guest-driver/link/link.h"
#include "protocol/codec.h"

#define SMALLEST_ORDER 8
#define LARGEST_ORDER 17
#define LARGEST_SMALL ((size_t)1 << LARGEST_ORDER)
#define SLAB_SIZE (2 * LARGEST_SMALL)
#define MAX_IDLE_BYTES ((size_t)512 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Staging *idle_small[LARGEST_ORDER + 1];
static Staging *idle_large; /* the most recently used first */

static unsigned order_of(size_t size)
{
    unsigned order = SMALLEST_ORDER;

    while ((size_t)1 << order < size)
        order++;
    return order;
}

static Staging *unlink_piece(Staging **link)
{
    Staging *staging = *link;

    if (staging) {
        *link = staging->next;
        atomic_init(&staging->references, 1);
    }
    return staging;
}

Staging *staging_reuse(size_t size)
{
    Staging **link = &idle_large;

    pthread_mutex_lock(&lock);
    if (size <= LARGEST_SMALL)
        link = &idle_small[order_of(size)];
    else
        while (*link && ((*link)->capacity < size || (*link)->capacity / 2 > size))
            link = &(*link)->next;
    Staging *staging = unlink_piece(link);
    pthread_mutex_unlock(&lock);
    return staging;
}

static void free_large(Staging *staging)
{
    vgpu_blob_free(staging->bytes, staging->capacity);
    free(staging);
}

/* Frees the large pieces that have been idle longest, until at most `limit` bytes are. */
static bool trim(size_t limit)
{
    Staging **link = &idle_large;

    pthread_mutex_lock(&lock);
    for (size_t kept = 0; *link && (kept += (*link)->capacity) <= limit;)
        link = &(*link)->next;
    Staging *surplus = *link;
    *link = NULL;
    pthread_mutex_unlock(&lock);

    bool any = surplus;
    for (Staging *next; surplus; surplus = next) {
        next = surplus->next;
        free_large(surplus);
    }
    return any;
}

static void keep_idle(Staging *staging)
{
    pthread_mutex_lock(&lock);
    Staging **list =
        staging->capacity > LARGEST_SMALL ? &idle_large : &idle_small[order_of(staging->capacity)];
    staging->next = *list;
    *list = staging;
    pthread_mutex_unlock(&lock);
}

/* Cuts a new blob into pieces, and keeps all but the first for later. */
static Staging *cut_blob(size_t blob_size, size_t capacity)
{
    size_t count = blob_size / capacity;
    Staging *pieces = calloc(count, sizeof *pieces);
    char *blob = pieces ? vgpu_blob_new(blob_size) : NULL;

    if (pieces && !blob && trim(0)) /* the window may be full of idle ones */
        blob = vgpu_blob_new(blob_size);
    if (!blob) {
        free(pieces);
        return NULL;
    }
    for (size_t i = count; i-- > 0;) {
        pieces[i] = (Staging){.bytes = blob + i * capacity, .capacity = capacity, .references = 1};
        if (i > 0)
            keep_idle(&pieces[i]);
    }
    return pieces;
}

Staging *staging_new(size_t size)
{
    Staging *staging = staging_reuse(size);

    if (staging)
        return staging;
    if (size <= LARGEST_SMALL)
        return cut_blob(SLAB_SIZE, (size_t)1 << order_of(size));
    if (size > vgpu_session->blobs.size)
        return NULL;

    /* An eighth of slack lets sizes that grow slowly share a blob. */
    size_t capacity = vgpu_round_up(size, (size_t)1 << (order_of(size) - 4));
    return cut_blob(capacity, capacity);
}

Staging *staging_hold(Staging *staging)
{
    staging->references++;
    return staging;
}

void staging_drop(Staging *staging)
{
    if (!staging || --staging->references)
        return;

    bool is_large = staging->capacity > LARGEST_SMALL;
    if (staging->capacity > MAX_IDLE_BYTES) {
        free_large(staging);
        return;
    }
    keep_idle(staging);
    if (is_large)
        trim(MAX_IDLE_BYTES);
}

/* SPDX-License-Identifier: MIT */
/*
 * A map from addresses to pointers that is read without a lock. Writers must take turns.
 *
 * A key keeps its slot for good, and a table that was outgrown is never freed, since a reader may
 * still be in it. The outgrown ones together are smaller than the current one.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    _Atomic(const void *) key;
    _Atomic(void *) value;
} RtSlot;

typedef struct RtTable {
    struct RtTable *outgrown;
    size_t mask, used;
    RtSlot slots[];
} RtTable;

typedef struct {
    _Atomic(RtTable *) table;
} RtMap;

/* The slot that holds `key`, or the empty one where it belongs. */
static inline RtSlot *rt_table_probe(RtTable *table, const void *key)
{
    for (size_t i = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 32;; i++) {
        RtSlot *slot = &table->slots[i & table->mask];
        const void *found = slot->key;

        if (found == key || !found)
            return slot;
    }
}

static inline void *rt_map_get(RtMap *map, const void *key)
{
    RtTable *table = map->table;
    RtSlot *slot = table ? rt_table_probe(table, key) : NULL;

    /* A writer may have given the empty slot to another key since the probe. */
    return slot && slot->key == key ? slot->value : NULL;
}

/* A null value removes the key. False means no memory, and happens only for a new key. */
bool rt_map_set(RtMap *map, const void *key, void *value);

/* Any value that `matches` accepts, or null. */
void *rt_map_search(RtMap *map, bool (*matches)(const void *value, void *data), void *data);

/* SPDX-License-Identifier: MIT */
#include "guest-driver/cudart/map.h"

#include <stdlib.h>

enum {
    FIRST_SIZE = 256
};

static void put(RtTable *table, const void *key, void *value)
{
    RtSlot *slot = rt_table_probe(table, key);

    table->used += !slot->key;
    slot->value = value; /* before the key, which publishes it */
    slot->key = key;
}

static RtTable *grow(RtTable *old)
{
    size_t size = old ? 2 * (old->mask + 1) : FIRST_SIZE;
    RtTable *table = calloc(1, sizeof(*table) + size * sizeof(RtSlot));

    if (!table)
        return NULL;
    table->outgrown = old;
    table->mask = size - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].value)
            put(table, old->slots[i].key, old->slots[i].value);
    return table;
}

bool rt_map_set(RtMap *map, const void *key, void *value)
{
    RtTable *table = map->table;

    if (!table || (table->used > table->mask / 2 && !rt_table_probe(table, key)->key)) {
        table = grow(table);
        if (!table)
            return false;
        map->table = table;
    }
    put(table, key, value);
    return true;
}

void *rt_map_search(RtMap *map, bool (*matches)(const void *value, void *data), void *data)
{
    RtTable *table = map->table;

    for (size_t i = 0; table && i <= table->mask; i++) {
        void *value = table->slots[i].value;

        if (value && matches(value, data))
            return value;
    }
    return NULL;
}

/* SPDX-License-Identifier: MIT */
/* The map through which a launch finds its kernel. */
#include "guest-driver/cudart/map.h"

#include <glib.h>

enum {
    KEYS = 100000,
    SPACING = 16
};

static char places[KEYS][SPACING];

typedef struct {
    RtMap map;
    atomic_int written;
} Shared;

static void test_removal(void)
{
    static RtMap map;

    g_assert_null(rt_map_get(&map, places[0]));
    for (int i = 0; i < KEYS; i++) {
        g_assert_true(rt_map_set(&map, places[i], places[i] + 1));
        if (i % 3 == 1)
            g_assert_true(rt_map_set(&map, places[i - 1], NULL));
    }
    g_assert_true(rt_map_set(&map, places[0], places[0] + 1));
    for (int i = 0; i < KEYS - 1; i++)
        g_assert_true(rt_map_get(&map, places[i]) == (i && i % 3 == 0 ? NULL : places[i] + 1));
    g_assert_null(rt_map_get(&map, NULL));
}

static void *read_until_full(void *data)
{
    Shared *shared = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int written; (written = shared->written) < KEYS;) {
        char *key = places[g_rand_int_range(random, 0, KEYS)];

        g_assert_true(key >= places[written] || rt_map_get(&shared->map, key) == key + 1);
        g_assert_null(rt_map_get(&shared->map, key + 2));
    }
    return NULL;
}

static void test_reading_while_it_grows(void)
{
    static Shared shared;
    GThread *reader = g_thread_new("reader", read_until_full, &shared);

    for (int i = 0; i < KEYS; shared.written = ++i)
        g_assert_true(rt_map_set(&shared.map, places[i], places[i] + 1));
    g_thread_join(reader);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cudart/map/removal", test_removal);
    g_test_add_func("/cudart/map/reading-while-it-grows", test_reading_while_it_grows);
    return g_test_run();
}

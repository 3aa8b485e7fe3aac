/* SPDX-License-Identifier: MIT */
/* The lock, the table of handles, initialization and the names of errors. */
#include <pthread.h>

#include "tests/fake/fake.h"

#define NAMED(error)                                                                               \
    {                                                                                              \
        error, #error                                                                              \
    }

typedef struct ErrorName {
    CUresult error;
    const char *name;
} ErrorName;

static const ErrorName error_names[] = {
    NAMED(CUDA_SUCCESS),
#include "error-names.inc"
};

static GMutex lock;
static GCond changed;
static GHashTable *objects;
static GQueue vacant[N_KINDS];
static bool forked;
static _Thread_local unsigned depth;
static _Thread_local bool in_host_function;

void driver_lock(void)
{
    if (depth++ == 0)
        g_mutex_lock(&lock);
}

void driver_unlock(void)
{
    if (--depth == 0)
        g_mutex_unlock(&lock);
}

void driver_wait(void)
{
    g_cond_wait(&changed, &lock);
}

void driver_wake(void)
{
    g_cond_broadcast(&changed);
}

CUresult call_enter(void)
{
    REQUIRE(objects && !forked, NOT_INITIALIZED);
    REQUIRE(!in_host_function, NOT_PERMITTED);
    driver_lock();
    return CUDA_SUCCESS;
}

void call_leave(const CUresult *entered)
{
    if (*entered == CUDA_SUCCESS)
        driver_unlock();
}

void call_host_function(CUhostFn function, void *data)
{
    in_host_function = true;
    function(data);
    in_host_function = false;
}

unsigned long long unique_id(void)
{
    static unsigned long long last;

    return ++last;
}

unsigned long long thread_id(void)
{
    static _Thread_local unsigned long long id;

    if (!id)
        id = unique_id();
    return id;
}

/* Work that is still running may point to the other kinds. */
static void vacate(void *handle)
{
    Kind kind = ((const Object *)handle)->kind;

    if (kind != KIND_CONTEXT && kind != KIND_STREAM && kind != KIND_EVENT && kind != KIND_POOL &&
        kind != KIND_USER_OBJECT)
        g_queue_push_head(&vacant[kind], handle);
}

void *object_new(Kind kind, size_t size, void *owner)
{
    Object *object =
        vacant[kind].length ? memset(g_queue_pop_head(&vacant[kind]), 0, size) : g_malloc0(size);

    *object = (Object){kind, unique_id(), owner};
    g_hash_table_add(objects, object);
    return object;
}

bool object_is(const void *handle, Kind kind)
{
    return g_hash_table_contains(objects, handle) && ((const Object *)handle)->kind == kind;
}

static gboolean descends_from(void *key, G_GNUC_UNUSED void *value, void *ancestor)
{
    for (const Object *object = key; object; object = object->owner)
        if (object->owner == ancestor)
            return TRUE;
    return FALSE;
}

void object_destroy_owned(void *owner)
{
    g_hash_table_foreach_remove(objects, descends_from, owner);
}

void object_destroy(void *handle)
{
    g_hash_table_remove(objects, handle);
}

static void note_fork(void)
{
    forked = true;
}

CUresult cuInit(unsigned flags)
{
    VALID(flags == 0);
    REQUIRE(!forked, NOT_INITIALIZED);
    driver_lock();
    if (!objects) {
        read_visible_devices();
        pthread_atfork(NULL, NULL, note_fork);
        objects = g_hash_table_new_full(NULL, NULL, vacate, NULL);
    }
    driver_unlock();
    return n_visible_devices ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    return ANSWER(version, CUDA_VERSION);
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    VALID(name);
    for (size_t i = 0; i < G_N_ELEMENTS(error_names); i++)
        if (error_names[i].error == error)
            return ANSWER(name, error_names[i].name);
    *name = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

/* The words of the name. */
CUresult cuGetErrorString(CUresult error, const char **text)
{
    g_autofree char *words = NULL;

    TRY(cuGetErrorName(error, text));
    words = g_ascii_strdown(error ? *text + strlen("CUDA_ERROR_") : "no error", -1);
    return ANSWER(text, g_intern_string(g_strdelimit(words, "_", ' ')));
}

/* SPDX-License-Identifier: MIT */
/* The helpers of driver.h. */
#include <malloc.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>

#include "guest-driver/cuda/driver.h"

CUresult vgpu_refuse_once(atomic_bool *said, const char *what)
{
    if (!atomic_exchange(said, true))
        vgpu_report("%s is not supported; see vgpu's docs/compatibility.md", what);
    return CUDA_ERROR_NOT_SUPPORTED;
}

typedef struct Interned {
    size_t size;
    const void *bytes;
} Interned;

static int compare_interned(const void *a, const void *b)
{
    const Interned *left = a, *right = b;

    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return memcmp(left->bytes, right->bytes, left->size);
}

const void *vgpu_intern(const void *bytes, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *tree;
    LOCKED(&lock);
    Interned **found = tfind(&(Interned){size, bytes}, &tree, compare_interned);

    if (found)
        return (*found)->bytes;

    Interned *added = malloc(sizeof *added + size);
    if (!added)
        return NULL;
    *added = (Interned){size, memcpy(added + 1, bytes, size)};
    if (!tsearch(added, &tree, compare_interned)) {
        free(added);
        return NULL;
    }
    return added->bytes;
}

CUresult vgpu_read_file(const char *path, void **contents, size_t *size)
{
    CUresult status = CUDA_ERROR_FILE_NOT_FOUND;
    struct stat info;

    if (!path)
        return CUDA_ERROR_INVALID_VALUE;

    FILE *file = fopen(path, "rbe");
    if (!file)
        return status;
    if (fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode)) {
        *contents = calloc((size_t)info.st_size + 1, 1);
        *size = *contents ? fread(*contents, 1, (size_t)info.st_size, file) : 0;
        status = *contents ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    }
    fclose(file);
    return status;
}

void *vgpu_handle_storage(uint64_t handle, size_t size)
{
    _Atomic(void *) *data = vgpu_handle_data(handle);

    if (!*data || malloc_usable_size(*data) < size)
        free(atomic_exchange(data, malloc(size ? size : 1)));
    return *data;
}

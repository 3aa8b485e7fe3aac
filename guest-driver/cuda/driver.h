/* SPDX-License-Identifier: MIT */
/* What every file of libcuda needs. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "guest-driver/cuda/cuda-policy.h"
#include "guest-driver/link/handles.h"
#include "protocol/address.h"

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried_ = (call);                                                                  \
        if (tried_ != CUDA_SUCCESS)                                                                \
            return tried_;                                                                         \
    } while (0)

typedef pthread_mutex_t *VgpuHeld;

/* Holds a mutex until the end of the block. */
#define LOCKED(mutex)                                                                              \
    VgpuHeld locked_ __attribute__((cleanup(vgpu_unlock), unused)) = vgpu_lock(mutex)

static inline VgpuHeld vgpu_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void vgpu_unlock(VgpuHeld *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Says, the first time for this flag, that vgpu does not support `what`. */
CUresult vgpu_refuse_once(atomic_bool *said, const char *what);

#define REFUSE(what)                                                                               \
    do {                                                                                           \
        static atomic_bool said_;                                                                  \
        return vgpu_refuse_once(&said_, what);                                                     \
    } while (0)

/* A lasting copy of the bytes, the same one for the same bytes; NULL without memory. */
const void *vgpu_intern(const void *bytes, size_t size);

/* The file's contents and a terminator, from malloc(). */
CUresult vgpu_read_file(const char *path, void **contents, size_t *size);

/*
 * Memory that belongs to a handle, for results that the driver would own. It stays where it is
 * while the same size is asked for.
 */
void *vgpu_handle_storage(uint64_t handle, size_t size);

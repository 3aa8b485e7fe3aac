/* SPDX-License-Identifier: MIT */
/*
 * A transport carries one connection's blobs and doorbells. Commands never pass through it.
 *
 * Every operation may be called from any thread. One that returns false has said why with
 * vgpu_report(), unless the worker is gone: the link reports that, once.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "protocol/local.h"

/* A new blob, to be mapped with mmap(MAP_SHARED, fd, offset). The caller closes fd. */
typedef struct VgpuBlobFile {
    uint64_t address; /* in the worker */
    int fd;
    off_t offset;
} VgpuBlobFile;

typedef struct VgpuTransport {
    /* `path` is the socket or the device node. */
    bool (*connect)(const char *path, VgpuApi api);
    /* Lets go of the descriptors and tells nobody: also for the child of a fork. */
    void (*close)(void);
    bool (*create_blob)(VgpuBlobKind kind, size_t size, VgpuBlobFile *blob);
    /* The caller has unmapped it. */
    void (*destroy_blob)(uint64_t address);
    /* Wakes the worker's sleeping threads. */
    void (*kick)(void);
    /*
     * Sleeps until the worker calls, unless *word differs from `seen` already. It may return early.
     * False means that the worker is gone.
     */
    bool (*sleep)(const _Atomic uint32_t *word, uint32_t seen);
} VgpuTransport;

extern const VgpuTransport vgpu_unix_transport;
extern const VgpuTransport vgpu_virtio_transport;

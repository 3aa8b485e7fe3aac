/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: the window
 *
 * One range of QEMU's address space, which the guest sees as one memory slot.
 * Every page of it is always mapped: by a blob, or else by anonymous memory.
 */

#ifndef HW_VGPU_WINDOW_H
#define HW_VGPU_WINDOW_H

#include "qemu/units.h"

#define VGPU_WINDOW_MIN_SIZE (4 * MiB)
#define VGPU_WINDOW_MAX_SIZE (256 * GiB)

/* A blob costs up to two of the 65530 mappings that Linux allows by default. */
#define VGPU_WINDOW_MAX_BLOBS 24576

typedef struct VGPUBlob {
    uint64_t offset;
    uint64_t size;
    uint64_t address; /* in the worker */
    const void *owner;
    QLIST_ENTRY(VGPUBlob) next; /* of the same owner */
} VGPUBlob;

typedef struct VGPUWindow {
    uint8_t *base;
    uint64_t size;
    GTree *blobs;
} VGPUWindow;

bool vgpu_window_init(VGPUWindow *window, Error **errp);
void vgpu_window_finalize(VGPUWindow *window);

/* Forgets what the guest wrote to holes. No blob may be left. */
void vgpu_window_reset(VGPUWindow *window);

/* Sets a free range aside for a blob. It stays a hole until it is mapped. */
VGPUBlob *vgpu_window_reserve(VGPUWindow *window, uint64_t offset,
                              uint64_t size, Error **errp);
bool vgpu_window_map(VGPUWindow *window, VGPUBlob *blob, int fd, Error **errp);
void vgpu_window_release(VGPUWindow *window, VGPUBlob *blob);

/* The blob that starts at @offset, or NULL. */
VGPUBlob *vgpu_window_find(VGPUWindow *window, uint64_t offset);

#endif

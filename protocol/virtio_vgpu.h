/* SPDX-License-Identifier: MIT */
/*
 * The virtio protocol between virtio-vgpu-pci and its guest driver.
 *
 * The device opens and closes connections, places their blobs in the window
 * and passes their doorbells. GPU commands travel in the blobs, unseen.
 *
 * Rules:
 * - The driver chooses connection IDs and window offsets. It should not reuse
 *   an ID soon, because an event may still be queued for the old connection.
 * - A connection has one request in flight at most, but for CLOSE, which the
 *   device answers at once after failing that request.
 * - An ID that OPEN was sent for is in use until CLOSE, even if OPEN failed.
 * - A blob stays in the window until DESTROY_BLOB, CLOSE or a reset, even if
 *   its worker has gone. The rest of the window is ordinary memory.
 * - Additions get feature bits. The version changes only with a change that
 *   an older driver cannot ignore, and keeps its place in the configuration.
 */
#ifndef _LINUX_VIRTIO_VGPU_H
#define _LINUX_VIRTIO_VGPU_H

#include <linux/types.h>

/* Not assigned by the virtio specification: the last ID that Linux binds. */
#define VIRTIO_ID_VGPU 63

#define VIRTIO_VGPU_VERSION 1

#define VIRTIO_VGPU_VQ_CONTROL 0
#define VIRTIO_VGPU_VQ_EVENT 1
#define VIRTIO_VGPU_VQ_COUNT 2

#define VIRTIO_VGPU_SHM_ID_WINDOW 0

/* Offsets and sizes of blobs are multiples of this. */
#define VIRTIO_VGPU_BLOB_ALIGN 4096
#define VIRTIO_VGPU_TEXT_SIZE 216

struct virtio_vgpu_config {
    __le32 version;
    __le32 max_connections;
    /* Write-only: writing a connection's ID wakes its worker. */
    __le32 doorbell;
};

#define VIRTIO_VGPU_REQ_OPEN 1 /* kind: the API */
#define VIRTIO_VGPU_REQ_CLOSE 2
#define VIRTIO_VGPU_REQ_CREATE_BLOB 3  /* kind, offset, size */
#define VIRTIO_VGPU_REQ_DESTROY_BLOB 4 /* offset */

struct virtio_vgpu_request {
    __le32 type;
    __le32 connection;
    __le32 kind;  /* passed on to the host unread */
    __le32 flags; /* must be zero */
    __le64 offset;
    __le64 size;
};

#define VIRTIO_VGPU_S_OK 0
#define VIRTIO_VGPU_S_INVALID 1 /* the request breaks a rule */
#define VIRTIO_VGPU_S_REFUSED 2 /* the text says why */
#define VIRTIO_VGPU_S_LOST 3    /* the worker has gone */

struct virtio_vgpu_response {
    __le32 status;
    __le32 padding;
    __le64 address;                   /* where the worker has mapped a new blob */
    char text[VIRTIO_VGPU_TEXT_SIZE]; /* for the user; ends in NUL */
};

/* Events wait for a buffer and are never dropped, but calls are merged. */
#define VIRTIO_VGPU_EVENT_CALL 1
#define VIRTIO_VGPU_EVENT_HANGUP 2

struct virtio_vgpu_event {
    __le32 type;
    __le32 connection;
};

#endif /* _LINUX_VIRTIO_VGPU_H */

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device
 *
 * The device joins a guest's processes to their workers on the host. It speaks
 * virtio_vgpu.h to the guest and local.h to the host, and trusts neither the
 * guest nor a worker. Everything runs in the main loop, and nothing blocks.
 */

#ifndef HW_VIRTIO_VGPU_H
#define HW_VIRTIO_VGPU_H

#include "chardev/char-fe.h"
#include "hw/virtio/virtio.h"
#include "qemu/timer.h"
#include "qom/object.h"
#include "standard-headers/linux/virtio_vgpu.h"
#include "local.h"
#include "vgpu-window.h"

#define TYPE_VIRTIO_VGPU "virtio-vgpu-device"
OBJECT_DECLARE_SIMPLE_TYPE(VirtIOVGPU, VIRTIO_VGPU)

/* A connection costs three of the 1024 descriptors that are usual. */
#define VGPU_MAX_CONNECTIONS 256

typedef enum VGPUConnectionState {
    VGPU_CONNECTION_OPENING,  /* waits for the daemon's OPEN */
    VGPU_CONNECTION_STARTING, /* waits for the worker's READY */
    VGPU_CONNECTION_READY,
    VGPU_CONNECTION_LOST,     /* keeps its blobs until it is closed */
} VGPUConnectionState;

typedef struct VGPUConnection {
    VirtIOVGPU *vgpu;
    uint32_t id;
    VGPUConnectionState state;
    int socket;
    EventNotifier kick;
    EventNotifier call;
    QLIST_HEAD(, VGPUBlob) blobs;

    /* The request in flight, its message to the host, and its new blob. */
    VirtQueueElement *request;
    VgpuMessage message;
    VGPUBlob *new_blob;

    uint32_t event; /* waits for a buffer, if not 0 */
    QTAILQ_ENTRY(VGPUConnection) event_next;
} VGPUConnection;

typedef struct VGPUDaemon {
    CharBackend chr;
    bool connected;
    QEMUTimer *absence_timer;
    uint64_t last_tag;

    GByteArray *output;
    guint output_watch;

    VgpuMessage input;
    size_t input_size;
    int input_fd;
} VGPUDaemon;

typedef struct VGPUResponse VGPUResponse;

struct VirtIOVGPU {
    VirtIODevice parent_obj;

    VirtQueue *control_vq;
    VirtQueue *event_vq;
    GHashTable *connections; /* by ID */
    QTAILQ_HEAD(, VGPUConnection) events;
    QSIMPLEQ_HEAD(, VGPUResponse) responses;
    QEMUBH *deliver_bh;
    VGPUDaemon daemon;
    VGPUWindow window;
    uint32_t version;
    Error *migration_blocker;

    /* Set by the transport: where the guest writes to the configuration. */
    MemoryRegion *config_region;
};

/* virtio-vgpu.c */

/* Takes @request and queues its response. @text may be NULL. */
void virtio_vgpu_respond(VirtIOVGPU *vgpu, VirtQueueElement *request,
                         uint32_t status, uint64_t address, const char *text);
void virtio_vgpu_post_event(VGPUConnection *conn, uint32_t type);

/* vgpu-connection.c */

VGPUConnection *vgpu_connection_new(VirtIOVGPU *vgpu, uint32_t id);
void vgpu_connection_free(VGPUConnection *conn);

/* These answer conn->request, now or later. */
void vgpu_connection_open(VGPUConnection *conn, uint32_t api);
void vgpu_connection_create_blob(VGPUConnection *conn, uint32_t kind,
                                 uint64_t offset, uint64_t size);
void vgpu_connection_destroy_blob(VGPUConnection *conn, uint64_t offset);

/* Takes the daemon's reply to conn->message, and @fd, which may be -1. */
void vgpu_connection_opened(VGPUConnection *conn, VgpuMessage *reply, int fd);

/* Ends the link to the host, and fails conn->request with @text if given. */
void vgpu_connection_lose(VGPUConnection *conn, const char *text);

/* vgpu-daemon.c */

void vgpu_daemon_start(VirtIOVGPU *vgpu);
void vgpu_daemon_stop(VirtIOVGPU *vgpu);

/* Tags and sends conn->message. */
void vgpu_daemon_request(VGPUConnection *conn);

#endif

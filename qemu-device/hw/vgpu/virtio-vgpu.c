/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: its queues and its life cycle
 *
 * The guest can aim a buffer, a ring or an MSI at a register that resets the
 * device. So responses and events reach it only from a bottom half, and no
 * pointer to a connection is held across an access to a queue.
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/iov.h"
#include "qemu/main-loop.h"
#include "qemu/module.h"
#include "vgpu-compat.h"
#include "virtio-vgpu.h"

/* Room for a request and a CLOSE of every connection, two descriptors each. */
#define VGPU_CONTROL_QUEUE_SIZE (4 * VGPU_MAX_CONNECTIONS)
#define VGPU_EVENT_QUEUE_SIZE 64

struct VGPUResponse {
    VirtQueueElement *request;
    struct virtio_vgpu_response data;
    QSIMPLEQ_ENTRY(VGPUResponse) next;
};

static void virtio_vgpu_drop(VirtQueue *vq, VirtQueueElement *elem)
{
    virtqueue_detach_element(vq, elem, 0);
    g_free(elem);
}

/* The next buffer, if it has @out_size bytes to read and @in_size to write. */
static VirtQueueElement *virtio_vgpu_pop(VirtIODevice *vdev, VirtQueue *vq,
                                         size_t out_size, size_t in_size)
{
    VirtQueueElement *elem = virtqueue_pop(vq, sizeof(*elem));

    if (elem && (iov_size(elem->out_sg, elem->out_num) < out_size ||
                 iov_size(elem->in_sg, elem->in_num) < in_size)) {
        virtio_error(vdev, "virtio-vgpu: short buffer in queue %u",
                     virtio_get_queue_index(vq));
        virtio_vgpu_drop(vq, elem);
        return NULL;
    }
    return elem;
}

static void virtio_vgpu_push(VirtIODevice *vdev, VirtQueue *vq,
                             VirtQueueElement *elem, void *data, size_t size)
{
    iov_from_buf(elem->in_sg, elem->in_num, 0, data, size);
    virtqueue_push(vq, elem, size);
    virtio_notify(vdev, vq);
    g_free(elem);
}

static void virtio_vgpu_deliver_responses(VirtIOVGPU *vgpu)
{
    while (!QSIMPLEQ_EMPTY(&vgpu->responses)) {
        g_autofree VGPUResponse *response = QSIMPLEQ_FIRST(&vgpu->responses);

        QSIMPLEQ_REMOVE_HEAD(&vgpu->responses, next);
        virtio_vgpu_push(VIRTIO_DEVICE(vgpu), vgpu->control_vq,
                         response->request, &response->data,
                         sizeof(response->data));
    }
}

static void virtio_vgpu_deliver_events(VirtIOVGPU *vgpu)
{
    VirtIODevice *vdev = VIRTIO_DEVICE(vgpu);
    VirtQueue *vq = vgpu->event_vq;

    while (!QTAILQ_EMPTY(&vgpu->events)) {
        struct virtio_vgpu_event event;
        VirtQueueElement *elem;
        VGPUConnection *conn;

        /* The driver need announce new buffers only when they have run out. */
        virtio_queue_set_notification(vq, true);
        elem = virtio_vgpu_pop(vdev, vq, 0, sizeof(event));
        if (!elem) {
            return;
        }
        virtio_queue_set_notification(vq, false);

        conn = QTAILQ_FIRST(&vgpu->events);
        if (!conn) {
            virtio_vgpu_drop(vq, elem);
            return;
        }
        event.type = cpu_to_le32(conn->event);
        event.connection = cpu_to_le32(conn->id);
        conn->event = 0;
        QTAILQ_REMOVE(&vgpu->events, conn, event_next);
        virtio_vgpu_push(vdev, vq, elem, &event, sizeof(event));
    }
}

static void virtio_vgpu_deliver(void *opaque)
{
    virtio_vgpu_deliver_events(opaque);
    virtio_vgpu_deliver_responses(opaque);
}

static void virtio_vgpu_handle_events(VirtIODevice *vdev, VirtQueue *vq)
{
    qemu_bh_schedule(VIRTIO_VGPU(vdev)->deliver_bh);
}

void virtio_vgpu_post_event(VGPUConnection *conn, uint32_t type)
{
    VirtIOVGPU *vgpu = conn->vgpu;

    /* A hang-up is a connection's last event, and may replace a call. */
    if (!conn->event) {
        QTAILQ_INSERT_TAIL(&vgpu->events, conn, event_next);
    }
    conn->event = type;
    qemu_bh_schedule(vgpu->deliver_bh);
}

void virtio_vgpu_respond(VirtIOVGPU *vgpu, VirtQueueElement *request,
                         uint32_t status, uint64_t address, const char *text)
{
    VGPUResponse *response = g_new0(VGPUResponse, 1);

    response->request = request;
    response->data.status = cpu_to_le32(status);
    response->data.address = cpu_to_le64(address);
    pstrcpy(response->data.text, sizeof(response->data.text), text ?: "");
    QSIMPLEQ_INSERT_TAIL(&vgpu->responses, response, next);
    qemu_bh_schedule(vgpu->deliver_bh);
}

static void virtio_vgpu_open(VirtIOVGPU *vgpu, VirtQueueElement *elem,
                             uint32_t id, uint32_t api)
{
    VGPUConnection *conn;

    if (g_hash_table_size(vgpu->connections) >= VGPU_MAX_CONNECTIONS) {
        virtio_vgpu_respond(vgpu, elem, VIRTIO_VGPU_S_REFUSED, 0,
                            "the device has no connection left; end another "
                            "program that uses it");
        return;
    }
    conn = vgpu_connection_new(vgpu, id);
    g_hash_table_insert(vgpu->connections, GUINT_TO_POINTER(id), conn);
    conn->request = elem;
    vgpu_connection_open(conn, api);
}

/* Takes @elem, unless the request is invalid. */
static bool virtio_vgpu_dispatch(VirtIOVGPU *vgpu, VirtQueueElement *elem,
                                 const struct virtio_vgpu_request *request)
{
    uint32_t id = le32_to_cpu(request->connection);
    uint32_t kind = le32_to_cpu(request->kind);
    uint32_t type = le32_to_cpu(request->type);
    uint64_t offset = le64_to_cpu(request->offset);
    VGPUConnection *conn = g_hash_table_lookup(vgpu->connections,
                                               GUINT_TO_POINTER(id));
    bool idle = conn && !conn->request;

    if (request->flags) {
        return false;
    }

    if (type == VIRTIO_VGPU_REQ_OPEN && !conn) {
        virtio_vgpu_open(vgpu, elem, id, kind);
    } else if (type == VIRTIO_VGPU_REQ_CLOSE && conn) {
        g_hash_table_remove(vgpu->connections, GUINT_TO_POINTER(id));
        virtio_vgpu_respond(vgpu, elem, VIRTIO_VGPU_S_OK, 0, NULL);
    } else if (type == VIRTIO_VGPU_REQ_CREATE_BLOB && idle) {
        conn->request = elem;
        vgpu_connection_create_blob(conn, kind, offset,
                                    le64_to_cpu(request->size));
    } else if (type == VIRTIO_VGPU_REQ_DESTROY_BLOB && idle) {
        conn->request = elem;
        vgpu_connection_destroy_blob(conn, offset);
    } else {
        return false;
    }
    return true;
}

static void virtio_vgpu_handle_control(VirtIODevice *vdev, VirtQueue *vq)
{
    VirtIOVGPU *vgpu = VIRTIO_VGPU(vdev);
    struct virtio_vgpu_request request;
    VirtQueueElement *elem;

    while ((elem = virtio_vgpu_pop(vdev, vq, sizeof(request),
                                   sizeof(struct virtio_vgpu_response)))) {
        iov_to_buf(elem->out_sg, elem->out_num, 0, &request, sizeof(request));
        if (!virtio_vgpu_dispatch(vgpu, elem, &request)) {
            virtio_vgpu_respond(vgpu, elem, VIRTIO_VGPU_S_INVALID, 0, NULL);
        }
    }
}

/* There is no set_config: a doorbell that no eventfd matches is dropped. */
static void virtio_vgpu_get_config(VirtIODevice *vdev, uint8_t *data)
{
    struct virtio_vgpu_config config = {
        .version = cpu_to_le32(VIRTIO_VGPU(vdev)->version),
        .max_connections = cpu_to_le32(VGPU_MAX_CONNECTIONS),
    };

    memcpy(data, &config, sizeof(config));
}

static uint64_t virtio_vgpu_get_features(VirtIODevice *vdev, uint64_t features,
                                         Error **errp)
{
    /* Requests complete out of order, and held ones must outlive no queue. */
    virtio_clear_feature(&features, VIRTIO_F_IN_ORDER);
    virtio_clear_feature(&features, VIRTIO_F_RING_RESET);
    return features;
}

static void virtio_vgpu_reset(VirtIODevice *vdev)
{
    VirtIOVGPU *vgpu = VIRTIO_VGPU(vdev);

    g_hash_table_remove_all(vgpu->connections);
    while (!QSIMPLEQ_EMPTY(&vgpu->responses)) {
        g_autofree VGPUResponse *response = QSIMPLEQ_FIRST(&vgpu->responses);

        QSIMPLEQ_REMOVE_HEAD(&vgpu->responses, next);
        virtio_vgpu_drop(vgpu->control_vq, response->request);
    }
    vgpu_window_reset(&vgpu->window);
}

static void virtio_vgpu_realize(DeviceState *dev, Error **errp)
{
    VirtIODevice *vdev = VIRTIO_DEVICE(dev);
    VirtIOVGPU *vgpu = VIRTIO_VGPU(dev);
    Chardev *chr = qemu_chr_fe_get_driver(&vgpu->daemon.chr);

    if (!chr || !qemu_chr_has_feature(chr, QEMU_CHAR_FEATURE_FD_PASS)) {
        error_setg(errp, "'chardev' must name a UNIX socket chardev whose "
                   "path is a tenant's socket of vgpud");
        return;
    }
    if (!vgpu_window_init(&vgpu->window, errp)) {
        return;
    }
    error_setg(&vgpu->migration_blocker, "virtio-vgpu cannot be migrated or "
               "saved, because its state is in the host's GPU; unplug it "
               "first");
    if (migrate_add_blocker(&vgpu->migration_blocker, errp) < 0) {
        g_clear_pointer(&vgpu->migration_blocker, error_free);
        return;
    }

    virtio_init(vdev, VIRTIO_ID_VGPU, sizeof(struct virtio_vgpu_config));
    vgpu->control_vq = virtio_add_queue(vdev, VGPU_CONTROL_QUEUE_SIZE,
                                        virtio_vgpu_handle_control);
    vgpu->event_vq = virtio_add_queue(vdev, VGPU_EVENT_QUEUE_SIZE,
                                      virtio_vgpu_handle_events);
    vgpu->connections =
        g_hash_table_new_full(NULL, NULL, NULL,
                              (GDestroyNotify)vgpu_connection_free);
    QTAILQ_INIT(&vgpu->events);
    QSIMPLEQ_INIT(&vgpu->responses);
    vgpu->deliver_bh = virtio_bh_new_guarded(dev, virtio_vgpu_deliver, vgpu);
    vgpu_daemon_start(vgpu);
}

static void virtio_vgpu_unrealize(DeviceState *dev)
{
    VirtIODevice *vdev = VIRTIO_DEVICE(dev);
    VirtIOVGPU *vgpu = VIRTIO_VGPU(dev);

    vgpu_daemon_stop(vgpu);
    virtio_vgpu_reset(vdev);
    qemu_bh_delete(vgpu->deliver_bh);
    g_hash_table_destroy(vgpu->connections);
    virtio_delete_queue(vgpu->event_vq);
    virtio_delete_queue(vgpu->control_vq);
    virtio_cleanup(vdev);
    migrate_del_blocker(&vgpu->migration_blocker);
}

/* Only now is the window out of reach of every vCPU and DMA mapping. */
static void virtio_vgpu_finalize(Object *obj)
{
    vgpu_window_finalize(&VIRTIO_VGPU(obj)->window);
}

static VGPU_PROPERTY virtio_vgpu_properties[] = {
    DEFINE_PROP_CHR("chardev", VirtIOVGPU, daemon.chr),
    DEFINE_PROP_SIZE("window", VirtIOVGPU, window.size, 8 * GiB),
    /* Lets a driver's handling of other versions be tested. */
    DEFINE_PROP_UINT32("x-version", VirtIOVGPU, version, VIRTIO_VGPU_VERSION),
    VGPU_END_OF_PROPERTIES
};

static void virtio_vgpu_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    VirtioDeviceClass *vdc = VIRTIO_DEVICE_CLASS(klass);

    /* It needs the window and the doorbells that virtio-vgpu-pci provides. */
    dc->user_creatable = false;
    device_class_set_props(dc, virtio_vgpu_properties);
    vdc->realize = virtio_vgpu_realize;
    vdc->unrealize = virtio_vgpu_unrealize;
    vdc->reset = virtio_vgpu_reset;
    vdc->get_config = virtio_vgpu_get_config;
    vdc->get_features = virtio_vgpu_get_features;
}

static const TypeInfo virtio_vgpu_types[] = {
    {
        .name = TYPE_VIRTIO_VGPU,
        .parent = TYPE_VIRTIO_DEVICE,
        .instance_size = sizeof(VirtIOVGPU),
        .instance_finalize = virtio_vgpu_finalize,
        .class_init = virtio_vgpu_class_init,
    },
};

DEFINE_TYPES(virtio_vgpu_types)

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: one guest process's link to its worker
 */

#include "qemu/osdep.h"
#include <sys/socket.h>
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "virtio-vgpu.h"

#define VGPU_DOORBELL offsetof(struct virtio_vgpu_config, doorbell)

/* READY carries the kick and call eventfds, and no message has more. */
#define VGPU_MAX_FDS 2

static const char vgpu_bad_worker[] =
    "the worker broke the protocol; see vgpud's log on the host";

static void vgpu_connection_readable(void *opaque);

static void vgpu_connection_finish(VGPUConnection *conn, uint32_t status,
                                   uint64_t address, const char *text)
{
    if (conn->new_blob) {
        vgpu_window_release(&conn->vgpu->window,
                            g_steal_pointer(&conn->new_blob));
    }
    virtio_vgpu_respond(conn->vgpu, g_steal_pointer(&conn->request), status,
                        address, text);
}

static void vgpu_connection_refuse(VGPUConnection *conn, Error *err)
{
    vgpu_connection_finish(conn, VIRTIO_VGPU_S_REFUSED, 0,
                           error_get_pretty(err));
    error_free(err);
}

static void vgpu_connection_unbind_doorbells(VGPUConnection *conn)
{
    memory_region_del_eventfd(conn->vgpu->config_region, VGPU_DOORBELL,
                              sizeof(conn->id), true, conn->id, &conn->kick);
    qemu_set_fd_handler(event_notifier_get_fd(&conn->call), NULL, NULL, NULL);
    event_notifier_cleanup(&conn->kick);
    event_notifier_cleanup(&conn->call);
}

void vgpu_connection_lose(VGPUConnection *conn, const char *text)
{
    if (conn->state == VGPU_CONNECTION_READY) {
        vgpu_connection_unbind_doorbells(conn);
        virtio_vgpu_post_event(conn, VIRTIO_VGPU_EVENT_HANGUP);
    }
    if (conn->socket >= 0) {
        qemu_set_fd_handler(conn->socket, NULL, NULL, NULL);
        close(conn->socket);
        conn->socket = -1;
    }
    conn->state = VGPU_CONNECTION_LOST;
    if (conn->request) {
        vgpu_connection_finish(conn, text ? VIRTIO_VGPU_S_REFUSED
                                          : VIRTIO_VGPU_S_LOST, 0, text);
    }
}

static void vgpu_connection_prepare(VGPUConnection *conn, uint16_t type)
{
    conn->message = (VgpuMessage) {
        .magic = VGPU_LOCAL_MAGIC,
        .version = VGPU_LOCAL_VERSION,
        .type = type,
    };
}

/* Sends conn->message to the worker as soon as its socket has room. */
static void vgpu_connection_send(void *opaque)
{
    VGPUConnection *conn = opaque;
    ssize_t size = send(conn->socket, &conn->message, sizeof(conn->message),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    bool again = size < 0 && errno == EAGAIN;

    qemu_set_fd_handler(conn->socket, vgpu_connection_readable,
                        again ? vgpu_connection_send : NULL, conn);
    if (again) {
        return;
    }
    if (size != sizeof(conn->message)) {
        vgpu_connection_lose(conn, NULL);
    } else if (conn->message.type == VGPU_MESSAGE_DESTROY_BLOB) {
        vgpu_connection_finish(conn, VIRTIO_VGPU_S_OK, 0, NULL);
    }
}

/* Whether @reply is a success of this version. */
static bool vgpu_reply_check(VgpuMessage *reply, Error **errp)
{
    if (reply->status != VGPU_OK) {
        error_setg(errp, "%.*s", VGPU_TEXT_SIZE, reply->text);
        return false;
    }
    if (reply->version != VGPU_LOCAL_VERSION) {
        error_setg(errp, "the host's vgpu speaks protocol version %u and "
                   "QEMU's device version %u; install both from one release",
                   reply->version, VGPU_LOCAL_VERSION);
        return false;
    }
    return true;
}

/* A failure to open is final. */
static bool vgpu_connection_may_open(VGPUConnection *conn, VgpuMessage *reply)
{
    Error *err = NULL;

    if (!vgpu_reply_check(reply, &err)) {
        vgpu_connection_lose(conn, error_get_pretty(err));
        error_free(err);
        return false;
    }
    return true;
}

void vgpu_connection_open(VGPUConnection *conn, uint32_t api)
{
    vgpu_connection_prepare(conn, VGPU_MESSAGE_OPEN);
    conn->message.kind = api;
    vgpu_daemon_request(conn);
}

void vgpu_connection_opened(VGPUConnection *conn, VgpuMessage *reply, int fd)
{
    conn->socket = fd;
    if (!vgpu_connection_may_open(conn, reply)) {
        return;
    }
    if (fd < 0) {
        vgpu_connection_lose(conn, "QEMU did not receive the worker's socket; "
                             "raise its limit on open files");
        return;
    }
    conn->state = VGPU_CONNECTION_STARTING;
    qemu_set_fd_handler(fd, vgpu_connection_readable, NULL, conn);
}

static void vgpu_connection_called(void *opaque)
{
    VGPUConnection *conn = opaque;

    if (event_notifier_test_and_clear(&conn->call)) {
        virtio_vgpu_post_event(conn, VIRTIO_VGPU_EVENT_CALL);
    }
}

/* QEMU aborts if KVM refuses a doorbell, as it does any other kind of file. */
static bool vgpu_is_eventfd(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *target = g_file_read_link(path, NULL);

    return !g_strcmp0(target, "anon_inode:[eventfd]");
}

static void vgpu_notifier_take(EventNotifier *notifier, int *fd)
{
    g_unix_set_fd_nonblocking(*fd, true, NULL);
    event_notifier_init_fd(notifier, *fd);
    *fd = -1;
}

static void vgpu_connection_ready(VGPUConnection *conn, VgpuMessage *reply,
                                  int *fds)
{
    if (!vgpu_connection_may_open(conn, reply)) {
        return;
    }
    if (!vgpu_is_eventfd(fds[0]) || !vgpu_is_eventfd(fds[1])) {
        vgpu_connection_lose(conn, "QEMU did not receive the worker's "
                             "eventfds; check its limit on open files, and "
                             "vgpud's log on the host");
        return;
    }

    vgpu_notifier_take(&conn->kick, &fds[0]);
    vgpu_notifier_take(&conn->call, &fds[1]);
    memory_region_add_eventfd(conn->vgpu->config_region, VGPU_DOORBELL,
                              sizeof(conn->id), true, conn->id, &conn->kick);
    qemu_set_fd_handler(event_notifier_get_fd(&conn->call),
                        vgpu_connection_called, NULL, conn);
    conn->state = VGPU_CONNECTION_READY;
    vgpu_connection_finish(conn, VIRTIO_VGPU_S_OK, 0, NULL);
}

void vgpu_connection_create_blob(VGPUConnection *conn, uint32_t kind,
                                 uint64_t offset, uint64_t size)
{
    Error *err = NULL;

    if (conn->state != VGPU_CONNECTION_READY) {
        vgpu_connection_finish(conn, VIRTIO_VGPU_S_LOST, 0, NULL);
        return;
    }
    conn->new_blob = vgpu_window_reserve(&conn->vgpu->window, offset, size,
                                         &err);
    if (!conn->new_blob) {
        vgpu_connection_refuse(conn, err);
        return;
    }

    vgpu_connection_prepare(conn, VGPU_MESSAGE_CREATE_BLOB);
    conn->message.kind = kind;
    conn->message.size = size;
    vgpu_connection_send(conn);
}

static void vgpu_connection_blob_created(VGPUConnection *conn,
                                         VgpuMessage *reply, int fd)
{
    VGPUBlob *blob = conn->new_blob;
    Error *err = NULL;

    if (!vgpu_reply_check(reply, &err)) {
        vgpu_connection_refuse(conn, err);
        return;
    }
    if (!vgpu_window_map(&conn->vgpu->window, blob, fd, &err)) {
        vgpu_connection_lose(conn, error_get_pretty(err));
        error_free(err);
        return;
    }

    blob->address = reply->address;
    blob->owner = conn;
    QLIST_INSERT_HEAD(&conn->blobs, blob, next);
    conn->new_blob = NULL;
    vgpu_connection_finish(conn, VIRTIO_VGPU_S_OK, blob->address, NULL);
}

static void vgpu_connection_release_blob(VGPUConnection *conn, VGPUBlob *blob)
{
    QLIST_REMOVE(blob, next);
    vgpu_window_release(&conn->vgpu->window, blob);
}

void vgpu_connection_destroy_blob(VGPUConnection *conn, uint64_t offset)
{
    VGPUBlob *blob = vgpu_window_find(&conn->vgpu->window, offset);

    if (!blob || blob->owner != conn) {
        vgpu_connection_finish(conn, VIRTIO_VGPU_S_INVALID, 0, NULL);
        return;
    }

    vgpu_connection_prepare(conn, VGPU_MESSAGE_DESTROY_BLOB);
    conn->message.address = blob->address;
    vgpu_connection_release_blob(conn, blob);
    if (conn->state == VGPU_CONNECTION_READY) {
        vgpu_connection_send(conn);
    } else {
        vgpu_connection_finish(conn, VIRTIO_VGPU_S_OK, 0, NULL);
    }
}

/* Like recv(), but also fills in as many of @fds as were sent. */
static ssize_t vgpu_receive(int socket, VgpuMessage *message, int *fds)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(VGPU_MAX_FDS * sizeof(int))];
    } control;
    struct iovec iov = { .iov_base = message, .iov_len = sizeof(*message) };
    struct msghdr msg = {
        .msg_iov = &iov,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(VGPU_MAX_FDS * sizeof(int)),
    };
    ssize_t size = recvmsg(socket, &msg,
                           MSG_DONTWAIT | MSG_CMSG_CLOEXEC | MSG_TRUNC);
    struct cmsghdr *cmsg = size < 0 ? NULL : CMSG_FIRSTHDR(&msg);

    if (cmsg && cmsg->cmsg_level == SOL_SOCKET &&
        cmsg->cmsg_type == SCM_RIGHTS) {
        memcpy(fds, CMSG_DATA(cmsg), cmsg->cmsg_len - CMSG_LEN(0));
    }
    return size;
}

static void vgpu_connection_readable(void *opaque)
{
    VGPUConnection *conn = opaque;
    bool starting = conn->state == VGPU_CONNECTION_STARTING;
    int fds[VGPU_MAX_FDS] = { -1, -1 };
    VgpuMessage reply;
    ssize_t size = vgpu_receive(conn->socket, &reply, fds);

    if (size < 0 && errno == EAGAIN) {
        return;
    }

    if (size <= 0) {
        vgpu_connection_lose(conn, starting ? "the worker died as it started; "
                             "see vgpud's log on the host" : NULL);
    } else if (size != sizeof(reply) || reply.magic != VGPU_LOCAL_MAGIC) {
        vgpu_connection_lose(conn, vgpu_bad_worker);
    } else if (starting && reply.type == VGPU_MESSAGE_READY) {
        vgpu_connection_ready(conn, &reply, fds);
    } else if (conn->new_blob && reply.type == VGPU_MESSAGE_CREATE_BLOB) {
        /* A worker that answers before it is asked has its request dropped. */
        qemu_set_fd_handler(conn->socket, vgpu_connection_readable, NULL, conn);
        vgpu_connection_blob_created(conn, &reply, fds[0]);
    } else {
        vgpu_connection_lose(conn, vgpu_bad_worker);
    }

    for (int i = 0; i < VGPU_MAX_FDS; i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
}

VGPUConnection *vgpu_connection_new(VirtIOVGPU *vgpu, uint32_t id)
{
    VGPUConnection *conn = g_new0(VGPUConnection, 1);

    conn->vgpu = vgpu;
    conn->id = id;
    conn->socket = -1;
    conn->state = VGPU_CONNECTION_OPENING;
    return conn;
}

void vgpu_connection_free(VGPUConnection *conn)
{
    vgpu_connection_lose(conn, NULL);
    if (conn->event) {
        QTAILQ_REMOVE(&conn->vgpu->events, conn, event_next);
    }
    while (!QLIST_EMPTY(&conn->blobs)) {
        vgpu_connection_release_blob(conn, QLIST_FIRST(&conn->blobs));
    }
    g_free(conn);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: the link to vgpud
 *
 * The daemon only hands out workers, so losing it fails the connections that
 * are being opened and no others.
 */

#include "qemu/osdep.h"
#include "virtio-vgpu.h"

/* Long enough for a chardev that reconnects every second to find a daemon. */
#define VGPU_DAEMON_GRACE_MS 1500

#define VGPU_DAEMON_MAX_BACKLOG (VGPU_MAX_CONNECTIONS * sizeof(VgpuMessage))

static void vgpu_daemon_flush(VirtIOVGPU *vgpu);

static void vgpu_daemon_fail_requests(VirtIOVGPU *vgpu, const char *text)
{
    VGPUConnection *conn;
    GHashTableIter iter;

    g_byte_array_set_size(vgpu->daemon.output, 0);
    g_hash_table_iter_init(&iter, vgpu->connections);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&conn)) {
        if (conn->state == VGPU_CONNECTION_OPENING) {
            vgpu_connection_lose(conn, text);
        }
    }
}

static void vgpu_daemon_absent(void *opaque)
{
    vgpu_daemon_fail_requests(opaque, "no vgpud serves this VM; start it on "
                              "the host, at the socket of the device's "
                              "chardev");
}

static gboolean vgpu_daemon_writable(void *unused, GIOCondition condition,
                                     void *opaque)
{
    VirtIOVGPU *vgpu = opaque;

    vgpu->daemon.output_watch = 0;
    if (!(condition & G_IO_HUP)) {
        vgpu_daemon_flush(vgpu);
    }
    return G_SOURCE_REMOVE;
}

static void vgpu_daemon_flush(VirtIOVGPU *vgpu)
{
    VGPUDaemon *daemon = &vgpu->daemon;
    GByteArray *output = daemon->output;
    int written;

    if (!output->len || daemon->output_watch) {
        return;
    }
    written = qemu_chr_fe_write(&daemon->chr, output->data, output->len);
    if (written > 0) {
        g_byte_array_remove_range(output, 0, written);
    }
    if (output->len) {
        daemon->output_watch = qemu_chr_fe_add_watch(&daemon->chr,
                                                     G_IO_OUT | G_IO_HUP,
                                                     vgpu_daemon_writable,
                                                     vgpu);
    }
}

void vgpu_daemon_request(VGPUConnection *conn)
{
    VGPUDaemon *daemon = &conn->vgpu->daemon;

    if (daemon->output->len >= VGPU_DAEMON_MAX_BACKLOG) {
        vgpu_connection_lose(conn, "vgpud is not reading its socket; "
                             "restart it on the host");
        return;
    }

    conn->message.tag = ++daemon->last_tag;
    g_byte_array_append(daemon->output, (guint8 *)&conn->message,
                        sizeof(conn->message));
    if (daemon->connected) {
        vgpu_daemon_flush(conn->vgpu);
    } else if (!timer_pending(daemon->absence_timer)) {
        timer_mod(daemon->absence_timer,
                  qemu_clock_get_ms(QEMU_CLOCK_REALTIME) +
                  VGPU_DAEMON_GRACE_MS);
    }
}

static gboolean vgpu_daemon_awaits(gpointer id, gpointer value, gpointer tag)
{
    VGPUConnection *conn = value;

    return conn->state == VGPU_CONNECTION_OPENING &&
           conn->message.tag == *(uint64_t *)tag;
}

static void vgpu_daemon_drop_input(VGPUDaemon *daemon)
{
    if (daemon->input_fd >= 0) {
        close(daemon->input_fd);
    }
    daemon->input_fd = -1;
    daemon->input_size = 0;
}

static void vgpu_daemon_dispatch(VirtIOVGPU *vgpu)
{
    VGPUDaemon *daemon = &vgpu->daemon;
    VGPUConnection *conn;

    if (daemon->input.magic != VGPU_LOCAL_MAGIC) {
        vgpu_daemon_fail_requests(vgpu, "the device's chardev leads to a "
                                  "program that is not vgpud; point it at a "
                                  "tenant's socket");
        qemu_chr_fe_disconnect(&daemon->chr);
        return;
    }

    /* The guest may have closed the connection since. */
    conn = g_hash_table_find(vgpu->connections, vgpu_daemon_awaits,
                             &daemon->input.tag);
    if (conn) {
        vgpu_connection_opened(conn, &daemon->input, daemon->input_fd);
        daemon->input_fd = -1;
    }
}

/* Never past the end of a message: the chardev keeps one read's descriptors. */
static int vgpu_daemon_can_read(void *opaque)
{
    VirtIOVGPU *vgpu = opaque;

    return sizeof(vgpu->daemon.input) - vgpu->daemon.input_size;
}

static void vgpu_daemon_read(void *opaque, const uint8_t *data, int size)
{
    VirtIOVGPU *vgpu = opaque;
    VGPUDaemon *daemon = &vgpu->daemon;

    if (daemon->input_fd < 0) {
        daemon->input_fd = qemu_chr_fe_get_msgfd(&daemon->chr);
    }
    memcpy((uint8_t *)&daemon->input + daemon->input_size, data, size);
    daemon->input_size += size;
    if (daemon->input_size == sizeof(daemon->input)) {
        vgpu_daemon_dispatch(vgpu);
        vgpu_daemon_drop_input(daemon);
    }
}

static void vgpu_daemon_event(void *opaque, QEMUChrEvent event)
{
    VirtIOVGPU *vgpu = opaque;
    VGPUDaemon *daemon = &vgpu->daemon;

    if (event == CHR_EVENT_OPENED) {
        daemon->connected = true;
        timer_del(daemon->absence_timer);
        vgpu_daemon_flush(vgpu);
    } else if (event == CHR_EVENT_CLOSED) {
        daemon->connected = false;
        g_clear_handle_id(&daemon->output_watch, g_source_remove);
        vgpu_daemon_drop_input(daemon);
        vgpu_daemon_fail_requests(vgpu, "vgpud went away before it answered; "
                                  "start it again on the host");
    }
}

void vgpu_daemon_start(VirtIOVGPU *vgpu)
{
    VGPUDaemon *daemon = &vgpu->daemon;

    daemon->input_fd = -1;
    daemon->output = g_byte_array_new();
    daemon->absence_timer = timer_new_ms(QEMU_CLOCK_REALTIME,
                                         vgpu_daemon_absent, vgpu);
    qemu_chr_fe_set_handlers(&daemon->chr, vgpu_daemon_can_read,
                             vgpu_daemon_read, vgpu_daemon_event, NULL, vgpu,
                             NULL, true);
}

void vgpu_daemon_stop(VirtIOVGPU *vgpu)
{
    VGPUDaemon *daemon = &vgpu->daemon;

    qemu_chr_fe_set_handlers(&daemon->chr, NULL, NULL, NULL, NULL, NULL, NULL,
                             true);
    /* Replies that are on their way must not reach the chardev's next user. */
    qemu_chr_fe_disconnect(&daemon->chr);
    g_clear_handle_id(&daemon->output_watch, g_source_remove);
    vgpu_daemon_drop_input(daemon);
    timer_free(daemon->absence_timer);
    g_byte_array_unref(daemon->output);
}

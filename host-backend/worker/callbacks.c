/* SPDX-License-Identifier: MIT */
/* The way back to the guest: its callback thread keeps a command waiting here for the next one. */
#include "host-backend/worker/core.h"

static GMutex lock;
static GCond changed;
static GQueue messages = G_QUEUE_INIT;
static uint64_t n_sent, n_delivered, n_handled;

void vgpu_callback_send(const void *message, size_t size, gboolean wait)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    uint64_t ticket = ++n_sent;

    g_assert(size <= VGPU_MAX_CALLBACK_SIZE);
    g_queue_push_tail(&messages, g_bytes_new(message, size));
    g_cond_broadcast(&changed);
    while (wait && n_handled < ticket && !vgpu_connection.closed)
        g_cond_wait(&changed, &lock);
}

int32_t vgpu_serve_next_callback(VgpuReader *request G_GNUC_UNUSED, VgpuWriter *reply)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    n_handled = n_delivered;
    g_cond_broadcast(&changed);
    while (g_queue_is_empty(&messages) && !vgpu_connection.closed)
        g_cond_wait(&changed, &lock);
    if (vgpu_connection.closed)
        return VGPU_STATUS_LOST;

    g_autoptr(GBytes) message = g_queue_pop_head(&messages);
    size_t size;
    const void *bytes = g_bytes_get_data(message, &size);

    n_delivered++;
    vgpu_put_u64(reply, size);
    vgpu_put(reply, bytes, size, 1);
    return 0;
}

void vgpu_callbacks_stop(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    g_cond_broadcast(&changed);
}

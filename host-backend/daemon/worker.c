/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/worker.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/daemon/bounds.h"

static void clear_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void stop_waiting(VgpuWorker *worker)
{
    g_clear_handle_id(&worker->ready_watch, g_source_remove);
    g_clear_handle_id(&worker->deadline, g_source_remove);
}

static void report_start(VgpuWorker *worker, GError *taken_error)
{
    g_autoptr(GError) error = taken_error;

    stop_waiting(worker);
    worker->ready = !error;
    worker->events->started(worker, error, worker->data);
}

static GError *check_ready(const VgpuMessage *message, ssize_t size)
{
    if (size != sizeof(*message) || message->magic != VGPU_LOCAL_MAGIC ||
        message->type != VGPU_MESSAGE_READY)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_WORKER,
                           "the host's worker did not greet vgpud; reinstall vgpu on the host");
    if (message->version != VGPU_LOCAL_VERSION)
        return g_error_new(
            VGPU_ERROR, VGPU_ERROR_VERSION,
            "the host's worker speaks version %u and vgpud version %u; restart vgpud",
            message->version, VGPU_LOCAL_VERSION);
    if (message->status != VGPU_OK)
        return g_error_new(VGPU_ERROR, (int)message->status, "%.*s", VGPU_TEXT_SIZE - 1,
                           message->text);
    return NULL;
}

static void peek_ready(VgpuWorker *worker)
{
    VgpuMessage message;
    ssize_t size =
        recv(worker->client_end, &message, sizeof(message), MSG_PEEK | MSG_DONTWAIT | MSG_TRUNC);

    if (size >= 0 || errno != EAGAIN)
        report_start(worker, check_ready(&message, size));
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                            gpointer data)
{
    peek_ready(data);
    return G_SOURCE_CONTINUE;
}

static gboolean on_deadline(gpointer data)
{
    report_start(data, g_error_new(VGPU_ERROR, VGPU_ERROR_WORKER,
                                   "the host's worker did not start within %d s; check the host's "
                                   "GPU driver",
                                   VGPU_WORKER_START_SECONDS));
    return G_SOURCE_REMOVE;
}

static void on_process_exit(int status, gpointer data)
{
    VgpuWorker *worker = data;
    VgpuMessage message;

    worker->running = FALSE;
    if (worker->ready_watch) {
        /* A worker that cannot start says why just before it exits. */
        ssize_t size = recv(worker->client_end, &message, sizeof(message), MSG_DONTWAIT);
        GError *error = size > 0 ? check_ready(&message, size) : NULL;
        g_autofree char *how = vgpu_describe_exit(status);

        report_start(worker, error ? error
                                   : g_error_new(VGPU_ERROR, VGPU_ERROR_WORKER,
                                                 "the host's worker %s while starting; see "
                                                 "vgpud's log",
                                                 how));
    }
    worker->events->exited(worker, status, worker->data);
}

static VgpuWorker *worker_new(VgpuProcess *process, const VgpuWorkerEvents *events, gpointer data)
{
    VgpuWorker *worker = g_new(VgpuWorker, 1);

    *worker = (VgpuWorker){
        .process = process,
        .running = TRUE,
        .client_end = -1,
        .worker_end = -1,
        .events = events,
        .data = data,
    };
    vgpu_process_watch(process, on_process_exit, worker);
    return worker;
}

VgpuWorker *vgpu_worker_adopt(VgpuProcess *process, const VgpuWorkerEvents *events, gpointer data)
{
    VgpuWorker *worker = worker_new(process, events, data);

    worker->ready = TRUE;
    worker->has_client = TRUE;
    return worker;
}

VgpuWorker *vgpu_worker_spawn(GStrv argv, GStrv envp, const VgpuWorkerEvents *events, gpointer data,
                              GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        vgpu_set_errno_error(error, "cannot make a socket for a worker");
        return NULL;
    }

    VgpuProcess *process =
        vgpu_process_spawn(argv, envp, (VgpuProcessFiles){NULL, -1, ends[1]}, error);
    if (!process) {
        close(ends[0]);
        close(ends[1]);
        return NULL;
    }

    VgpuWorker *worker = worker_new(process, events, data);
    worker->client_end = ends[0];
    worker->worker_end = ends[1];
    worker->ready_watch = g_unix_fd_add(worker->client_end, G_IO_IN, on_readable, worker);
    worker->deadline = g_timeout_add_seconds(VGPU_WORKER_START_SECONDS, on_deadline, worker);
    return worker;
}

int vgpu_worker_hand_over(VgpuWorker *worker, gboolean keep_control)
{
    /* While the daemon holds this end, the client learns of the worker's death through it. */
    if (!keep_control)
        clear_fd(&worker->worker_end);
    worker->has_client = TRUE;
    return g_steal_fd(&worker->client_end);
}

void vgpu_worker_disconnect(VgpuWorker *worker)
{
    stop_waiting(worker);
    if (worker->worker_end >= 0)
        shutdown(worker->worker_end, SHUT_RDWR);
    clear_fd(&worker->worker_end);
    clear_fd(&worker->client_end);
}

void vgpu_worker_end(VgpuWorker *worker)
{
    if (worker->running && !worker->under_mps) {
        worker->killed = TRUE;
        vgpu_process_kill(worker->process);
    }
    vgpu_worker_disconnect(worker);
}

void vgpu_worker_free(VgpuWorker *worker)
{
    stop_waiting(worker);
    clear_fd(&worker->worker_end);
    clear_fd(&worker->client_end);
    vgpu_process_free(worker->process);
    g_free(worker->tenant);
    g_free(worker->fallback);
    g_free(worker);
}

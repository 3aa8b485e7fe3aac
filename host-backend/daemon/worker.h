/* SPDX-License-Identifier: MIT */
/*
 * One worker process, as the daemon sees it. The daemon never talks to it: it only looks at the
 * READY message, which it leaves in the socket for the client.
 */
#pragma once

#include "host-backend/daemon/process.h"
#include "protocol/local.h"

typedef struct VgpuWorker VgpuWorker;

/* All are called from the main loop. */
typedef struct VgpuWorkerEvents {
    /* At most once: it is ready, or with `error`, never will be. */
    void (*started)(VgpuWorker *worker, const GError *error, gpointer data);
    /* Last. The function frees the worker. */
    void (*exited)(VgpuWorker *worker, int status, gpointer data);
} VgpuWorkerEvents;

struct VgpuWorker {
    VgpuProcess *process;
    char *tenant;
    VgpuApi api;
    gboolean under_mps;
    char *fallback; /* why a concurrent tenant's worker is not under MPS, or NULL */
    gboolean ready;
    gboolean has_client;
    gboolean killed; /* by the daemon */

    /* The rest is private. */
    gboolean running;
    int client_end; /* until it is handed over */
    int worker_end; /* kept only so that the daemon can end the connection */
    guint ready_watch;
    guint deadline;
    const VgpuWorkerEvents *events;
    gpointer data;
};

/* Wraps a process that an earlier daemon gave to a client. */
VgpuWorker *vgpu_worker_adopt(VgpuProcess *process, const VgpuWorkerEvents *events, gpointer data);

/* The caller fills in the tenant, the API and the mode. */
VgpuWorker *vgpu_worker_spawn(GStrv argv, GStrv envp, const VgpuWorkerEvents *events, gpointer data,
                              GError **error);

/* Returns the client's socket. With `keep_control`, vgpu_worker_disconnect() still works. */
int vgpu_worker_hand_over(VgpuWorker *worker, gboolean keep_control);

/* Closes its connection, so that it drains and exits. */
void vgpu_worker_disconnect(VgpuWorker *worker);

/* Disconnects it, and kills it unless it is under MPS, whose server that could wedge. */
void vgpu_worker_end(VgpuWorker *worker);

void vgpu_worker_free(VgpuWorker *worker);

/* SPDX-License-Identifier: MIT */
/*
 * All of the daemon's processes: its workers and its MPS. The fleet decides whether there is room
 * for a worker and whether it runs under MPS, adopts what an earlier daemon left, and winds down.
 */
#pragma once

#include "host-backend/daemon/api.h"
#include "host-backend/daemon/tenant.h"
#include "host-backend/daemon/worker.h"

typedef struct VgpuFleet VgpuFleet;

/* The strings must outlive the fleet. */
typedef struct VgpuFleetOptions {
    const char *runtime_dir;
    char **libraries;         /* the host's for each VgpuApi, or NULL for the usual one */
    const char *library_path; /* may be empty */
    gboolean is_private;      /* nothing may outlive the daemon */
} VgpuFleetOptions;

/* What the fleet tells whoever has asked for workers, from the main loop. */
typedef struct VgpuFleetEvents {
    /* As in VgpuWorkerEvents. With VGPU_ERROR_MPS, the next worker will do without MPS. */
    void (*started)(VgpuWorker *worker, const GError *error, gpointer data);
    /* A worker has exited, or has been dismissed because MPS has gone. */
    void (*lost)(VgpuWorker *worker, gpointer data);
    /* MPS has started or stopped. */
    void (*mps_changed)(gpointer data);
} VgpuFleetEvents;

VgpuFleet *vgpu_fleet_new(const VgpuFleetOptions *options, GError **error);
void vgpu_fleet_set_events(VgpuFleet *fleet, const VgpuFleetEvents *events, gpointer data);

/*
 * The fleet owns the worker. G_IO_ERROR_WOULD_BLOCK means to ask again after mps_changed. A worker
 * that no client waits for is `warm`: it is refused rather than kept out of a full MPS.
 */
VgpuWorker *vgpu_fleet_spawn(VgpuFleet *fleet, const VgpuTenant *tenant, VgpuApi api, gboolean warm,
                             GError **error);

/* Returns the client's socket. */
int vgpu_fleet_hand_over(VgpuFleet *fleet, VgpuWorker *worker);

/*
 * Runs the main context until all that must end has ended. Workers that have clients go on, and
 * MPS with them, unless the daemon is private.
 */
void vgpu_fleet_free(VgpuFleet *fleet);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VgpuFleet, vgpu_fleet_free)

/* SPDX-License-Identifier: MIT */
/* What the files of the worker's core share among themselves. */
#pragma once

#include "host-backend/worker/worker.h"

/* The one connection that this process serves. */
typedef struct VgpuConnection {
    const VgpuBackend *backend;
    const char *tenant_dir;
    GStrv arguments;
    VgpuChoice choice;
    VgpuSession *session;
    int log_fd;
    int kick_fd;
    int call_fd;
    atomic_bool closed;
} VgpuConnection;

extern VgpuConnection vgpu_connection;

typedef struct VgpuRingServer VgpuRingServer;

/* blobs.c */
gboolean vgpu_blobs_start(VgpuRange range, GError **error);
/* Returns the blob's memfd, or -1. */
int vgpu_blob_create(VgpuBlobKind kind, uint64_t size, uint64_t *address, GError **error);
void vgpu_blob_destroy(uint64_t address);

/* choice.c. Takes a VGPU_BLOB_DEVICES, and may replace the process instead of returning. */
void vgpu_choice_make(const char *shared_list);

/* ring.c. The server's thread calls `finished` with the ring as its last act. */
VgpuRingServer *vgpu_ring_serve(VgpuRing *ring, GDestroyNotify finished, GError **error);
/* The thread issues what is left in the ring and frees the server. */
void vgpu_ring_close(VgpuRingServer *server);
/* Stops all rings, and gives the calls in progress a moment to return. */
void vgpu_rings_stop(void);

/* dispatch.c */
void vgpu_turn_await(uint32_t turn);
void vgpu_turn_pass(uint32_t turn);
int32_t vgpu_dispatch(uint32_t opcode, VgpuReader *request, VgpuWriter *reply);

/* roster.c. Joining again changes nothing. */
void vgpu_roster_join(uint32_t guest_pid);
void vgpu_roster_leave(void);

/* scratch.c */
void vgpu_scratch_reset(void);

/* output.c */
gboolean vgpu_output_capture(GError **error);
gboolean vgpu_output_pending(void);
int32_t vgpu_serve_read_output(VgpuReader *request, VgpuWriter *reply);

/* callbacks.c */
int32_t vgpu_serve_next_callback(VgpuReader *request, VgpuWriter *reply);
void vgpu_callbacks_stop(void);

/* SPDX-License-Identifier: MIT */
/* A tenant's socket and its clients. The socket that a client came in on is its identity. */
#pragma once

#include "host-backend/daemon/pool.h"

typedef struct VgpuListener VgpuListener;

/* The caller holds the directory's lock, so a socket that is already there is stale. */
VgpuListener *vgpu_listener_new(const char *runtime_dir, const VgpuTenant *tenant, VgpuPool *pool,
                                GError **error);

/* Removes the socket and closes its clients. */
void vgpu_listener_free(VgpuListener *listener);

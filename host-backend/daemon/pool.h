/* SPDX-License-Identifier: MIT */
/*
 * Matches requests with workers, and keeps one worker warm for each tenant and API, so that a
 * program does not wait for the driver to start. CUDA is kept warm from the start and OpenCL after
 * its first use. An API whose worker fails to start is not, until a request for it succeeds.
 */
#pragma once

#include <gio/gio.h>

#include "host-backend/daemon/fleet.h"

typedef struct VgpuPool VgpuPool;

/* The fleet and the tenants must outlive the pool. */
VgpuPool *vgpu_pool_new(VgpuFleet *fleet, GPtrArray *tenants);
/* Fails the requests that wait. */
void vgpu_pool_free(VgpuPool *pool);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VgpuPool, vgpu_pool_free)

void vgpu_pool_open_async(VgpuPool *pool, const VgpuTenant *tenant, VgpuApi api,
                          GAsyncReadyCallback callback, gpointer data);

/* Returns the socket of a worker that is ready, or -1. */
int vgpu_pool_open_finish(GAsyncResult *result, GError **error);

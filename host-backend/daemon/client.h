/* SPDX-License-Identifier: MIT */
/* One connection to a tenant's socket. It is hostile, and the daemon never waits for it. */
#pragma once

#include "host-backend/daemon/pool.h"

typedef struct VgpuClient VgpuClient;

/* The client has gone or has been dropped. The function must call vgpu_client_close(). */
typedef void (*VgpuClientDoneFunc)(VgpuClient *client, gpointer data);

VgpuClient *vgpu_client_new(GSocket *socket, VgpuPool *pool, const VgpuTenant *tenant,
                            VgpuClientDoneFunc on_done, gpointer data);

/* Workers that it has been given go on. */
void vgpu_client_close(VgpuClient *client);

/* Tells a connection that will not be served why. */
void vgpu_client_refuse(GSocket *socket, const GError *error);

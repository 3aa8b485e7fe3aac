/* SPDX-License-Identifier: MIT */
/* Every limit and delay of the daemon. docs/daemon.md states them. */
#pragma once

#define VGPU_MAX_TENANTS 1024
#define VGPU_MAX_TENANT_NAME 64
#define VGPU_MAX_CONFIG_SIZE (1 << 20)

#define VGPU_MAX_TENANT_CLIENTS 512
/* Their replies fit in a socket's buffer, so a client that reads them is never dropped. */
#define VGPU_MAX_CLIENT_REQUESTS 128
#define VGPU_MAX_TENANT_WORKERS 256
#define VGPU_MAX_WORKERS 4096
#define VGPU_MAX_MPS_WORKERS 48

#define VGPU_WORKER_START_SECONDS 120
/* Until then, a new worker's cuInit would slow down the last one's context creation. */
#define VGPU_WARM_DELAY_MS 1000
/* Warm workers that may die in a row before the daemon waits for a client to ask. */
#define VGPU_MAX_WARM_DEATHS 3
/* How long workers get to end by themselves at shutdown. */
#define VGPU_DRAIN_SECONDS 3
/* The pause in accepting clients while the host is out of descriptors or memory. */
#define VGPU_ACCEPT_PAUSE_SECONDS 1

/* For MPS to start, and to quit. */
#define VGPU_MPS_TIMEOUT_SECONDS 10
#define VGPU_MPS_POLL_MS 10
/* After MPS has failed, workers run without it for this long. */
#define VGPU_MPS_RETRY_SECONDS 30

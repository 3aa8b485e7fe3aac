/* SPDX-License-Identifier: MIT */
/* What the files of the link share among themselves. */
#pragma once

#include "guest-driver/link/link.h"
#include "guest-driver/link/transport.h"

extern const VgpuTransport *vgpu_transport;
extern VgpuApi vgpu_link_api;

/* Records that the worker is gone, and reports it once. */
void vgpu_link_lose(void);

/* A new session page or ring, mapped anywhere; NULL on failure. */
void *vgpu_blob_map(VgpuBlobKind kind, size_t size, uint64_t *address);

/* Starts a detached thread that takes none of the program's signals. */
bool vgpu_thread_start(const char *name, void *(*run)(void *));

/* SPDX-License-Identifier: MIT */
/*
 * A vgpud that lives for one command. It runs in a session of its own, so the terminal's signals
 * miss it. However this process ends, the daemon then ends its workers and MPS and removes its
 * files.
 */
#pragma once

#include <glib.h>

typedef struct VgpuPrivateDaemon VgpuPrivateDaemon;

/*
 * Returns once the sockets listen. `tenants` is a NULL-terminated list of names, or NULL for one
 * named VGPU_DEFAULT_TENANT. `mode` is "isolated" or "concurrent", or NULL for the former. Workers
 * get the libraries of the Python environment of `program`, a command line, unless that is NULL.
 * CUDA_VISIBLE_DEVICES passes from this process's environment to the daemon's.
 */
VgpuPrivateDaemon *vgpu_private_daemon_start(const char *const *tenants, const char *mode,
                                             char *const *program, GError **error);

/* The path of a tenant's socket; NULL means VGPU_DEFAULT_TENANT. */
char *vgpu_private_daemon_socket(const VgpuPrivateDaemon *daemon, const char *tenant);

/* A directory of mode 0700 that goes with the daemon, and with it what the caller puts there. */
const char *vgpu_private_daemon_dir(const VgpuPrivateDaemon *daemon);

GPid vgpu_private_daemon_pid(const VgpuPrivateDaemon *daemon);

/* Waits until everything is gone, and frees `daemon`. */
void vgpu_private_daemon_stop(VgpuPrivateDaemon *daemon);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VgpuPrivateDaemon, vgpu_private_daemon_stop)

/* SPDX-License-Identifier: MIT */
/*
 * The runtime directory, which one daemon at a time holds a lock on:
 *
 *   NAME.sock       a tenant's socket
 *   tenants/NAME/   what that tenant's workers share
 *   processes/PID   a record of each process that outlives the daemon
 *   mps/, mps-log/  MPS's sockets and logs
 */
#pragma once

#include <glib.h>

/* Creates the directory if need be. The lock lasts until this process ends. */
gboolean vgpu_runtime_dir_lock(const char *dir, GError **error);

/* Makes a new one for a private daemon. */
char *vgpu_runtime_dir_new_private(GError **error);

/* Makes sure that only this user can enter parent/name, and returns that path. */
char *vgpu_make_private_dir(const char *parent, const char *name, GError **error);

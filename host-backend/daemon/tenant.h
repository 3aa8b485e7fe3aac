/* SPDX-License-Identifier: MIT */
/* A tenant's settings, and how they are given on the command line. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "host-backend/common/mode.h"

typedef struct VgpuTenant {
    char *name;
    VgpuMode mode;
    uid_t socket_owner;
    gid_t socket_group;
    mode_t socket_permissions;
} VgpuTenant;

/* An array of VgpuTenant that owns them. */
GPtrArray *vgpu_tenants_new(void);

/* Adds one with the default settings. */
VgpuTenant *vgpu_tenants_add(GPtrArray *tenants, const char *name, GError **error);

/* Adds one from NAME or NAME:MODE. */
gboolean vgpu_tenants_add_option(GPtrArray *tenants, const char *option, GError **error);

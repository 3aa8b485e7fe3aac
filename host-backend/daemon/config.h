/* SPDX-License-Identifier: MIT */
/* The configuration file. docs/daemon.md has its format. */
#pragma once

#include <glib.h>

/* Adds the file's tenants to an array from vgpu_tenants_new(). Errors start with "FILE:LINE: ". */
gboolean vgpu_config_load(const char *path, GPtrArray *tenants, GError **error);

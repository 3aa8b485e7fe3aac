/* SPDX-License-Identifier: MIT */
/* The configuration file. docs/daemon.md has its format. */
#pragma once

#include <glib.h>

/*
 * Adds the file's tenants to an array from vgpu_tenants_new(), and sets `library_path` if the file
 * has one. Errors start with "FILE:LINE: ".
 */
gboolean vgpu_config_load(const char *path, GPtrArray *tenants, char **library_path,
                          GError **error);

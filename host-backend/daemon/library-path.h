/* SPDX-License-Identifier: MIT */
/* The folders in which workers look first for the host's libraries. */
#pragma once

#include <glib.h>

/* Checks "DIR[:DIR...]", and returns it as LD_LIBRARY_PATH takes it, with absolute paths. */
char *vgpu_library_path_parse(const char *list, GError **error);

/* SPDX-License-Identifier: MIT */
/* The @FILE arguments of GNU tools: words split at spaces, with quotes and backslashes. */
#pragma once

#include <glib.h>

/* Replaces each @FILE with its words. As in ld, one that cannot be read stays as it is. */
GStrv vgpu_response_files_expand(char **arguments, GError **error);

/* Returns an @FILE argument that stands for all these, and that lasts across exec. */
char *vgpu_response_file_new(char **arguments, GError **error);

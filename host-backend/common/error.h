/* SPDX-License-Identifier: MIT */
#pragma once

#include <glib.h>

#include "protocol/local.h"

/* Its codes are VgpuLocalStatus values. Its messages name the cause and the cure. */
#define VGPU_ERROR (g_quark_from_static_string("vgpu-error"))

/* Sets `error` to the message, a colon and errno's text. Returns FALSE. */
gboolean vgpu_set_errno_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A copy that is valid UTF-8 and has no control characters, so a terminal shows it as text. */
char *vgpu_printable(const char *text);

/* Writes "PROGRAM: message" to stderr, as one printable line. */
void vgpu_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

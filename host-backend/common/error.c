/* SPDX-License-Identifier: MIT */
#include "host-backend/common/error.h"

#include <errno.h>
#include <stdio.h>

gboolean vgpu_set_errno_error(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(number), "%s: %s", message,
                g_strerror(number));
    return FALSE;
}

char *vgpu_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new(NULL);

    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);

        if (g_unichar_iscntrl(character))
            g_string_append_printf(printable, "\\x%02x", character);
        else
            g_string_append_unichar(printable, character);
    }
    return g_string_free(printable, FALSE);
}

void vgpu_complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = vgpu_printable(message);
    (void)fprintf(stderr, "%s: %s\n", g_get_prgname(), line);
}

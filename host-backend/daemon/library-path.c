/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/library-path.h"

#include <string.h>

#include "host-backend/common/error.h"

static const char *find_fault(const char *dir)
{
    if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
        return "is not a folder; name the folders that hold the libraries, with ':' between them";
    if (strpbrk(dir, ":;$"))
        return "has a ':', ';' or '$', which the loader would misread; name a link to it";
    return NULL;
}

char *vgpu_library_path_parse(const char *list, GError **error)
{
    g_auto(GStrv) entries = g_strsplit(list, ":", -1);
    g_autoptr(GString) path = g_string_new(NULL);

    for (GStrv entry = entries; *entry; entry++) {
        /* To the loader, an empty entry would mean the working directory. */
        if (!*g_strstrip(*entry))
            continue;

        g_autofree char *dir = g_canonicalize_filename(*entry, NULL);
        const char *fault = find_fault(dir);
        if (fault) {
            g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "'%s' in the library path %s", dir,
                        fault);
            return NULL;
        }
        g_string_append_printf(path, "%s%s", path->len ? ":" : "", dir);
    }
    return g_strdup(path->str);
}

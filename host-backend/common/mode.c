/* SPDX-License-Identifier: MIT */
#include "host-backend/common/mode.h"

#include "host-backend/common/error.h"

static const char *const names[] = {
    [VGPU_MODE_ISOLATED] = "isolated",
    [VGPU_MODE_CONCURRENT] = "concurrent",
};

gboolean vgpu_mode_parse(const char *name, VgpuMode *mode, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0) {
            *mode = (VgpuMode)i;
            return TRUE;
        }
    }
    g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                "'%s' is not a mode; use isolated or concurrent", name);
    return FALSE;
}

const char *vgpu_mode_name(VgpuMode mode)
{
    return names[mode];
}

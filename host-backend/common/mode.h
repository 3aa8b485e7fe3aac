/* SPDX-License-Identifier: MIT */
/* How a tenant shares the GPU with the others. */
#pragma once

#include <glib.h>

typedef enum VgpuMode {
    VGPU_MODE_ISOLATED,   /* its own context, taking turns; faults are contained */
    VGPU_MODE_CONCURRENT, /* kernels overlap under MPS; one fault ends all its contexts */
} VgpuMode;

gboolean vgpu_mode_parse(const char *name, VgpuMode *mode, GError **error);
const char *vgpu_mode_name(VgpuMode mode);

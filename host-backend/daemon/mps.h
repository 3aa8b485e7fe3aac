/* SPDX-License-Identifier: MIT */
/*
 * The daemon's own instance of NVIDIA's Multi-Process Service, under which the kernels of different
 * workers overlap. It is an ordinary process with private directories, and changes no GPU setting.
 */
#pragma once

#include "host-backend/daemon/process.h"

typedef enum VgpuMpsState {
    VGPU_MPS_STOPPED,
    VGPU_MPS_STARTING,
    VGPU_MPS_RUNNING,
    VGPU_MPS_STOPPING,
} VgpuMpsState;

typedef struct VgpuMps VgpuMps;

/* Called from the main loop, when MPS has become RUNNING or STOPPED. */
typedef void (*VgpuMpsFunc)(gpointer data);

VgpuMps *vgpu_mps_new(const char *runtime_dir, const char *record_dir, VgpuMpsFunc on_change,
                      gpointer data);
/* Leaves it running. */
void vgpu_mps_free(VgpuMps *mps);

void vgpu_mps_adopt(VgpuMps *mps, VgpuProcess *control);

/* Starts it if it is stopped. Returns NULL, or why new workers must do without it for now. */
const char *vgpu_mps_request(VgpuMps *mps);

/* Notes that MPS has failed, so that requests are refused for a while. */
void vgpu_mps_fail(VgpuMps *mps, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Only when no worker uses it. */
void vgpu_mps_stop(VgpuMps *mps);

VgpuMpsState vgpu_mps_state(const VgpuMps *mps);

/* Like g_environ_setenv(): makes a process with this environment an MPS client. */
GStrv vgpu_mps_add_environ(const VgpuMps *mps, GStrv envp) G_GNUC_WARN_UNUSED_RESULT;

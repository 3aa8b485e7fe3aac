/* SPDX-License-Identifier: MIT */
/* Where vgpu's parts are, in the installed tree and at run time. */
#pragma once

#include <glib.h>

/* Relative to the prefix. */
#define VGPU_GUEST_LIBDIR "lib/vgpu/guest"
#define VGPU_HELPER_DIR "libexec/vgpu"
#define VGPU_DATA_DIR "share/vgpu"
#define VGPU_DAEMON_PROGRAM "bin/vgpud"
#define VGPU_WORKER_PROGRAM VGPU_HELPER_DIR "/vgpu-worker"
#define VGPU_QEMU_PROGRAM VGPU_HELPER_DIR "/qemu-system-x86_64"
#define VGPU_AUDIT_MODULE VGPU_GUEST_LIBDIR "/libvgpu-audit.so"
#define VGPU_LINKER_DIR VGPU_HELPER_DIR "/linker"
#define VGPU_GUEST_BINDIR VGPU_HELPER_DIR "/guest-bin"
#define VGPU_OPENCL_VENDORS_DIR VGPU_DATA_DIR "/opencl-vendors/"

#define VGPU_LIBRARY_PATH_VARIABLE "VGPU_LIBRARY_PATH"

#define VGPU_DEFAULT_TENANT "default"
/* The longest path that a Unix socket can have. */
#define VGPU_MAX_SOCKET_PATH 107

/* A path under the prefix that this program is installed in, wherever that has been moved. */
char *vgpu_installed_path(const char *relative);

/* The system daemon's: $VGPU_RUNTIME_DIR, or /run/vgpu. */
const char *vgpu_default_runtime_dir(void);

char *vgpu_tenant_socket_path(const char *runtime_dir, const char *tenant);

/* Removes as much as it can, follows no link and stays on one file system. */
void vgpu_remove_tree(const char *path);

/* The path of nvidia-cuda-mps-control, or NULL. */
char *vgpu_find_mps_control(void);

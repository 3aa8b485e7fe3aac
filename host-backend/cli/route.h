/* SPDX-License-Identifier: MIT */
/* The way from this machine's programs to a GPU. */
#pragma once

#include <glib.h>

typedef enum VgpuRouteKind {
    VGPU_ROUTE_NONE,      /* only a private daemon can serve */
    VGPU_ROUTE_SOCKET,    /* one that the user named */
    VGPU_ROUTE_SYSTEM,    /* the socket of the system daemon's default tenant */
    VGPU_ROUTE_DEVICE,    /* a guest's device node */
    VGPU_ROUTE_NO_MODULE, /* a guest that has the PCI device, but no node for it */
} VgpuRouteKind;

typedef struct VgpuRoute {
    VgpuRouteKind kind;
    char *socket; /* absolute; for VGPU_ROUTE_SOCKET and VGPU_ROUTE_SYSTEM */
    const char *device;
} VgpuRoute;

#define VGPU_NO_MODULE_MESSAGE                                                                     \
    "this VM has a vgpu device, but /dev/vgpu0 is missing; load the module as root, with "         \
    "'modprobe virtio_vgpu' or 'insmod virtio_vgpu.ko'"

/*
 * The first of: `socket`, $VGPU_SOCKET, $VGPU_DEVICE, /dev/vgpu0, the PCI device and, with
 * `try_system`, a running system daemon.
 */
VgpuRoute vgpu_route_find(const char *socket, gboolean try_system);
void vgpu_route_clear(VgpuRoute *route);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VgpuRoute, vgpu_route_clear)

/* Connects to a tenant's socket. Returns -1 and sets errno on failure. */
int vgpu_route_connect(const char *path);

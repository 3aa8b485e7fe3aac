/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/route.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host-backend/common/layout.h"

#define DEFAULT_DEVICE "/dev/vgpu0"
#define PCI_DEVICES "/sys/bus/pci/devices"
/* Virtio's vendor, and 0x1040 + VIRTIO_ID_VGPU. */
#define PCI_ALIAS "pci:v00001AF4d0000107F"

static const char *get_setting(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}

static gboolean has_pci_device(void)
{
    g_autoptr(GDir) devices = g_dir_open(PCI_DEVICES, 0, NULL);

    for (const char *name; devices && (name = g_dir_read_name(devices));) {
        g_autofree char *path = g_build_filename(PCI_DEVICES, name, "modalias", NULL);
        g_autofree char *alias = NULL;

        if (g_file_get_contents(path, &alias, NULL, NULL) && g_str_has_prefix(alias, PCI_ALIAS))
            return TRUE;
    }
    return FALSE;
}

int vgpu_route_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) > VGPU_MAX_SOCKET_PATH) {
        errno = ENAMETOOLONG;
        return -1;
    }

    /* Without blocking, a stuck daemon whose backlog is full gives EAGAIN. */
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

/* One that refuses this user counts: going round it would go round the operator. */
static gboolean is_daemon_running(const char *socket)
{
    int fd = vgpu_route_connect(socket);
    if (fd < 0)
        return errno == EACCES || errno == EAGAIN;

    close(fd);
    return TRUE;
}

VgpuRoute vgpu_route_find(const char *socket, gboolean try_system)
{
    if (!socket)
        socket = get_setting("VGPU_SOCKET");
    if (socket)
        return (VgpuRoute){VGPU_ROUTE_SOCKET, .socket = g_canonicalize_filename(socket, NULL)};

    const char *device = get_setting("VGPU_DEVICE");
    if (device || g_file_test(DEFAULT_DEVICE, G_FILE_TEST_EXISTS))
        return (VgpuRoute){VGPU_ROUTE_DEVICE, .device = device ? device : DEFAULT_DEVICE};
    if (has_pci_device())
        return (VgpuRoute){.kind = VGPU_ROUTE_NO_MODULE};

    g_autofree char *dir = g_canonicalize_filename(vgpu_default_runtime_dir(), NULL);
    g_autofree char *system_socket = vgpu_tenant_socket_path(dir, VGPU_DEFAULT_TENANT);
    if (try_system && is_daemon_running(system_socket))
        return (VgpuRoute){VGPU_ROUTE_SYSTEM, .socket = g_steal_pointer(&system_socket)};

    return (VgpuRoute){.kind = VGPU_ROUTE_NONE};
}

void vgpu_route_clear(VgpuRoute *route)
{
    g_free(route->socket);
}

/* SPDX-License-Identifier: MIT */
/* The transport of VMs: the ioctls of /dev/vgpuN. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest-driver/kernel/vgpu_ioctl.h"
#include "guest-driver/link/connection.h"

#define MODULE_DIRECTORY "/sys/module/virtio_vgpu"
#define NODES "/sys/class/misc/vgpu[0-9]*"
#define PCI_ALIASES "/sys/bus/pci/devices/*/modalias"
#define PCI_ALIAS "pci:v00001AF4d0000107F"

static int device = -1;

static bool is_our_alias(const char *path)
{
    char alias[sizeof PCI_ALIAS] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool ours = read(fd, alias, sizeof alias - 1) > 0 && strcmp(alias, PCI_ALIAS) == 0;
    close(fd);
    return ours;
}

/* Whether any path matches, and passes `test` if there is one. */
static bool any_path(const char *pattern, bool (*test)(const char *path))
{
    glob_t paths;
    bool found = false;

    if (glob(pattern, 0, NULL, &paths) != 0)
        return false;
    for (char **path = paths.gl_pathv; *path && !found; path++)
        found = !test || test(*path);
    globfree(&paths);
    return found;
}

static const char *explain_missing_node(void)
{
    if (!any_path(PCI_ALIASES, is_our_alias))
        return "this machine has no vgpu device; give the VM '-device virtio-vgpu-pci', or on a "
               "host use 'vgpu run'";
    if (access(MODULE_DIRECTORY, F_OK) != 0)
        return "the kernel module is not loaded; as root, run 'modprobe virtio_vgpu' or 'insmod "
               "virtio_vgpu.ko'";
    if (!any_path(NODES, NULL))
        return "the kernel module has refused the device, as it does one of another version; "
               "'dmesg' says why";
    return "the device has another name, or this container lacks its node; name it in VGPU_DEVICE";
}

static void report_host_text(char *text)
{
    text[VGPU_IOCTL_TEXT_SIZE - 1] = '\0';
    for (char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    }
    vgpu_report("%s", text);
}

static void report_refusal(const char *path, struct vgpu_connect *request)
{
    if (errno == EREMOTEIO)
        report_host_text(request->text);
    else if (errno == EPROTONOSUPPORT)
        vgpu_report("these libraries speak version %u of the kernel interface, but the module "
                    "speaks %u; upgrade the older of the two",
                    VGPU_IOCTL_VERSION, request->version);
    else if (errno == EUSERS)
        vgpu_report("%s has no connection left; end another program that uses it", path);
    else if (errno == EPIPE)
        vgpu_report("%s has been unplugged; plug it in again", path);
    else
        vgpu_report("cannot connect through %s: %s; name a vgpu device in VGPU_DEVICE", path,
                    strerror(errno));
}

static void virtio_close(void)
{
    if (device >= 0)
        close(device);
    device = -1;
}

static bool virtio_connect(const char *path, VgpuApi api)
{
    struct vgpu_connect request = {.version = VGPU_IOCTL_VERSION, .api = api};

    device = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (device < 0) {
        int cause = errno;

        vgpu_report("cannot open %s (%s): %s", path, strerror(cause),
                    cause == ENOENT || cause == ENODEV
                        ? explain_missing_node()
                        : "check its mode, and this process's limits");
        return false;
    }
    if (ioctl(device, VGPU_IOCTL_CONNECT, &request) == 0)
        return true;
    report_refusal(path, &request);
    virtio_close();
    return false;
}

static void virtio_destroy_blob(uint64_t address)
{
    ioctl(device, VGPU_IOCTL_DESTROY_BLOB, &address);
}

static bool virtio_create_blob(VgpuBlobKind kind, size_t size, VgpuBlobFile *blob)
{
    struct vgpu_create_blob request = {.kind = kind, .size = size};

    blob->fd = fcntl(device, F_DUPFD_CLOEXEC, 0);
    if (blob->fd >= 0 && ioctl(device, VGPU_IOCTL_CREATE_BLOB, &request) == 0) {
        blob->address = request.address;
        blob->offset = (off_t)request.address;
        return true;
    }

    if (errno == EPIPE)
        vgpu_link_lose();
    else if (errno == EREMOTEIO)
        report_host_text(request.text);
    else if (errno == ENOSPC)
        vgpu_report("the device's window has no room for %zu more bytes; free pinned memory, or "
                    "start the VM with a larger 'window' ('vgpu vm --window')",
                    size);
    else
        vgpu_report("cannot share %zu bytes with the host: %s", size, strerror(errno));
    if (blob->fd >= 0)
        close(blob->fd);
    return false;
}

static void virtio_kick(void)
{
    ioctl(device, VGPU_IOCTL_KICK);
}

static bool virtio_sleep(const _Atomic uint32_t *word, uint32_t seen)
{
    struct vgpu_wait request = {.word = (uintptr_t)word, .seen = seen};

    /* What the worker wrote before it went still counts. */
    return ioctl(device, VGPU_IOCTL_WAIT, &request) == 0 || errno == EINTR || *word != seen;
}

const VgpuTransport vgpu_virtio_transport = {
    .connect = virtio_connect,
    .close = virtio_close,
    .create_blob = virtio_create_blob,
    .destroy_blob = virtio_destroy_blob,
    .kick = virtio_kick,
    .sleep = virtio_sleep,
};

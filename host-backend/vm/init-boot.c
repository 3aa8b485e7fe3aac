/* SPDX-License-Identifier: MIT */
#include "host-backend/vm/init.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host-backend/vm/channel.h"

#define HOST_NAME "vgpu-vm"
/* Cached, so that programs start quickly and files can be mapped. */
#define ROOT_OPTIONS "trans=virtio,version=9p2000.L,cache=loose,access=any,msize=512000"
#define SCRATCH "/dev/scratch"

/* Their names sort in the order of their dependencies. */
static void load_modules(void)
{
    glob_t modules;

    if (glob("/modules/*", 0, NULL, &modules) != 0)
        errx(EXIT_FAILURE, "the initramfs has no modules");
    for (char **path = modules.gl_pathv; *path; path++) {
        int fd = open(*path, O_RDONLY | O_CLOEXEC);

        if (fd < 0 || syscall(SYS_finit_module, fd, "", 0) < 0)
            err(EXIT_FAILURE, "cannot load %s", *path);
        close(fd);
    }
    globfree(&modules);
}

static void mount_at(const char *target, const char *type, const char *options)
{
    mkdir(target, 0755);
    if (mount(type, target, type, 0, options) < 0)
        err(EXIT_FAILURE, "cannot mount %s on %s", type, target);
}

static void enter_host_root(void)
{
    if (mount(VGPU_CHANNEL_ROOT_TAG, "/host", "9p", MS_RDONLY, ROOT_OPTIONS) < 0 ||
        chdir("/host") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        err(EXIT_FAILURE, "cannot mount the host's files");
}

static void mount_kernel_files(void)
{
    static const char *const links[][2] = {
        {"/proc/self/fd", "/dev/fd"},
        {"fd/0", "/dev/stdin"},
        {"fd/1", "/dev/stdout"},
        {"fd/2", "/dev/stderr"},
    };

    mount_at("/proc", "proc", NULL);
    mount_at("/sys", "sysfs", NULL);
    mount_at("/dev", "devtmpfs", NULL);
    mount_at("/dev/pts", "devpts", NULL);
    mount_at("/dev/shm", "tmpfs", NULL);
    for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++) {
        if (symlink(links[i][0], links[i][1]) < 0)
            err(EXIT_FAILURE, "cannot create %s", links[i][1]);
    }
}

/* The host's files there stay visible, and changes go to the guest's memory. */
static void make_writable(const char *directory)
{
    char options[PATH_MAX];

    if (access(directory, F_OK) < 0)
        return;
    mount_at(SCRATCH, "tmpfs", NULL);
    mkdir(SCRATCH "/work", 0700);
    mkdir(SCRATCH "/upper", 0700);
    chmod(SCRATCH "/upper", S_ISVTX | 0777);
    snprintf(options, sizeof(options),
             "lowerdir=%s,upperdir=" SCRATCH "/upper,workdir=" SCRATCH "/work", directory);
    mount_at(directory, "overlay", options);
    umount2(SCRATCH, MNT_DETACH);
    rmdir(SCRATCH);
}

static void start_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (ioctl(fd, SIOCSIFFLAGS, &request) < 0 || sethostname(HOST_NAME, strlen(HOST_NAME)) < 0)
        err(EXIT_FAILURE, "cannot set up the loopback network");
    close(fd);
}

void vgpu_init_boot(void)
{
    load_modules();
    enter_host_root();
    mount_kernel_files();
    make_writable("/tmp");
    make_writable("/var/tmp");
    start_loopback();
}

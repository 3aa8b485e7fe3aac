/* SPDX-License-Identifier: MIT */
/*
 * What kernels print belongs to the guest. The worker's stdout and stderr are sparse memfds, also
 * mapped, so that every reply can tell by a load, and no system call, whether there is more.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host-backend/worker/core.h"

/* Past this much output, every reply sends the guest to look. */
#define MAPPED_SIZE ((off_t)64 << 30)
#define CHUNK ((off_t)64 << 10)

typedef struct Capture {
    int fd;
    const uint8_t *mapping;
    _Atomic off_t relayed;
} Capture;

static Capture captures[] = {{.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};

static gboolean redirect(Capture *capture)
{
    int fd = memfd_create("vgpu-output", MFD_CLOEXEC);

    if (fd < 0 || dup2(fd, capture->fd) < 0 || close(fd) || ftruncate(capture->fd, MAPPED_SIZE))
        return FALSE;

    void *mapping = mmap(NULL, MAPPED_SIZE, PROT_READ, MAP_SHARED | MAP_NORESERVE, capture->fd, 0);
    capture->mapping = mapping;
    return mapping != MAP_FAILED && madvise(mapping, MAPPED_SIZE, MADV_DONTDUMP) == 0;
}

gboolean vgpu_output_capture(GError **error)
{
    if (redirect(&captures[0]) && redirect(&captures[1]) && !setvbuf(stdout, NULL, _IONBF, 0))
        return TRUE;
    g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_WORKER,
                "the worker cannot capture its output: %s; lift vgpud's limit on file size",
                g_strerror(errno));
    return FALSE;
}

gboolean vgpu_output_pending(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(captures); i++) {
        off_t offset = captures[i].relayed;
        uint64_t next = 1;

        if (offset < MAPPED_SIZE - (off_t)sizeof next)
            memcpy(&next, captures[i].mapping + offset, sizeof next);
        if (next)
            return TRUE;
    }
    return FALSE;
}

/* Returns how many bytes it has put in the reply. */
static off_t relay(Capture *capture, VgpuWriter *reply)
{
    off_t offset = capture->relayed;
    off_t length = MIN(lseek(capture->fd, 0, SEEK_CUR) - offset, CHUNK);

    if (length <= 0)
        return 0;
    vgpu_put_u64(reply, (uint64_t)capture->fd);
    vgpu_put_u64(reply, (uint64_t)length);

    void *text = vgpu_claim(reply, (uint64_t)length, 1);
    if (text && pread(capture->fd, text, (size_t)length, offset) == length) {
        capture->relayed = offset + length;
        fallocate(capture->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, capture->relayed);
    }
    return length;
}

int32_t vgpu_serve_read_output(VgpuReader *request G_GNUC_UNUSED, VgpuWriter *reply)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (!relay(&captures[0], reply) && !relay(&captures[1], reply)) {
        vgpu_put_u64(reply, STDOUT_FILENO);
        vgpu_put_u64(reply, 0);
    }
    return 0;
}

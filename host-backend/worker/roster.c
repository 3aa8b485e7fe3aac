/* SPDX-License-Identifier: MIT */
/*
 * Which of the host's processes are this tenant's workers, and whom each serves.
 *
 * A worker with a guest has a file in the tenant's folder, named for its own pid and holding the
 * guest's. It keeps the file locked, so one that a crash leaves behind counts for nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "host-backend/worker/core.h"

static int own_entry = -1;

static char *entry_path(uint32_t worker_pid)
{
    return g_strdup_printf("%s/worker-v1-%u", vgpu_connection.tenant_dir, worker_pid);
}

void vgpu_roster_join(uint32_t guest_pid)
{
    if (own_entry >= 0)
        return;

    g_autofree char *path = entry_path(getpid());
    own_entry = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (own_entry < 0 || write(own_entry, &guest_pid, sizeof guest_pid) < 0 ||
        flock(own_entry, LOCK_EX))
        g_warning("NVML will not show this process: %s: %s", path, g_strerror(errno));
}

void vgpu_roster_leave(void)
{
    g_autofree char *path = entry_path(getpid());

    unlink(path);
}

gboolean vgpu_roster_find(uint32_t host_pid, uint32_t *guest_pid)
{
    g_autofree char *path = entry_path(host_pid);
    int entry = open(path, O_RDONLY | O_CLOEXEC);

    if (entry < 0)
        return FALSE;

    gboolean found = flock(entry, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
                     read(entry, guest_pid, sizeof *guest_pid) == sizeof *guest_pid;
    close(entry);
    return found;
}

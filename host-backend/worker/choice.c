/* SPDX-License-Identifier: MIT */
/*
 * A guest's choice of devices, which a warm driver can no longer take. It comes before the session,
 * when the connection is only a socket and two doorbells, and those last through exec().
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host-backend/worker/core.h"

static void keep_open(int fd)
{
    fcntl(fd, F_SETFD, 0);
}

static G_NORETURN void start_again(GStrv envp)
{
    const VgpuConnection *connection = &vgpu_connection;
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    char *self = g_file_read_link("/proc/self/exe", NULL);

    for (GStrv argument = connection->arguments; *argument; argument++)
        g_strv_builder_add(arguments, *argument);
    g_strv_builder_add_many(arguments, g_strdup_printf("--kick-fd=%d", connection->kick_fd),
                            g_strdup_printf("--call-fd=%d", connection->call_fd), NULL);

    /* A descriptor that the driver leaves open would keep its hold on the other devices. */
    close_range(VGPU_WORKER_FD + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    keep_open(VGPU_WORKER_FD);
    keep_open(connection->kick_fd);
    keep_open(connection->call_fd);
    dup2(connection->log_fd, STDERR_FILENO);
    if (self)
        execve(self, g_strv_builder_end(arguments), envp);
    g_warning("cannot start again with the guest's devices: %s", g_strerror(errno));
    _exit(1);
}

void vgpu_choice_make(const char *shared_list)
{
    VgpuConnection *connection = &vgpu_connection;
    char list[VGPU_DEVICES_SIZE + 1] = "";
    g_auto(GStrv) envp = g_get_environ();

    memcpy(list, shared_list, VGPU_DEVICES_SIZE);
    connection->choice = connection->backend->choose_devices(list, &envp);
    if (connection->choice == VGPU_CHOICE_SOME)
        start_again(envp);
}

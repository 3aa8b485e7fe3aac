/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/process.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-backend/common/error.h"

/* Of /proc/PID/stat, counted from the field after the name. */
#define START_TIME_FIELD 19

struct VgpuProcess {
    GPid pid;
    int pidfd;
    gboolean is_child;
    guint watch;
    VgpuExitFunc on_exit;
    gpointer data;
};

static VgpuProcess *process_open(GPid pid, gboolean is_child)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return NULL;

    VgpuProcess *process = g_new(VgpuProcess, 1);
    *process = (VgpuProcess){.pid = pid, .pidfd = pidfd, .is_child = is_child};
    return process;
}

static void leave_session(G_GNUC_UNUSED gpointer data)
{
    setsid();
}

/* Returns a pipe that holds the text and then ends. */
static int open_input(const char *text, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return -1;

    if (write(ends[1], text, strlen(text)) < 0) {
        vgpu_set_errno_error(error, "cannot fill a pipe");
        close(ends[0]);
        ends[0] = -1;
    }
    close(ends[1]);
    return ends[0];
}

VgpuProcess *vgpu_process_spawn(GStrv argv, GStrv envp, VgpuProcessFiles files, GError **error)
{
    int input = files.input ? open_input(files.input, error) : -1;
    if (files.input && input < 0)
        return NULL;

    const int socket_target = VGPU_WORKER_FD;
    GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | (files.output < 0 ? G_SPAWN_STDOUT_TO_DEV_NULL : 0);
    GPid pid;
    gboolean spawned = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)argv, (const char *const *)envp, flags, leave_session, NULL,
        input, files.output, files.output, &files.socket, &socket_target, files.socket >= 0, &pid,
        NULL, NULL, NULL, error);
    if (input >= 0)
        close(input);
    if (!spawned)
        return NULL;

    VgpuProcess *process = process_open(pid, TRUE);
    if (!process) {
        vgpu_set_errno_error(error, "cannot watch %s with a pidfd", argv[0]);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    return process;
}

VgpuProcess *vgpu_process_adopt(GPid pid, const char *identity)
{
    /* In this order, a match proves that the pidfd is that process's too. */
    VgpuProcess *process = process_open(pid, FALSE);
    g_autofree char *actual = process ? vgpu_process_identity(process) : NULL;

    if (!actual || g_strcmp0(actual, identity) != 0)
        g_clear_pointer(&process, vgpu_process_free);
    return process;
}

char *vgpu_process_identity(const VgpuProcess *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", process->pid);
    g_autofree char *status = NULL;
    g_autofree char *boot = NULL;

    if (!g_file_get_contents(path, &status, NULL, NULL) ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return NULL;

    const char *name_end = g_strrstr(status, ") ");
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    if (g_strv_length(fields) <= START_TIME_FIELD)
        return NULL;
    return g_strjoin("/", g_strchomp(boot), fields[START_TIME_FIELD], NULL);
}

GPid vgpu_process_pid(const VgpuProcess *process)
{
    return process->pid;
}

static gboolean on_pidfd_ready(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                               gpointer data)
{
    VgpuProcess *process = data;
    int status = -1;

    if (process->is_child)
        waitpid(process->pid, &status, WNOHANG);
    process->watch = 0;
    process->on_exit(status, process->data);
    return G_SOURCE_REMOVE;
}

void vgpu_process_watch(VgpuProcess *process, VgpuExitFunc func, gpointer data)
{
    process->on_exit = func;
    process->data = data;
    /* Ahead of requests, so that none is given a worker that has died. */
    process->watch =
        g_unix_fd_add_full(G_PRIORITY_HIGH, process->pidfd, G_IO_IN, on_pidfd_ready, process, NULL);
}

void vgpu_process_kill(VgpuProcess *process)
{
    /* A child's pid is safe to use until it is reaped. */
    if (process->is_child)
        kill(-process->pid, SIGKILL);
    else
        syscall(SYS_pidfd_send_signal, process->pidfd, SIGKILL, NULL, 0);
}

void vgpu_process_free(VgpuProcess *process)
{
    g_clear_handle_id(&process->watch, g_source_remove);
    close(process->pidfd);
    g_free(process);
}

char *vgpu_describe_exit(int status)
{
    if (status < 0)
        return g_strdup("ended");
    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed (%s)", g_strsignal(WTERMSIG(status)));
    return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/private-daemon.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-backend/cli/python-libraries.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/common/mode.h"

struct VgpuPrivateDaemon {
    GPid pid;
    int lifeline; /* the daemon's stdin */
    char *dir;
};

static GStrv build_command(const char *const *tenants, VgpuMode mode)
{
    static const char *const default_tenants[] = {VGPU_DEFAULT_TENANT, NULL};
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *program = vgpu_installed_path(VGPU_DAEMON_PROGRAM);

    g_strv_builder_add_many(command, program, "--private", NULL);
    for (const char *const *name = tenants ? tenants : default_tenants; *name; name++) {
        g_autofree char *option = g_strdup_printf("--tenant=%s:%s", *name, vgpu_mode_name(mode));

        g_strv_builder_add(command, option);
    }
    return g_strv_builder_end(command);
}

static GStrv build_environment(char *const *program)
{
    GStrv envp = vgpu_environ_leave_guest(g_get_environ());
    if (!program)
        return envp;

    const char *chosen = g_getenv(VGPU_LIBRARY_PATH_VARIABLE);
    g_autofree char *found = vgpu_python_library_path(program);
    if (!*found)
        return envp;

    envp = g_environ_setenv(envp, VGPU_LIBRARY_PATH_VARIABLE, found, TRUE);
    return vgpu_environ_prepend(envp, VGPU_LIBRARY_PATH_VARIABLE, chosen ? chosen : "");
}

static void leave_session(G_GNUC_UNUSED gpointer data)
{
    setsid();
}

/* Reads the first line, and closes `fd`. */
static char *read_line(int fd)
{
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(fd);
    char *line = NULL;
    gsize end = 0;

    g_io_channel_set_close_on_unref(channel, TRUE);
    g_io_channel_set_encoding(channel, NULL, NULL);
    if (g_io_channel_read_line(channel, &line, NULL, &end, NULL) == G_IO_STATUS_NORMAL)
        line[end] = '\0';
    return line;
}

VgpuPrivateDaemon *vgpu_private_daemon_start(const char *const *tenants, const char *mode,
                                             char *const *program, GError **error)
{
    VgpuMode parsed_mode = VGPU_MODE_ISOLATED;
    if (mode && !vgpu_mode_parse(mode, &parsed_mode, error))
        return NULL;

    g_auto(GStrv) command = build_command(tenants, parsed_mode);
    g_auto(GStrv) envp = build_environment(program);
    GPid pid;
    int lifeline;
    int output;
    if (!g_spawn_async_with_pipes(NULL, command, envp,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, leave_session,
                                  NULL, &pid, &lifeline, &output, NULL, error))
        return NULL;

    vgpu_leave_devices_to_daemon();

    VgpuPrivateDaemon *daemon = g_new(VgpuPrivateDaemon, 1);
    *daemon = (VgpuPrivateDaemon){.pid = pid, .lifeline = lifeline, .dir = read_line(output)};
    if (!daemon->dir) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_WORKER, "the private vgpud did not start");
        vgpu_private_daemon_stop(daemon);
        return NULL;
    }
    return daemon;
}

char *vgpu_private_daemon_socket(const VgpuPrivateDaemon *daemon, const char *tenant)
{
    return vgpu_tenant_socket_path(daemon->dir, tenant ? tenant : VGPU_DEFAULT_TENANT);
}

const char *vgpu_private_daemon_dir(const VgpuPrivateDaemon *daemon)
{
    return daemon->dir;
}

GPid vgpu_private_daemon_pid(const VgpuPrivateDaemon *daemon)
{
    return daemon->pid;
}

void vgpu_private_daemon_stop(VgpuPrivateDaemon *daemon)
{
    int status = 0;

    close(daemon->lifeline);
    TEMP_FAILURE_RETRY(waitpid(daemon->pid, &status, 0));
    if (WIFSIGNALED(status) && daemon->dir)
        vgpu_remove_tree(daemon->dir);
    g_free(daemon->dir);
    g_free(daemon);
}

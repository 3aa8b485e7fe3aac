/* SPDX-License-Identifier: MIT */
/*
 * The control daemon runs in the foreground (-f), so its pid is known. The same program, run with
 * no option, passes a command to it. A CUDA process that finds no control daemon silently runs
 * without MPS, so MPS counts as running only after it has answered a command.
 */
#include "host-backend/daemon/mps.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/daemon/bounds.h"
#include "host-backend/daemon/record.h"
#include "host-backend/daemon/runtime-dir.h"
#include "host-backend/daemon/scrub.h"

#define PIPE_DIR "mps"
#define LOG_DIR "mps-log"
#define LONGEST_SOCKET "/control_privileged"
#define PRIVATE_FILE 0600

struct VgpuMps {
    const char *runtime_dir;
    const char *record_dir;
    char *pipe_dir;
    char *log_dir;
    VgpuMpsFunc on_change;
    gpointer data;

    VgpuMpsState state;
    VgpuProcess *control;
    VgpuProcess *command;
    guint poll;
    guint deadline;
    char *failure;
    gint64 retry_time;
};

static void advance(VgpuMps *mps);

VgpuMps *vgpu_mps_new(const char *runtime_dir, const char *record_dir, VgpuMpsFunc on_change,
                      gpointer data)
{
    VgpuMps *mps = g_new(VgpuMps, 1);

    *mps = (VgpuMps){
        .runtime_dir = runtime_dir,
        .record_dir = record_dir,
        .pipe_dir = g_build_filename(runtime_dir, PIPE_DIR, NULL),
        .log_dir = g_build_filename(runtime_dir, LOG_DIR, NULL),
        .on_change = on_change,
        .data = data,
    };
    return mps;
}

static void cancel_timers(VgpuMps *mps)
{
    g_clear_handle_id(&mps->poll, g_source_remove);
    g_clear_handle_id(&mps->deadline, g_source_remove);
}

void vgpu_mps_free(VgpuMps *mps)
{
    cancel_timers(mps);
    g_clear_pointer(&mps->control, vgpu_process_free);
    g_clear_pointer(&mps->command, vgpu_process_free);
    g_free(mps->pipe_dir);
    g_free(mps->log_dir);
    g_free(mps->failure);
    g_free(mps);
}

VgpuMpsState vgpu_mps_state(const VgpuMps *mps)
{
    return mps->state;
}

static GStrv add_directories(const VgpuMps *mps, GStrv envp)
{
    envp = g_environ_setenv(envp, "CUDA_MPS_PIPE_DIRECTORY", mps->pipe_dir, TRUE);
    return g_environ_setenv(envp, "CUDA_MPS_LOG_DIRECTORY", mps->log_dir, TRUE);
}

GStrv vgpu_mps_add_environ(const VgpuMps *mps, GStrv envp)
{
    /* The server has applied this already, and numbers the devices that remain from 0. */
    return g_environ_unsetenv(add_directories(mps, envp), "CUDA_VISIBLE_DEVICES");
}

void vgpu_mps_fail(VgpuMps *mps, const char *format, ...)
{
    va_list arguments;

    g_free(mps->failure);
    va_start(arguments, format);
    mps->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mps->retry_time = g_get_monotonic_time() + VGPU_MPS_RETRY_SECONDS * G_TIME_SPAN_SECOND;
}

static VgpuProcess *spawn_program(VgpuMps *mps, char *option, const char *input, GError **error)
{
    g_autofree char *program = vgpu_find_mps_control();
    if (!program) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_MPS,
                    "nvidia-cuda-mps-control is neither on PATH nor beside nvidia-smi; it comes "
                    "with NVIDIA's driver");
        return NULL;
    }

    g_autofree char *log = g_build_filename(mps->log_dir, "output.log", NULL);
    int output = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, PRIVATE_FILE);
    if (output < 0) {
        vgpu_set_errno_error(error, "cannot open %s", log);
        return NULL;
    }

    /* The control daemon looks for the server on PATH. */
    g_autofree char *dir = g_path_get_dirname(program);
    g_autofree char *path = g_strjoin(":", dir, g_getenv("PATH"), NULL);
    g_auto(GStrv) envp =
        g_environ_setenv(add_directories(mps, vgpu_scrubbed_environ("")), "PATH", path, TRUE);
    char *argv[] = {program, option, NULL};

    VgpuProcess *process =
        vgpu_process_spawn(argv, envp, (VgpuProcessFiles){input, output, -1}, error);
    close(output);
    return process;
}

static void settle(VgpuMps *mps, VgpuMpsState state)
{
    cancel_timers(mps);
    mps->state = state;
    g_message("MPS %s", state == VGPU_MPS_RUNNING ? "is running" : "has stopped");
    mps->on_change(mps->data);
}

static void kill_processes(VgpuMps *mps)
{
    cancel_timers(mps);
    mps->state = VGPU_MPS_STOPPING;
    if (mps->control)
        vgpu_process_kill(mps->control);
    if (mps->command)
        vgpu_process_kill(mps->command);
}

static gboolean on_deadline(gpointer data)
{
    VgpuMps *mps = data;

    mps->deadline = 0;
    if (mps->state == VGPU_MPS_STARTING)
        vgpu_mps_fail(mps, "its control daemon does not answer; see %s", mps->log_dir);
    else
        g_warning("MPS did not quit; killing it");
    kill_processes(mps);
    return G_SOURCE_REMOVE;
}

static gboolean on_poll(gpointer data)
{
    VgpuMps *mps = data;

    mps->poll = 0;
    advance(mps);
    return G_SOURCE_REMOVE;
}

static void on_command_exit(int status, gpointer data)
{
    VgpuMps *mps = data;

    g_clear_pointer(&mps->command, vgpu_process_free);
    if (!mps->control)
        settle(mps, VGPU_MPS_STOPPED);
    else if (status == 0 && mps->state == VGPU_MPS_STARTING)
        settle(mps, VGPU_MPS_RUNNING);
    else if (mps->deadline)
        mps->poll = g_timeout_add(VGPU_MPS_POLL_MS, on_poll, mps);
}

/* Sends the command that leads out of this state. It is repeated until that has happened. */
static void advance(VgpuMps *mps)
{
    const char *command = mps->state == VGPU_MPS_STARTING ? "get_server_list\n" : "quit\n";
    g_autoptr(GError) error = NULL;

    if (mps->command)
        return;
    mps->command = spawn_program(mps, NULL, command, &error);
    if (mps->command)
        vgpu_process_watch(mps->command, on_command_exit, mps);
    else
        g_warning("cannot command MPS: %s", error->message);
}

static void begin(VgpuMps *mps, VgpuMpsState state)
{
    cancel_timers(mps);
    mps->state = state;
    mps->deadline = g_timeout_add_seconds(VGPU_MPS_TIMEOUT_SECONDS, on_deadline, mps);
    mps->poll = g_timeout_add(VGPU_MPS_POLL_MS, on_poll, mps);
}

static void on_control_exit(int status, gpointer data)
{
    VgpuMps *mps = data;
    g_autofree char *how = vgpu_describe_exit(status);

    if (mps->state != VGPU_MPS_STOPPING)
        vgpu_mps_fail(mps, "its control daemon %s; see %s", how, mps->log_dir);
    vgpu_record_remove(mps->record_dir, mps->control);
    g_clear_pointer(&mps->control, vgpu_process_free);

    if (mps->command)
        kill_processes(mps);
    else
        settle(mps, VGPU_MPS_STOPPED);
}

void vgpu_mps_adopt(VgpuMps *mps, VgpuProcess *control)
{
    g_clear_pointer(&mps->control, vgpu_process_free);
    mps->control = control;
    mps->state = VGPU_MPS_RUNNING;
    vgpu_process_watch(control, on_control_exit, mps);
}

static gboolean start(VgpuMps *mps, GError **error)
{
    if (strlen(mps->pipe_dir) + strlen(LONGEST_SOCKET) > VGPU_MAX_SOCKET_PATH) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_MPS,
                    "%s is too long a path for its sockets; choose a shorter --runtime-dir",
                    mps->pipe_dir);
        return FALSE;
    }

    g_autofree char *pipes = vgpu_make_private_dir(mps->runtime_dir, PIPE_DIR, error);
    g_autofree char *logs = pipes ? vgpu_make_private_dir(mps->runtime_dir, LOG_DIR, error) : NULL;
    VgpuProcess *control = logs ? spawn_program(mps, "-f", NULL, error) : NULL;
    if (!control)
        return FALSE;

    vgpu_record_write(mps->record_dir, control, &(VgpuRecord){0});
    vgpu_mps_adopt(mps, control);
    begin(mps, VGPU_MPS_STARTING);
    return TRUE;
}

const char *vgpu_mps_request(VgpuMps *mps)
{
    g_autoptr(GError) error = NULL;

    if (g_get_monotonic_time() < mps->retry_time)
        return mps->failure;
    if (mps->state == VGPU_MPS_STOPPED && !start(mps, &error)) {
        vgpu_mps_fail(mps, "%s", error->message);
        return mps->failure;
    }
    return NULL;
}

void vgpu_mps_stop(VgpuMps *mps)
{
    if (mps->state == VGPU_MPS_STARTING || mps->state == VGPU_MPS_RUNNING)
        begin(mps, VGPU_MPS_STOPPING);
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/bench-program.h"

#include <gio/gio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host-backend/cli/command.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/layout.h"
#include "tests/bench/requests.h"

#define ANSWER_TIMEOUT_S 30
/* For a VM to boot, or PyTorch to compile a model. */
#define SLOW_ANSWER_TIMEOUT_S 180
#define EXIT_TIMEOUT_S 10
#define SHORTEST_CALIBRATION_S 0.03

struct BenchProgram {
    const char *where;
    GSubprocess *process;
    GPid pid;
    GSocket *socket; /* its stdin and stdout */
    GSocketConnection *connection;
    GDataInputStream *lines;
};

static const char *const place_names[] = {
    [BENCH_NATIVE] = "natively",
    [BENCH_VGPU] = "on vgpu",
    [BENCH_VM] = "in the VM",
};

static const struct {
    const char *name;
    const char *program;
} apis[] = {
    [VGPU_API_CUDA] = {"CUDA", VGPU_HELPER_DIR "/measure-cuda"},
    [VGPU_API_OPENCL] = {"OpenCL", VGPU_HELPER_DIR "/measure-opencl"},
    [BENCH_TORCH] = {"PyTorch", VGPU_HELPER_DIR "/measure_torch.py"},
};

const char *bench_api_name(VgpuApi api)
{
    return apis[api].name;
}

static GStrv native_environment(const char *icd)
{
    GStrv envp = vgpu_environ_leave_guest(g_get_environ());

    /* No MPS daemon listens there, so the program is no client of the machine's own either. */
    envp = g_environ_setenv(envp, "CUDA_MPS_PIPE_DIRECTORY", "/nonexistent", TRUE);
    return icd ? g_environ_setenv(envp, "OCL_ICD_VENDORS", icd, TRUE) : envp;
}

/* Takes `fd`. */
static GSubprocess *spawn(const BenchLaunch *launch, const char *path, int fd, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        launch->quiet ? G_SUBPROCESS_FLAGS_STDERR_SILENCE : G_SUBPROCESS_FLAGS_NONE);

    g_subprocess_launcher_take_stdin_fd(launcher, fd);
    g_subprocess_launcher_take_stdout_fd(launcher, dup(fd));
    if (launch->place == BENCH_NATIVE) {
        g_auto(GStrv) envp = native_environment(launch->icd);

        g_subprocess_launcher_set_environ(launcher, envp);
        return g_subprocess_launcher_spawn(launcher, error, path, NULL);
    }

    g_autofree char *vgpu = vgpu_installed_path("bin/vgpu");
    const char *command = launch->place == BENCH_VM ? "vm" : "run";
    return g_subprocess_launcher_spawn(launcher, error, vgpu, command, "--socket", launch->socket,
                                       "--", path, NULL);
}

BenchProgram *bench_program_spawn(const BenchLaunch *launch, GError **error)
{
    g_autofree char *path = vgpu_installed_path(apis[launch->api].program);
    int fds[2];

    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_NO_DEVICE, "this vgpu was built without %s",
                    bench_api_name(launch->api));
        return NULL;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0) {
        vgpu_set_errno_error(error, "cannot make a socket");
        return NULL;
    }

    g_autoptr(GSubprocess) process = spawn(launch, path, fds[1], error);
    GSocket *socket = process ? g_socket_new_from_fd(fds[0], error) : NULL;
    if (!socket) {
        close(fds[0]);
        return NULL;
    }
    g_socket_set_timeout(socket, launch->place == BENCH_VM || launch->api == BENCH_TORCH
                                     ? SLOW_ANSWER_TIMEOUT_S
                                     : ANSWER_TIMEOUT_S);

    /* NULL if it has already exited. */
    const char *pid = g_subprocess_get_identifier(process);
    GSocketConnection *connection = g_socket_connection_factory_create_connection(socket);
    BenchProgram *program = g_new(BenchProgram, 1);
    *program = (BenchProgram){
        .where = place_names[launch->place],
        .process = g_steal_pointer(&process),
        .pid = pid ? (GPid)g_ascii_strtoll(pid, NULL, 10) : 0,
        .socket = socket,
        .connection = connection,
        .lines = g_data_input_stream_new(g_io_stream_get_input_stream(G_IO_STREAM(connection))),
    };
    return program;
}

static void explain_exit(BenchProgram *program, GError **error)
{
    g_autoptr(GError) cause = NULL;

    g_subprocess_wait_check(program->process, NULL, &cause);
    if (g_error_matches(cause, G_SPAWN_EXIT_ERROR, VGPU_EXIT_NOT_FOUND))
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_NO_DEVICE, "%s, a library is missing",
                    program->where);
    else
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_WORKER, "%s, the program ended early: %s",
                    program->where, cause ? cause->message : "it gave no reason");
}

char *bench_program_receive(BenchProgram *program, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *line = g_data_input_stream_read_line(program->lines, NULL, NULL, &cause);

    if (g_error_matches(cause, G_IO_ERROR, G_IO_ERROR_TIMED_OUT)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_WORKER, "%s, no answer came in %u s",
                    program->where, g_socket_get_timeout(program->socket));
        g_subprocess_force_exit(program->process);
    } else if (!line) {
        explain_exit(program, error);
    } else if (g_str_has_prefix(line, BENCH_ABSENT) || g_str_has_prefix(line, BENCH_ERROR)) {
        g_autofree char *reason = vgpu_printable(strchr(line, ' ') + 1);

        g_set_error(error, VGPU_ERROR,
                    g_str_has_prefix(line, BENCH_ABSENT) ? VGPU_ERROR_NO_DEVICE : VGPU_ERROR_WORKER,
                    "%s, %s", program->where, reason);
    } else {
        return vgpu_printable(line);
    }
    return NULL;
}

static gboolean unexpected(const BenchProgram *program, const char *line, GError **error)
{
    g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "%s, the program said '%.80s'",
                program->where, line);
    return FALSE;
}

gboolean bench_program_wait_ready(BenchProgram *program, GError **error)
{
    g_autofree char *line = bench_program_receive(program, error);

    return line && (g_str_equal(line, BENCH_READY) || unexpected(program, line, error));
}

BenchProgram *bench_program_start(const BenchLaunch *launch, GError **error)
{
    BenchProgram *program = bench_program_spawn(launch, error);

    if (program && bench_program_wait_ready(program, error))
        return program;
    bench_program_stop(program);
    return NULL;
}

gboolean bench_program_send(BenchProgram *program, const char *request, int count, GError **error)
{
    GOutputStream *stream = g_io_stream_get_output_stream(G_IO_STREAM(program->connection));

    if (g_output_stream_printf(stream, NULL, NULL, NULL, "%s %d\n", request, count))
        return TRUE;
    explain_exit(program, error);
    return FALSE;
}

static char *converse(BenchProgram *program, const char *request, int count, GError **error)
{
    return bench_program_send(program, request, count, error)
               ? bench_program_receive(program, error)
               : NULL;
}

char *bench_program_ask_text(BenchProgram *program, const char *request, GError **error)
{
    return converse(program, request, 1, error);
}

gboolean bench_program_ask(BenchProgram *program, const char *request, int count, double *answer,
                           GError **error)
{
    g_autofree char *line = converse(program, request, count, error);
    char *end = NULL;

    if (!line || !answer)
        return line != NULL;
    *answer = g_ascii_strtod(line, &end);
    return (end != line && !*end) || unexpected(program, line, error);
}

int bench_program_calibrate(BenchProgram *program, double seconds, GError **error)
{
    double took = 0;
    int count = 1;

    /* The first launch also loads or compiles the kernel. */
    if (!bench_program_ask(program, "churn", 1, NULL, error))
        return 0;
    while (took < SHORTEST_CALIBRATION_S && count * 2 <= BENCH_MAX_CHURN) {
        count *= 2;
        if (!bench_program_ask(program, "churn", count, &took, error))
            return 0;
    }
    return (int)CLAMP(count * seconds / took, 2, BENCH_MAX_CHURN);
}

GPid bench_program_pid(const BenchProgram *program)
{
    return program->pid;
}

void bench_program_stop(BenchProgram *program)
{
    if (!program)
        return;

    /* The program exits at the end of its input, and that ends its output. */
    g_socket_shutdown(program->socket, FALSE, TRUE, NULL);
    g_socket_set_timeout(program->socket, EXIT_TIMEOUT_S);
    if (g_input_stream_skip(G_INPUT_STREAM(program->lines), G_MAXINT, NULL, NULL) != 0)
        g_subprocess_force_exit(program->process);
    g_subprocess_wait(program->process, NULL, NULL);

    g_object_unref(program->lines);
    g_object_unref(program->connection);
    g_object_unref(program->socket);
    g_object_unref(program->process);
    g_free(program);
}

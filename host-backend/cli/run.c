/* SPDX-License-Identifier: MIT */
/*
 * `vgpu run`. It becomes the program where it can. With a private daemon it stays as the program's
 * parent, so as to return only when the daemon is gone, and hides that as well as it can.
 */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-backend/cli/command.h"
#include "host-backend/cli/private-daemon.h"
#include "host-backend/cli/route.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/error.h"

#define SIGNAL_EXIT_BASE 128

static const int forwarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                        SIGUSR1, SIGUSR2, SIGALRM};

/* Returns only on failure, with the exit status. */
static int become_program(char **command, const char *socket)
{
    /* Not execvpe(), which would search the caller's PATH. */
    environ = vgpu_environ_enter_guest(g_get_environ(), socket);
    execvp(command[0], command);

    int cause = errno;
    vgpu_complain("cannot run '%s': %s", command[0], g_strerror(cause));
    return cause == ENOENT ? VGPU_EXIT_NOT_FOUND : VGPU_EXIT_CANNOT_RUN;
}

static int forward_signals_until_exit(pid_t child, const sigset_t *signals)
{
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        if (number < 0 || number == SIGCHLD)
            continue;

        /* The terminal's keys signal the whole process group, so the child has these already. */
        gboolean typed = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
        if (!typed)
            kill(child, number);
    }
    return status;
}

/* Returns the program's wait status. */
static int run_as_child(char **command, const char *socket)
{
    sigset_t signals;
    sigset_t original_mask;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (gsize i = 0; i < G_N_ELEMENTS(forwarded_signals); i++)
        sigaddset(&signals, forwarded_signals[i]);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    /* Where the caller ignores it, the kernel would discard the child's status. */
    sighandler_t original_handler = signal(SIGCHLD, SIG_DFL);

    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        /* This forwards the one signal that the parent cannot catch. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        (void)signal(SIGCHLD, original_handler);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        _exit(getppid() == parent ? become_program(command, socket) : VGPU_EXIT_FAILED);
    }

    int status = W_EXITCODE(VGPU_EXIT_FAILED, 0);
    if (child < 0)
        vgpu_complain("cannot start '%s': %s", command[0], g_strerror(errno));
    else
        status = forward_signals_until_exit(child, &signals);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    return status;
}

static int end_like(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);

    /* A core dump of this process would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    (void)signal(WTERMSIG(status), SIG_DFL);
    (void)raise(WTERMSIG(status));
    return SIGNAL_EXIT_BASE + WTERMSIG(status);
}

static int run_on_private_daemon(char **command, const char *mode)
{
    g_autoptr(GError) error = NULL;
    VgpuPrivateDaemon *daemon = vgpu_private_daemon_start(NULL, mode, command, &error);
    if (!daemon) {
        vgpu_complain("%s", error->message);
        return VGPU_EXIT_FAILED;
    }

    g_autofree char *socket = vgpu_private_daemon_socket(daemon, NULL);
    int status = run_as_child(command, socket);
    vgpu_private_daemon_stop(daemon);
    return end_like(status);
}

int vgpu_command_run(int argc, char **argv)
{
    g_autofree char *socket = NULL;
    g_autofree char *mode = NULL;
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "Use this tenant's socket", "PATH"},
        {"mode", 0, 0, G_OPTION_ARG_STRING, &mode,
         "Use a private daemon in this mode: isolated or concurrent", "MODE"},
        G_OPTION_ENTRY_NULL,
    };
    char **command = vgpu_parse_options(
        argc, argv, "-- COMMAND [ARGUMENT...]",
        "Run a program on vgpu's CUDA and OpenCL libraries: through /dev/vgpu0 in a guest,\n"
        "through vgpud's socket on a host, and on a private daemon when there is none.",
        entries);

    vgpu_check_program_usage(command, mode);

    g_auto(VgpuRoute) route = vgpu_route_find(socket, mode == NULL);
    if (route.kind == VGPU_ROUTE_NONE)
        return run_on_private_daemon(command, mode);
    if (route.kind == VGPU_ROUTE_NO_MODULE) {
        vgpu_complain(VGPU_NO_MODULE_MESSAGE);
        return VGPU_EXIT_FAILED;
    }
    if (mode)
        vgpu_complain("--mode has no effect: the daemon behind %s sets the mode",
                      route.socket ? route.socket : route.device);
    return become_program(command, route.socket);
}

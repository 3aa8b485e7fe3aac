/* SPDX-License-Identifier: MIT */
/* `vgpu vm`: runs a command in a throwaway VM that has the device. */
#include "host-backend/cli/vm.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "host-backend/cli/command.h"
#include "host-backend/cli/private-daemon.h"
#include "host-backend/cli/route.h"
#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"

#define DEFAULT_MEMORY "2G"
#define DEFAULT_WINDOW "8G"
#define DEFAULT_CPUS 4
#define MAX_CPUS 255

#define MIN_MEMORY_MIB 256
#define MIN_WINDOW_MIB 4
#define MAX_SIZE_GIB 256

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};

static volatile sig_atomic_t qemu_pid;
static volatile sig_atomic_t ending_signal;

static void end_vm(int number)
{
    ending_signal = number;
    if (qemu_pid)
        kill(qemu_pid, SIGKILL);
}

/* So that the command returns only when QEMU and its daemon are gone. */
static void catch_ending_signals(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
        struct sigaction action;

        sigaction(ending_signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = end_vm}, NULL);
    }
}

/* Takes 8G, 8g, "8 GiB" and 8GB alike. A number without a unit would be a guess. */
static guint64 parse_size(const char *option, const char *text, guint min_mib)
{
    g_autoptr(GRegex) form = g_regex_new("^\\s*(\\d{1,9})\\s*([MG])(i?B)?\\s*$",
                                         G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint64 mib = 0;

    if (g_regex_match(form, text, 0, &match)) {
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *unit = g_match_info_fetch(match, 2);

        mib = g_ascii_strtoull(number, NULL, 10) << (g_ascii_toupper(*unit) == 'G' ? 10 : 0);
    }
    if (mib < min_mib || mib > MAX_SIZE_GIB << 10)
        vgpu_usage_error(g_strdup_printf("--%s takes a whole number of M or G from %uM to %uG, "
                                         "not '%s'",
                                         option, min_mib, MAX_SIZE_GIB, text));
    return mib << 20;
}

/* Or the next descriptors to be opened would be relayed in their place. */
static void fill_closed_streams(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

static int run_in_vm(const VgpuVmConfig *config, char **command, GError **error)
{
    VgpuVm vm;

    if (strlen(config->socket) > VGPU_MAX_SOCKET_PATH) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "a socket's path can have %d bytes at most; move %s", VGPU_MAX_SOCKET_PATH,
                    config->socket);
        return -1;
    }
    if (!vgpu_vm_start(&vm, config, error))
        return -1;

    qemu_pid = vm.qemu;
    catch_ending_signals();
    int status = vgpu_vm_run(&vm, command, error);
    qemu_pid = 0;
    vgpu_vm_stop(&vm);

    if (status < 0 && !*error && !ending_signal) {
        vgpu_complain("the VM stopped before the command ended");
        vgpu_vm_print_log(&vm);
    }
    return status;
}

static int run_on_private_daemon(VgpuVmConfig config, const char *mode, char **command,
                                 GError **error)
{
    g_autoptr(VgpuPrivateDaemon) daemon = vgpu_private_daemon_start(NULL, mode, command, error);
    if (!daemon)
        return -1;

    g_autofree char *socket = vgpu_private_daemon_socket(daemon, NULL);
    config.socket = socket;
    return run_in_vm(&config, command, error);
}

int vgpu_command_vm(int argc, char **argv)
{
    g_autofree char *socket = NULL;
    g_autofree char *mode = NULL;
    g_autofree char *memory = NULL;
    g_autofree char *window = NULL;
    g_auto(GStrv) qemu_arguments = NULL;
    int cpus = MIN(g_get_num_processors(), DEFAULT_CPUS);
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "Use this tenant's socket", "PATH"},
        {"mode", 0, 0, G_OPTION_ARG_STRING, &mode,
         "Use a private daemon in this mode: isolated or concurrent", "MODE"},
        {"memory", 0, 0, G_OPTION_ARG_STRING, &memory,
         "The guest's memory (default: " DEFAULT_MEMORY ")", "SIZE"},
        {"cpus", 0, 0, G_OPTION_ARG_INT, &cpus,
         "The guest's CPUs (default: the host's, up to " G_STRINGIFY(DEFAULT_CPUS) ")", "COUNT"},
        {"window", 0, 0, G_OPTION_ARG_STRING, &window,
         "Room for rings and pinned buffers (default: " DEFAULT_WINDOW ")", "SIZE"},
        {"qemu-arg", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &qemu_arguments,
         "Add one argument to QEMU's command line; may be repeated", "ARGUMENT"},
        G_OPTION_ENTRY_NULL,
    };
    char **command = vgpu_parse_options(
        argc, argv, "-- COMMAND [ARGUMENT...]",
        "Boot a throwaway VM with a vgpu device, run a program in it as 'vgpu run' would, and\n"
        "return its output and exit status. The VM sees this machine's files read-only.",
        entries);

    g_autoptr(GError) error = NULL;
    vgpu_check_program_usage(command, mode);
    if (cpus < 1 || cpus > MAX_CPUS)
        vgpu_usage_error("--cpus takes a number from 1 to " G_STRINGIFY(MAX_CPUS));

    fill_closed_streams();

    g_auto(VgpuRoute) route = vgpu_route_find(socket, mode == NULL);
    VgpuVmConfig config = {
        .socket = route.socket,
        .memory = parse_size("memory", memory ? memory : DEFAULT_MEMORY, MIN_MEMORY_MIB),
        .window = parse_size("window", window ? window : DEFAULT_WINDOW, MIN_WINDOW_MIB),
        .cpus = cpus,
        .qemu_arguments = qemu_arguments,
    };
    if (mode && route.socket)
        vgpu_complain("--mode has no effect: the daemon behind %s sets the mode", route.socket);

    int status = route.socket ? run_in_vm(&config, command, &error)
                              : run_on_private_daemon(config, mode, command, &error);
    if (ending_signal) {
        (void)signal(ending_signal, SIG_DFL);
        (void)raise(ending_signal);
    }
    if (error)
        vgpu_complain("%s", error->message);
    return status < 0 ? VGPU_EXIT_FAILED : status;
}

/* SPDX-License-Identifier: MIT */
/*
 * vgpud only brokers. A client connects to its tenant's socket (listener.c) and asks for a worker
 * (client.c). The pool (pool.c) has one warm or gets one from the fleet (fleet.c), which owns all
 * processes. The client receives the worker's socket, and from then on the daemon is in neither
 * one's way: it may die or restart, and only new connections notice.
 */
#include <glib-unix.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/common/startup.h"
#include "host-backend/daemon/config.h"
#include "host-backend/daemon/library-path.h"
#include "host-backend/daemon/listener.h"
#include "host-backend/daemon/runtime-dir.h"

#define EXIT_USAGE 2

typedef struct Options {
    char *runtime_dir;
    char *config;
    GStrv tenants;
    char *libraries[VGPU_API_END];
    char *library_path;
    gboolean is_private;
    gboolean check;
    gboolean version;
} Options;

static Options options;

static const GOptionEntry entries[] = {
    {"tenant", 't', 0, G_OPTION_ARG_STRING_ARRAY, &options.tenants,
     "Serve this tenant; MODE is isolated (the default) or concurrent", "NAME[:MODE]"},
    {"config", 'c', 0, G_OPTION_ARG_FILENAME, &options.config, "Serve the tenants of this file",
     "FILE"},
    {"check", 0, 0, G_OPTION_ARG_NONE, &options.check, "List the tenants, and exit", NULL},
    {"runtime-dir", 0, 0, G_OPTION_ARG_FILENAME, &options.runtime_dir,
     "Listen on DIR/NAME.sock (default: $VGPU_RUNTIME_DIR or /run/vgpu)", "DIR"},
    {"cuda-library", 0, 0, G_OPTION_ARG_FILENAME, &options.libraries[VGPU_API_CUDA],
     "The host's CUDA driver (default: $VGPU_CUDA_LIBRARY or the system's)", "PATH"},
    {"opencl-library", 0, 0, G_OPTION_ARG_FILENAME, &options.libraries[VGPU_API_OPENCL],
     "The host's OpenCL library (default: $VGPU_OPENCL_LIBRARY or the system's)", "PATH"},
    {"nvml-library", 0, 0, G_OPTION_ARG_FILENAME, &options.libraries[VGPU_API_NVML],
     "The host's NVML (default: $VGPU_NVML_LIBRARY or the system's)", "PATH"},
    {"library-path", 0, 0, G_OPTION_ARG_FILENAME, &options.library_path,
     "Look here first for cuBLAS, cuDNN and the rest (default: $" VGPU_LIBRARY_PATH_VARIABLE ")",
     "DIR[:DIR...]"},
    {"private", 0, 0, G_OPTION_ARG_NONE, &options.is_private,
     "Print a temporary runtime directory, serve until stdin closes, leave nothing", NULL},
    {"version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Show the version", NULL},
    G_OPTION_ENTRY_NULL,
};

static void default_library(VgpuApi api, const char *variable)
{
    if (!options.libraries[api])
        options.libraries[api] = g_strdup(g_getenv(variable));
}

static gboolean parse_options(int argc, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);

    g_option_context_set_summary(context,
                                 "Give each GPU process of each tenant a worker on this host.\n"
                                 "With no tenant named, serve one isolated tenant, 'default'.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;

    if (argc > 1 || (options.is_private && options.runtime_dir)) {
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                            argc > 1 ? "vgpud takes only options"
                                     : "--private chooses its own --runtime-dir");
        return FALSE;
    }
    default_library(VGPU_API_CUDA, "VGPU_CUDA_LIBRARY");
    default_library(VGPU_API_OPENCL, "VGPU_OPENCL_LIBRARY");
    default_library(VGPU_API_NVML, "VGPU_NVML_LIBRARY");
    return TRUE;
}

/* The option wins over the file, and the file over the environment. */
static gboolean choose_library_path(const char *configured, GError **error)
{
    g_autofree char *option = g_steal_pointer(&options.library_path);
    const char *list = option ? option : configured;

    if (!list)
        list = g_getenv(VGPU_LIBRARY_PATH_VARIABLE);
    options.library_path = vgpu_library_path_parse(list ? list : "", error);
    return options.library_path != NULL;
}

static gboolean configure(GPtrArray *tenants, GError **error)
{
    g_autofree char *library_path = NULL;

    if (options.config && !vgpu_config_load(options.config, tenants, &library_path, error))
        return FALSE;
    if (!choose_library_path(library_path, error))
        return FALSE;
    for (GStrv option = options.tenants; option && *option; option++) {
        if (!vgpu_tenants_add_option(tenants, *option, error))
            return FALSE;
    }
    return tenants->len > 0 || vgpu_tenants_add(tenants, VGPU_DEFAULT_TENANT, error);
}

static void list_tenants(GPtrArray *tenants)
{
    for (guint i = 0; i < tenants->len; i++) {
        const VgpuTenant *tenant = tenants->pdata[i];

        printf("%s: %s, socket of %u:%u with permissions %04o\n", tenant->name,
               vgpu_mode_name(tenant->mode), tenant->socket_owner, tenant->socket_group,
               tenant->socket_permissions);
    }
}

/* A private daemon shares a program's stderr, so it says only what has gone wrong. */
static void write_log(const char *domain, GLogLevelFlags level, const char *message,
                      G_GNUC_UNUSED gpointer data)
{
    if (!g_log_writer_default_would_drop(level, domain) &&
        !(options.is_private && level & G_LOG_LEVEL_MESSAGE))
        vgpu_complain("%s", message);
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static gboolean on_signal(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static gboolean on_stdin_closed(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                                gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static gboolean serve(GMainLoop *loop, const char *dir, GPtrArray *tenants, GError **error)
{
    VgpuFleetOptions fleet_options = {dir, options.libraries, options.library_path,
                                      options.is_private};
    g_autoptr(VgpuFleet) fleet = vgpu_fleet_new(&fleet_options, error);
    if (!fleet)
        return FALSE;

    g_autoptr(VgpuPool) pool = vgpu_pool_new(fleet, tenants);
    g_autoptr(GPtrArray) listeners =
        g_ptr_array_new_with_free_func((GDestroyNotify)vgpu_listener_free);
    for (guint i = 0; i < tenants->len; i++) {
        VgpuListener *listener = vgpu_listener_new(dir, tenants->pdata[i], pool, error);
        if (!listener)
            return FALSE;
        g_ptr_array_add(listeners, listener);
    }

    if (options.is_private) {
        g_unix_fd_add(STDIN_FILENO, G_IO_HUP, on_stdin_closed, loop);
        dprintf(STDOUT_FILENO, "%s\n", dir);
    }
    g_message("ready");
    g_main_loop_run(loop);
    return TRUE;
}

static gboolean run(GPtrArray *tenants, GError **error)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);

    raise_descriptor_limit();
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    g_unix_signal_add(SIGTERM, on_signal, loop);
    g_unix_signal_add(SIGINT, on_signal, loop);

    const char *named = options.runtime_dir ? options.runtime_dir : vgpu_default_runtime_dir();
    g_autofree char *dir = options.is_private ? vgpu_runtime_dir_new_private(error)
                                              : g_canonicalize_filename(named, NULL);
    gboolean served = dir && vgpu_runtime_dir_lock(dir, error) && serve(loop, dir, tenants, error);

    if (dir && options.is_private)
        vgpu_remove_tree(dir);
    return served;
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) tenants = vgpu_tenants_new();
    g_autoptr(GError) error = NULL;

    vgpu_start_program("vgpud");
    g_log_set_default_handler(write_log, NULL);

    if (!parse_options(argc, argv, &error)) {
        vgpu_complain("%s; see 'vgpud --help'", error->message);
        return EXIT_USAGE;
    }
    if (options.version) {
        printf("vgpud %s\n", VGPU_VERSION);
        return EXIT_SUCCESS;
    }

    if (!configure(tenants, &error) || (!options.check && !run(tenants, &error))) {
        vgpu_complain("%s", error->message);
        return EXIT_FAILURE;
    }
    if (options.check)
        list_tenants(tenants);
    return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/common/environment.h"

#include <string.h>

#include "host-backend/common/layout.h"

#define SOCKET_VARIABLE "VGPU_SOCKET"
#define DEVICES_VARIABLE "CUDA_VISIBLE_DEVICES"
#define HOST_DEVICES_VARIABLE "VGPU_HOST_CUDA_VISIBLE_DEVICES"
#define NVCC_VARIABLE "NVCC_APPEND_FLAGS"
#define NVCC_FLAG "-cudart=shared"
#define TUNABLES_VARIABLE "GLIBC_TUNABLES"
/*
 * With an audit module, glibc sizes static TLS before it has seen the program's libraries, and one
 * such as jemalloc no longer fits. The room comes out of every thread's stack, so it stays small.
 */
#define TLS_TUNABLE "glibc.rtld.optional_static_tls=4096"

typedef struct PathVariable {
    const char *name;
    const char *ours;     /* under the prefix; NULL if vgpu adds nothing */
    const char *saved_as; /* where the host's entries wait; NULL if they stay, behind ours */
} PathVariable;

static const PathVariable path_variables[] = {
    {"LD_LIBRARY_PATH", VGPU_GUEST_LIBDIR, NULL},
    {"LD_AUDIT", VGPU_AUDIT_MODULE, NULL},
    {"PATH", VGPU_GUEST_BINDIR, NULL},
    {"COMPILER_PATH", VGPU_LINKER_DIR, NULL},
    /* A directory is the one form that both ocl-icd and Khronos' loader take. */
    {"OCL_ICD_VENDORS", VGPU_OPENCL_VENDORS_DIR, "VGPU_HOST_OCL_ICD_VENDORS"},
    {"OCL_ICD_FILENAMES", NULL, "VGPU_HOST_OCL_ICD_FILENAMES"},
};

static GStrv set_or_unset(GStrv envp, const char *name, const char *value)
{
    return value && *value ? g_environ_setenv(envp, name, value, TRUE)
                           : g_environ_unsetenv(envp, name);
}

static gboolean ends_with(const char *entry, const char *suffix)
{
    g_autofree char *tidy_entry = g_build_filename(entry, "/", NULL);
    g_autofree char *tidy_suffix = g_build_filename(suffix, "/", NULL);

    return g_str_has_suffix(tidy_entry, tidy_suffix);
}

static GStrv remove_entries(GStrv envp, const char *name, const char *separator, const char *suffix)
{
    const char *value = g_environ_getenv(envp, name);
    if (!value)
        return envp;

    g_auto(GStrv) entries = g_strsplit(value, separator, -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (GStrv entry = entries; *entry; entry++) {
        if (!ends_with(*entry, suffix))
            g_strv_builder_add(builder, *entry);
    }

    g_auto(GStrv) kept = g_strv_builder_end(builder);
    g_autofree char *rest = g_strjoinv(separator, kept);
    return set_or_unset(envp, name, rest);
}

static GStrv move_variable(GStrv envp, const char *from, const char *to)
{
    const char *value = g_environ_getenv(envp, from);

    return value ? g_environ_unsetenv(set_or_unset(envp, to, value), from) : envp;
}

static GStrv remove_our_settings(GStrv envp)
{
    for (gsize i = 0; i < G_N_ELEMENTS(path_variables); i++) {
        const PathVariable *variable = &path_variables[i];

        if (variable->ours)
            envp = remove_entries(envp, variable->name, ":", variable->ours);
        if (variable->saved_as && !g_environ_getenv(envp, variable->name))
            envp = move_variable(envp, variable->saved_as, variable->name);
    }
    envp = remove_entries(envp, TUNABLES_VARIABLE, ":", TLS_TUNABLE);
    return remove_entries(envp, NVCC_VARIABLE, " ", NVCC_FLAG);
}

GStrv vgpu_environ_prepend(GStrv envp, const char *name, const char *entries)
{
    const char *rest = g_environ_getenv(envp, name);
    g_autofree char *list = g_strjoin(":", entries, rest && *rest ? rest : NULL, NULL);

    return *entries ? g_environ_setenv(envp, name, list, TRUE) : envp;
}

GStrv vgpu_environ_enter_guest(GStrv envp, const char *socket)
{
    envp = remove_our_settings(envp);
    /* What glibc searches when there is no PATH. */
    envp = g_environ_setenv(envp, "PATH", "/bin:/usr/bin", FALSE);

    for (gsize i = 0; i < G_N_ELEMENTS(path_variables); i++) {
        const PathVariable *variable = &path_variables[i];

        if (variable->saved_as)
            envp = move_variable(envp, variable->name, variable->saved_as);
        if (variable->ours) {
            g_autofree char *ours = vgpu_installed_path(variable->ours);

            envp = vgpu_environ_prepend(envp, variable->name, ours);
        }
    }
    /* The last setting wins, so the user can ask for more. */
    envp = vgpu_environ_prepend(envp, TUNABLES_VARIABLE, TLS_TUNABLE);

    const char *theirs = g_environ_getenv(envp, NVCC_VARIABLE);
    g_autofree char *flags =
        theirs ? g_strconcat(theirs, " " NVCC_FLAG, NULL) : g_strdup(NVCC_FLAG);
    envp = g_environ_setenv(envp, NVCC_VARIABLE, flags, TRUE);

    return socket ? g_environ_setenv(envp, SOCKET_VARIABLE, socket, TRUE) : envp;
}

GStrv vgpu_environ_leave_guest(GStrv envp)
{
    if (!g_environ_getenv(envp, DEVICES_VARIABLE))
        envp = move_variable(envp, HOST_DEVICES_VARIABLE, DEVICES_VARIABLE);
    return g_environ_unsetenv(remove_our_settings(envp), SOCKET_VARIABLE);
}

void vgpu_leave_devices_to_daemon(void)
{
    const char *list = g_getenv(DEVICES_VARIABLE);

    /* With a list that hides every device, the program need not connect at all. */
    if (list && g_ascii_isalnum(*list)) {
        g_setenv(HOST_DEVICES_VARIABLE, list, TRUE);
        g_unsetenv(DEVICES_VARIABLE);
    }
}

GStrv vgpu_guest_variable_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    /* A NULL ends each list early. */
    for (gsize i = 0; i < G_N_ELEMENTS(path_variables); i++)
        g_strv_builder_add_many(names, path_variables[i].name, path_variables[i].saved_as, NULL);
    g_strv_builder_add_many(names, TUNABLES_VARIABLE, NVCC_VARIABLE, SOCKET_VARIABLE, NULL);
    return g_strv_builder_end(names);
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/common/layout.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "host-backend/common/environment.h"

#define MPS_CONTROL "nvidia-cuda-mps-control"
#define MAX_OPEN_DIRS 16

/* Programs are in bin, or somewhere under the helpers' directory. */
static char *find_prefix(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program = g_file_read_link("/proc/self/exe", &error);
    if (!program) {
        g_printerr("%s: cannot find its own files: %s; mount /proc\n", g_get_prgname(),
                   error->message);
        exit(EXIT_FAILURE);
    }

    g_autofree char *dir = g_path_get_dirname(program);
    const char *helpers = g_strrstr(dir, "/" VGPU_HELPER_DIR);
    if (helpers && !g_str_has_suffix(dir, "/bin"))
        return g_strndup(dir, helpers - dir);
    return g_path_get_dirname(dir);
}

char *vgpu_installed_path(const char *relative)
{
    g_autofree char *prefix = find_prefix();

    return g_build_filename("/", prefix, relative, NULL);
}

const char *vgpu_default_runtime_dir(void)
{
    const char *dir = g_getenv("VGPU_RUNTIME_DIR");

    return dir && *dir ? dir : "/run/vgpu";
}

char *vgpu_tenant_socket_path(const char *runtime_dir, const char *tenant)
{
    g_autofree char *name = g_strconcat(tenant, ".sock", NULL);

    return g_build_filename(runtime_dir, name, NULL);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *position)
{
    (void)remove(path);
    return 0;
}

void vgpu_remove_tree(const char *path)
{
    nftw(path, remove_entry, MAX_OPEN_DIRS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Not vgpu's own, which `vgpu run` and `vgpu env` put first on PATH. */
static char *find_nvidia_smi(void)
{
    g_auto(GStrv) host = vgpu_environ_leave_guest(g_get_environ());
    const char *path = g_environ_getenv(host, "PATH");
    g_auto(GStrv) dirs = g_strsplit(path ? path : "/bin:/usr/bin", ":", -1);
    char *found = NULL;

    for (GStrv dir = dirs; *dir && !found; dir++) {
        g_autofree char *candidate = g_build_filename(**dir ? *dir : ".", "nvidia-smi", NULL);

        found = g_find_program_in_path(candidate);
    }
    return found;
}

char *vgpu_find_mps_control(void)
{
    char *control = g_find_program_in_path(MPS_CONTROL);
    if (control)
        return control;

    /* Containers often have only a link to nvidia-smi on PATH. */
    g_autofree char *link = find_nvidia_smi();
    g_autofree char *smi = link ? realpath(link, NULL) : NULL;
    if (!smi)
        return NULL;

    g_autofree char *dir = g_path_get_dirname(smi);
    g_autofree char *neighbour = g_build_filename(dir, MPS_CONTROL, NULL);
    return g_find_program_in_path(neighbour);
}

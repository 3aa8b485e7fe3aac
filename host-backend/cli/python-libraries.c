/* SPDX-License-Identifier: MIT */
/* This delays every program's start, so it reads the file system instead of asking Python. */
#include "host-backend/cli/python-libraries.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host-backend/cli/elf-facts.h"

#define MAX_SCRIPT_LINE 256

static gboolean is_named_python(const char *path)
{
    return g_regex_match_simple("(^|/)python[0-9.]*t?$", path, G_REGEX_RAW, 0);
}

/* The words after a script's "#!", or NULL. */
static GStrv read_interpreter(const char *path)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    char line[MAX_SCRIPT_LINE];

    if (!file)
        return NULL;

    gboolean is_script = fgets(line, sizeof(line), file) && g_str_has_prefix(line, "#!");
    (void)fclose(file);
    return is_script ? g_strsplit_set(line + strlen("#!"), " \t\r\n", -1) : NULL;
}

/* Any word counts, for the sake of `env`, `timeout` and their like. */
static char *find_named_python(char *const *words)
{
    for (; words && *words; words++) {
        char *path = is_named_python(*words) ? g_find_program_in_path(*words) : NULL;

        if (path)
            return path;
    }
    return NULL;
}

static gboolean links_cuda(const char *program)
{
    g_autoptr(VgpuElfFacts) facts = vgpu_elf_facts_read(program, NULL);

    for (guint i = 0; facts && i < facts->needed->len; i++) {
        if (g_regex_match_simple("^libcu(da|blas|dnn|fft|rand|solver|sparse)",
                                 facts->needed->pdata[i], G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

/* Only a wrapper, such as pyenv's, knows which Python it stands for. */
static char *unwrap(char *python)
{
    g_auto(GStrv) interpreter = read_interpreter(python);
    char *argv[] = {python, "-ISc", "import sys; print(sys.executable, end='')", NULL};
    char *executable = NULL;

    if (!interpreter)
        return g_strdup(python);
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &executable, NULL, NULL,
                 NULL);
    return executable;
}

static char *find_python(char *const *command)
{
    g_autofree char *program = g_find_program_in_path(command[0]);
    if (!program)
        return NULL;

    g_auto(GStrv) interpreter = read_interpreter(program);
    g_autofree char *python = find_named_python(interpreter);
    if (!python)
        python = find_named_python(command);
    if (python)
        return unwrap(python);

    /* A shell or `make` may start the active environment's Python. */
    return links_cuda(program) ? NULL : g_find_program_in_path("python3");
}

/* Adds the libraries of the site folders that match `pattern` under `root`. */
static void add_sites(GString *list, const char *root, const char *pattern)
{
    g_autoptr(GString) wanted = g_string_new(NULL);
    glob_t found;

    for (const char *next = root; *next; next++)
        g_string_append_printf(wanted, "%s%c", strchr("\\*?[", *next) ? "\\" : "", *next);
    g_string_append_printf(wanted, "/%s/nvidia/*/lib/", pattern);
    if (glob(wanted->str, 0, NULL, &found) != 0)
        return;

    for (gsize i = 0; i < found.gl_pathc; i++) {
        g_autofree char *dir = g_canonicalize_filename(found.gl_pathv[i], NULL);

        /* No search path can hold these. */
        if (!strpbrk(dir, ":;$") && g_file_test(dir, G_FILE_TEST_IS_DIR))
            g_string_append_printf(list, "%s%s", list->len ? ":" : "", dir);
    }
    globfree(&found);
}

static void add_python_path(GString *list)
{
    const char *setting = g_getenv("PYTHONPATH");
    g_auto(GStrv) entries = g_strsplit(setting ? setting : "", ":", -1);

    for (GStrv entry = entries; *entry; entry++)
        add_sites(list, **entry ? *entry : ".", ".");
}

/* Returns whether Python looks no further. */
static gboolean add_virtual_environment(GString *list, const char *python, const char *sites)
{
    g_autofree char *prefix = g_canonicalize_filename("../..", python);
    g_autofree char *path = g_build_filename(prefix, "pyvenv.cfg", NULL);
    g_autofree char *settings = NULL;

    if (!g_file_get_contents(path, &settings, NULL, NULL))
        return FALSE;
    add_sites(list, prefix, sites);
    return !g_regex_match_simple("include-system-site-packages\\s*=\\s*true", settings,
                                 G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

char *vgpu_python_library_path(char *const *command)
{
    g_autofree char *python = find_python(command);
    g_autofree char *real = python && g_path_is_absolute(python) ? realpath(python, NULL) : NULL;
    GString *list = g_string_new(NULL);

    if (!real)
        return g_string_free(list, FALSE);

    /* A link leads to a name with the version, such as python3.12. A copy may lack it. */
    g_autofree char *name = g_path_get_basename(real);
    g_autofree char *sites = g_strdup_printf(
        "lib/%s/*-packages", is_named_python(name) && strchr(name, '.') ? name : "python3.*");

    add_python_path(list);
    if (!add_virtual_environment(list, python, sites)) {
        g_autofree char *user = g_build_filename(g_get_home_dir(), ".local", NULL);
        g_autofree char *prefix = g_canonicalize_filename("../..", real);
        g_autofree char *local = g_build_filename(prefix, "local", NULL);

        add_sites(list, user, sites);
        add_sites(list, local, sites);
        add_sites(list, prefix, sites);
    }
    return g_string_free(list, FALSE);
}

/* SPDX-License-Identifier: MIT */
/*
 * The `ld` that compilers find on COMPILER_PATH under `vgpu run`. vgpu can only replace a shared
 * library, so this links the shared CUDA runtime, cuBLAS and so on wherever a build asks for the
 * static ones. It also lets -lcuda link on a machine that has no NVIDIA driver. Any other link
 * passes through untouched.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/linker/response-file.h"

/* NVIDIA's archives, as -l names them. Group 1 is the shared library, whose copy vgpu replaces. */
#define STATIC_NAMES                                                                               \
    "(cudart|cublas|cublasLt|cudnn|cufft|curand|cusolver|cusparse|cudnn_(?:graph|ops|cnn|adv))_"   \
    "static(?:_nocallback|_v9)?"

/* The NAME of -lNAME in any of its spellings, or NULL. Sets how many arguments that took. */
static const char *library_name(char **arguments, guint *length)
{
    const char *first = arguments[0];

    *length = (g_str_equal(first, "-l") || g_str_equal(first, "--library")) && arguments[1] ? 2 : 1;
    if (*length == 2)
        return arguments[1];
    if (g_str_has_prefix(first, "--library="))
        return first + strlen("--library=");
    return g_str_has_prefix(first, "-l") ? first + strlen("-l") : NULL;
}

static char *match_name(const char *pattern, const char *text)
{
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);

    return parts[0] ? g_strdup(parts[1]) : NULL;
}

/* If this asks for one of the archives, returns the argument for the shared library. */
static char *shared_library_for(const char *argument, const char *library)
{
    g_autofree char *file = g_path_get_basename(argument);
    g_autofree char *name = NULL;

    /* There may be thousands of objects. */
    if (!strstr(library ? library : file, "_static"))
        return NULL;
    if (library && *library != ':')
        name = match_name("^" STATIC_NAMES "$", library);
    else if (library || *argument != '-')
        name = match_name("^lib" STATIC_NAMES "\\.a$", library ? library + 1 : file);
    if (!name)
        return NULL;

    g_autofree char *dir = g_path_get_dirname(argument);
    g_autofree char *beside = g_strdup_printf("%s/lib%s.so", dir, name);
    return !library && g_file_test(beside, G_FILE_TEST_EXISTS) ? g_steal_pointer(&beside)
                                                               : g_strconcat("-l", name, NULL);
}

/* Compilers give -static, and no interpreter, for a program that will have no dynamic loader. */
static gboolean can_take_shared_libraries(const char *const *arguments)
{
    if (g_strv_contains(arguments, "-r") || g_strv_contains(arguments, "--relocatable"))
        return FALSE;
    return !g_strv_contains(arguments, "-static") || g_strv_contains(arguments, "-shared") ||
           g_strv_contains(arguments, "-dynamic-linker");
}

/* Returns NULL if the link has nothing to do with CUDA. */
static GStrv rewrite(char **arguments)
{
    g_autoptr(GStrvBuilder) rewritten = g_strv_builder_new();
    gboolean uses_cuda = FALSE;

    if (!can_take_shared_libraries((const char *const *)arguments))
        return NULL;

    for (guint length; *arguments; arguments += length) {
        const char *library = library_name(arguments, &length);
        g_autofree char *shared = shared_library_for(*arguments, library);

        if (shared)
            g_strv_builder_add_many(rewritten, "--push-state", "-Bdynamic", shared, "--pop-state",
                                    NULL);
        else
            g_strv_builder_add_many(rewritten, arguments[0], length > 1 ? arguments[1] : NULL,
                                    NULL);
        uses_cuda |= shared || g_strcmp0(library, "cuda") == 0 || g_strcmp0(library, "cudart") == 0;
    }

    /* Last, so that it supplies only what the toolkit and the system lack. */
    g_autofree char *guest_libraries = vgpu_installed_path(VGPU_GUEST_LIBDIR);
    g_strv_builder_add_many(rewritten, "-L", guest_libraries, NULL);
    return uses_cuda ? g_strv_builder_end(rewritten) : NULL;
}

/* Looks where the compiler would have looked next, past this wrapper and any copy of it. */
static char *find_linker(const char *name)
{
    const char *variables[] = {"COMPILER_PATH", "PATH"};

    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *list = g_getenv(variables[i]);
        g_auto(GStrv) dirs = g_strsplit(list ? list : "", ":", -1);

        for (GStrv dir = dirs; *dir; dir++) {
            g_autofree char *path = g_build_filename(**dir ? *dir : ".", name, NULL);
            g_autofree char *target = realpath(path, NULL);

            if (target && !g_str_has_suffix(target, VGPU_LINKER_DIR "/ld") &&
                g_file_test(target, G_FILE_TEST_IS_REGULAR) && access(target, X_OK) == 0)
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* Returns only on failure. */
static void run_linker(char **argv, GError **error)
{
    g_autofree char *name = g_path_get_basename(argv[0]);
    g_autofree char *linker = find_linker(name);
    if (!linker) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "%s is not on PATH; install it", name);
        return;
    }

    g_auto(GStrv) arguments = vgpu_response_files_expand(argv + 1, error);
    if (!arguments)
        return;

    /* The expanded arguments may be more than exec() takes. */
    g_auto(GStrv) rewritten = rewrite(arguments);
    g_autofree char *file = rewritten ? vgpu_response_file_new(rewritten, error) : NULL;
    if (rewritten && !file)
        return;

    argv[0] = linker;
    execv(linker, file ? (char *[]){linker, file, NULL} : argv);
    vgpu_set_errno_error(error, "cannot run %s", linker);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    g_set_prgname("vgpu ld");
    run_linker(argv, &error);
    vgpu_complain("%s", error->message);
    return EXIT_FAILURE;
}

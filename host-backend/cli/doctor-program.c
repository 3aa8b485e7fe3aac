/* SPDX-License-Identifier: MIT */
/* Whether a program can run on vgpu. None of its code is run or disassembled. */
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host-backend/cli/doctor.h"
#include "host-backend/cli/elf-facts.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/layout.h"

#define NOT_FOUND " => not found"
#define MAX_SCRIPT_LINE 256

/* NVIDIA's libraries that reach the driver, and so work only if vgpu has its own. */
static const char *const driver_bound[] = {
    "libcuda.",  "libcudart.", "libcudart-", "libcublas",   "libcudnn",    "libcufft",
    "libcufile", "libcupti",   "libcurand",  "libcusolver", "libcusparse", "libcutensor",
    "libnccl",   "libnpp",     "libnvblas",  "libnvcuvid",  "libnvidia-",  "libnvinfer",
    "libnvjpeg", "libnvshmem", NULL};

typedef struct Review {
    const char *program;
    char *guest_dir;
    GHashTable *libraries_seen;
    gboolean uses_gpu;
    gboolean may_load_gpu_library;
    gboolean cannot_run;
} Review;

#define REFUSE(review, ...)                                                                        \
    ((review)->cannot_run = TRUE, vgpu_doctor_report(VGPU_FINDING_PROBLEM, __VA_ARGS__))

static gboolean is_driver_bound(const char *file)
{
    for (const char *const *prefix = driver_bound; *prefix; prefix++) {
        if (g_str_has_prefix(file, *prefix))
            return TRUE;
    }
    return FALSE;
}

static gboolean same_major_version(const char *soname, const char *ours)
{
    const char *theirs = strstr(soname, ".so");
    const char *version = strstr(ours, ".so");

    return theirs && (g_str_equal(theirs, ".so") || (g_str_has_prefix(theirs, version) &&
                                                     !g_ascii_isdigit(theirs[strlen(version)])));
}

/* vgpu's library with the stem of `soname`: that of its major version, or the newest, or NULL. */
static char *find_ours(const Review *review, const char *soname)
{
    g_autofree char *stem = g_strndup(soname, strcspn(soname, ".-"));
    g_autofree char *pattern = g_strdup_printf("^\\Q%s\\E\\.so\\.[0-9]+$", stem);
    g_autoptr(GDir) dir = g_dir_open(review->guest_dir, 0, NULL);
    g_autofree char *newest = NULL;

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (!g_regex_match_simple(pattern, name, 0, 0))
            continue;
        if (same_major_version(soname, name))
            return g_strdup(name);
        if (!newest || strverscmp(name, newest) > 0) {
            g_free(newest);
            newest = g_strdup(name);
        }
    }
    return g_steal_pointer(&newest);
}

static void review_needed(Review *review, const char *user, const char *needed)
{
    g_autofree char *soname = g_path_get_basename(needed);

    review->uses_gpu |= is_driver_bound(soname) || g_str_has_prefix(soname, "libOpenCL.");
    if (!is_driver_bound(soname) || !g_hash_table_add(review->libraries_seen, g_strdup(soname)))
        return;

    g_autofree char *ours = find_ours(review, soname);
    if (!ours)
        REFUSE(review,
               "%s needs %s, which this vgpu does not provide; build it without that library", user,
               soname);
    else if (!same_major_version(soname, ours))
        REFUSE(review, "%s needs %s, and vgpu provides %s; rebuild it with that version of CUDA",
               user, soname, ours);
    else
        vgpu_doctor_report(VGPU_FINDING_OK, "vgpu provides %s", soname);
}

static void review_object(Review *review, const char *path, const VgpuElfFacts *facts)
{
    review->may_load_gpu_library |= facts->names_gpu_library;
    if (facts->has_static_runtime)
        REFUSE(review,
               "%s has the CUDA runtime linked in statically, where vgpu cannot replace it; "
               "rebuild it under 'vgpu run', or with 'nvcc -cudart=shared'",
               path);
    for (guint i = 0; i < facts->needed->len; i++)
        review_needed(review, path, facts->needed->pdata[i]);
}

/* Takes a line of the loader's list: "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or a miss. */
static void review_listed(Review *review, char *line)
{
    char *name = g_strstrip(line);

    if (g_str_has_suffix(name, NOT_FOUND)) {
        name[strlen(name) - strlen(NOT_FOUND)] = '\0';
        if (!is_driver_bound(name))
            REFUSE(review,
                   "%s is not installed; install it, or add its directory to LD_LIBRARY_PATH",
                   name);
        return;
    }

    char *address = g_strrstr(name, " (0x");
    char *arrow = strstr(name, " => ");
    if (!address || address < arrow)
        return;
    *address = '\0';

    const char *path = arrow ? arrow + strlen(" => ") : name;
    g_autofree char *file = g_path_get_basename(path);
    g_autoptr(VgpuElfFacts) facts = is_driver_bound(file) ? NULL : vgpu_elf_facts_read(path, NULL);
    if (facts)
        review_object(review, path, facts);
}

/* The system's loader knows where each library would come from. It lists them and runs nothing. */
static void review_libraries(Review *review, char *loader)
{
    g_autofree char *program = realpath(review->program, NULL);
    char *argv[] = {loader, program, NULL};
    g_auto(GStrv) envp = g_environ_setenv(vgpu_environ_enter_guest(g_get_environ(), NULL),
                                          "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
    g_autofree char *list = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status;

    if (!g_spawn_sync(NULL, argv, envp, 0, NULL, NULL, &list, &errors, &status, &error)) {
        REFUSE(review, "%s", error->message);
        return;
    }

    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    for (GStrv line = lines; *line; line++)
        review_listed(review, *line);

    /* Such as a symbol version that a library lacks. */
    g_autofree char *complaint = g_strndup(errors, strcspn(errors, "\n"));
    if (!review->cannot_run && (status != 0 || strstr(complaint, "not found")))
        REFUSE(review, "the loader refuses it: %s; rebuild it on this system", complaint);
}

static void review_elf(Review *review)
{
    const char *path = review->program;
    g_autoptr(GError) error = NULL;
    g_autoptr(VgpuElfFacts) own = vgpu_elf_facts_read("/proc/self/exe", &error);
    g_autoptr(VgpuElfFacts) facts = own ? vgpu_elf_facts_read(path, &error) : NULL;

    if (!facts) {
        REFUSE(review, "%s", error->message);
    } else if (facts->machine != own->machine || facts->is_64_bit != own->is_64_bit) {
        REFUSE(review, "%s is built for another kind of processor; rebuild it for this one", path);
    } else if (!facts->is_loadable) {
        REFUSE(review, "%s is neither a program nor a shared library; link it first", path);
    } else if (facts->interpreter && !g_file_test(facts->interpreter, G_FILE_TEST_EXISTS)) {
        REFUSE(review, "%s needs the loader %s; rebuild it on this system", path,
               facts->interpreter);
    } else {
        review_object(review, path, facts);
        if (facts->has_auditor)
            vgpu_doctor_report(VGPU_FINDING_NOTE,
                               "its libraries were not checked: that would run its audit module");
        else if (facts->needed->len > 0)
            review_libraries(review, own->interpreter);
    }
}

static void conclude(const Review *review)
{
    const char *path = review->program;

    if (review->cannot_run)
        return;
    if (review->uses_gpu)
        vgpu_doctor_report(VGPU_FINDING_OK, "%s can run under 'vgpu run'", path);
    else if (review->may_load_gpu_library)
        vgpu_doctor_report(VGPU_FINDING_OK,
                           "%s can run under 'vgpu run'; it loads CUDA or OpenCL as it runs", path);
    else
        vgpu_doctor_report(VGPU_FINDING_NOTE,
                           "%s links neither CUDA nor OpenCL; check any plug-in that it loads",
                           path);
}

static void review_file(Review *review)
{
    const char *path = review->program;
    char start[MAX_SCRIPT_LINE] = "";

    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        REFUSE(review, "%s is not a file; name a program or a shared library", path);
        return;
    }

    FILE *file = fopen(path, "re");
    if (!file) {
        REFUSE(review, "cannot read %s: %s", path, g_strerror(errno));
        return;
    }
    if (!fgets(start, sizeof(start), file))
        *start = '\0';
    (void)fclose(file);

    if (g_str_has_prefix(start, ELFMAG)) {
        review_elf(review);
        conclude(review);
    } else if (g_str_has_prefix(start, "#!")) {
        vgpu_doctor_report(VGPU_FINDING_NOTE,
                           "%s is a script for %s; check the programs or modules that it uses",
                           path, g_strstrip(start + strlen("#!")));
    } else {
        REFUSE(review, "%s is not an ELF file; name a Linux program or a shared library", path);
    }
}

void vgpu_doctor_check_program(const char *name)
{
    g_autofree char *on_path =
        g_file_test(name, G_FILE_TEST_IS_REGULAR) ? NULL : g_find_program_in_path(name);
    g_autofree char *guest_dir = vgpu_installed_path(VGPU_GUEST_LIBDIR);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Review review = {on_path ? on_path : name, guest_dir, .libraries_seen = seen};

    review_file(&review);
}

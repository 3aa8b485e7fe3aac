/* SPDX-License-Identifier: MIT */
/*
 * An LD_AUDIT module (rtld-audit(7)) that makes the libraries beside it win over a program's own
 * copies, which RPATH or a full path would otherwise put ahead of LD_LIBRARY_PATH.
 *
 * It hooks only the search. With no la_symbind or la_pltenter, calls go as they always do.
 * The loader holds its lock around la_objsearch(), and has used the result before the next call.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define HASH_DIGITS 8

static const char *own_path;
static int own_dir_length;
static char replacement[PATH_MAX];

EXPORT unsigned int la_version(unsigned int version)
{
    Dl_info info;

    if (!dladdr(replacement, &info) || !strchr(info.dli_fname, '/'))
        return 0;
    own_path = info.dli_fname;
    own_dir_length = (int)(strrchr(own_path, '/') - own_path);
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Python wheels rename the libraries they bundle: libcudart-1a2b3c4d.so.13, or with a dot. */
static int stem_length(const char *file, const char *extension)
{
    int length = (int)(extension - file);
    bool hashed = length > HASH_DIGITS && strchr("-.", extension[-HASH_DIGITS - 1]) &&
                  strspn(extension - HASH_DIGITS, "0123456789abcdef") == HASH_DIGITS;

    return hashed ? length - HASH_DIGITS - 1 : length;
}

/* Puts ours into `replacement`, and returns its file name: libcudart.so.13.0.96 is libcudart.so.13.
 */
static const char *find_replacement(const char *file)
{
    const char *extension = strstr(file, ".so");
    if (!extension || strncmp(file, "lib", strlen("lib")) != 0)
        return NULL;

    const char *end = extension + strlen(".so");
    if (*end)
        end = strchrnul(end + 1, '.');

    int length =
        snprintf(replacement, sizeof(replacement), "%.*s/%.*s%.*s", own_dir_length, own_path,
                 stem_length(file, extension), file, (int)(end - extension), extension);
    if (length >= (int)sizeof(replacement) || access(replacement, F_OK) != 0)
        return NULL;
    return replacement + own_dir_length + 1;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the loader's prototype */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
    const char *slash = strrchr(name, '/');
    const char *ours = find_replacement(slash ? slash + 1 : name);

    (void)cookie;
    /*
     * A renamed copy is replaced one step later, when the loader tries a path for it. Only then
     * does the loader keep the name that was asked for, under which it looks up symbol versions.
     */
    if (!ours || (flag == LA_SER_ORIG && !slash && strcmp(name, ours) != 0))
        return (char *)name;
    return replacement;
}

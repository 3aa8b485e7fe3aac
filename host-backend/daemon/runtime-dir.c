/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/runtime-dir.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host-backend/common/error.h"

#define PUBLIC_DIR 0755
#define PRIVATE_DIR 0700
/* A longer $TMPDIR would leave too little of a socket's path for names. */
#define MAX_TEMPORARY_DIR 48

gboolean vgpu_runtime_dir_lock(const char *dir, GError **error)
{
    /* Whatever the umask, sockets' owners must be able to reach them. */
    mode_t mask = umask(0);
    int created = g_mkdir_with_parents(dir, PUBLIC_DIR);
    umask(mask);

    int fd = created == 0 ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "cannot use %s: %s; choose another directory with --runtime-dir", dir,
                    g_strerror(errno));
        return FALSE;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "another vgpud is using %s; stop it, or choose another --runtime-dir", dir);
        close(fd);
        return FALSE;
    }
    return TRUE;
}

char *vgpu_runtime_dir_new_private(GError **error)
{
    g_autofree char *wanted = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    const char *parent = strlen(wanted) > MAX_TEMPORARY_DIR ? "/tmp" : wanted;
    g_autofree char *dir = g_build_filename(parent, "vgpu-XXXXXX", NULL);

    if (!g_mkdtemp(dir)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "cannot make a directory in %s: %s; set TMPDIR to a writable directory", parent,
                    g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&dir);
}

char *vgpu_make_private_dir(const char *parent, const char *name, GError **error)
{
    g_autofree char *dir = g_build_filename(parent, name, NULL);
    struct stat status;

    if ((mkdir(dir, PRIVATE_DIR) < 0 && errno != EEXIST) || lstat(dir, &status) < 0) {
        vgpu_set_errno_error(error, "cannot make %s", dir);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mode & (S_IRWXG | S_IRWXO)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "%s is not a directory that only this user can enter; remove it", dir);
        return NULL;
    }
    return g_steal_pointer(&dir);
}

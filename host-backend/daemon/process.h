/* SPDX-License-Identifier: MIT */
/* A process that the daemon started or adopted. A pidfd holds it, so its pid cannot mislead. */
#pragma once

#include <glib.h>

typedef struct VgpuProcess VgpuProcess;

/* `status` is a wait status, or -1 for an adopted process. The function may free the process. */
typedef void (*VgpuExitFunc)(int status, gpointer data);

/* What a new process has open, besides /dev/null on stdin. */
typedef struct VgpuProcessFiles {
    const char *input; /* a short text to have on stdin instead, or NULL */
    int output;        /* stdout and stderr; -1 for /dev/null and the daemon's stderr */
    int socket;        /* for VGPU_WORKER_FD, or -1 */
} VgpuProcessFiles;

/* Starts it in a session of its own, out of reach of signals that are meant for the daemon. */
VgpuProcess *vgpu_process_spawn(GStrv argv, GStrv envp, VgpuProcessFiles files, GError **error);

/* NULL unless the process with this pid is the one that had this identity. */
VgpuProcess *vgpu_process_adopt(GPid pid, const char *identity);

/* The boot and the start time, which with the pid name one process for ever. */
char *vgpu_process_identity(const VgpuProcess *process);
GPid vgpu_process_pid(const VgpuProcess *process);

void vgpu_process_watch(VgpuProcess *process, VgpuExitFunc func, gpointer data);

/* Kills it and its process group. Not after its exit has been reported. */
void vgpu_process_kill(VgpuProcess *process);

/* Leaves it running. */
void vgpu_process_free(VgpuProcess *process);

/* "exited with status 1", "was killed (Segmentation fault)" or "ended". */
char *vgpu_describe_exit(int status);

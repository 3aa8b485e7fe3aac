/* SPDX-License-Identifier: MIT */
/* The parts of `vgpu vm`. */
#pragma once

#include <glib.h>

typedef struct VgpuVmConfig {
    const char *socket;
    guint64 memory;
    guint64 window;
    int cpus;
    GStrv qemu_arguments; /* may be NULL */
} VgpuVmConfig;

typedef struct VgpuVm {
    GPid qemu;
    int channel; /* to the guest's init */
    int log;     /* a file of QEMU's messages and the guest's console */
} VgpuVm;

gboolean vgpu_vm_has_kvm(void);

/* However this process ends, the VM ends with it. */
gboolean vgpu_vm_start(VgpuVm *vm, const VgpuVmConfig *config, GError **error);
void vgpu_vm_stop(VgpuVm *vm);
void vgpu_vm_print_log(const VgpuVm *vm);

/*
 * Runs the command in the guest, on this process's stdin, stdout and stderr. Returns its exit
 * status, or -1 if the VM ended first (without `error`) or the output cannot be written.
 */
int vgpu_vm_run(const VgpuVm *vm, char **command, GError **error);

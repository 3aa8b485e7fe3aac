/* SPDX-License-Identifier: MIT */
/* The parts of `vgpu doctor`. */
#pragma once

#include <glib.h>

typedef enum VgpuFinding {
    VGPU_FINDING_OK,
    VGPU_FINDING_NOTE,    /* limits what can be done, or cannot be judged */
    VGPU_FINDING_PROBLEM, /* makes the command fail */
} VgpuFinding;

void vgpu_doctor_report(VgpuFinding finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

void vgpu_doctor_check_machine(const char *socket);
void vgpu_doctor_check_program(const char *name);

/* Acts as a program under `vgpu run`: lists the devices of "cuda" or "opencl", or "libraries". */
int vgpu_doctor_probe(const char *api);

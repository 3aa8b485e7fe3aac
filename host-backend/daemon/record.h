/* SPDX-License-Identifier: MIT */
/* Records of the processes that outlive the daemon, so that the next one can adopt them. */
#pragma once

#include "host-backend/daemon/process.h"

typedef struct VgpuRecord {
    const char *tenant; /* of a worker; NULL for the MPS control daemon */
    gboolean under_mps;
} VgpuRecord;

/* The function takes the process. */
typedef void (*VgpuAdoptFunc)(VgpuProcess *process, const VgpuRecord *record, gpointer data);

/* A failure is only logged: the process works, and the next daemon will not count it. */
void vgpu_record_write(const char *dir, const VgpuProcess *process, const VgpuRecord *record);
void vgpu_record_remove(const char *dir, const VgpuProcess *process);

/* Calls `func` for each recorded process that still runs, and removes the other records. */
void vgpu_records_adopt(const char *dir, VgpuAdoptFunc func, gpointer data);

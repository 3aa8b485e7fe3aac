/* SPDX-License-Identifier: MIT */
/* `vgpu smi`, which guests know as nvidia-smi. It is an ordinary client of the guest's NVML. */
#pragma once

#include <glib.h>
#include <nvml.h>

/* What a line is about: a GPU, or a process on it. */
typedef struct SmiSubject {
    nvmlDevice_t device;
    nvmlProcessInfo_t process;
} SmiSubject;

typedef struct SmiField SmiField;

struct SmiField {
    const char *names; /* with spaces between; headers show the first */
    const char *unit;
    /* NULL if NVML has no answer. */
    char *(*read)(const SmiSubject *subject, const SmiField *field);
    /* What a `read` that serves several fields needs to know. */
    nvmlReturn_t (*number)(nvmlDevice_t device, unsigned *value);
    nvmlReturn_t (*text)(nvmlDevice_t device, char *value, unsigned size);
    size_t which;
};

typedef struct SmiFormat {
    gboolean header;
    gboolean units;
} SmiFormat;

/* fields.c. Each table ends with a field that has no names. */
extern const SmiField smi_gpu_fields[];
extern const SmiField smi_process_fields[];
const SmiField *smi_find_field(const SmiField *table, const char *name);

/* report.c. `gpus` and `subjects` are arrays of SmiSubject. */
GArray *smi_processes_on(const GArray *gpus);
void smi_print_table(const GArray *gpus);
void smi_print_list(const GArray *gpus);
void smi_print_csv(const GArray *subjects, const GPtrArray *fields, SmiFormat format);

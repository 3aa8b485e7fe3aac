/* SPDX-License-Identifier: MIT */
/* The table for people, and the list and CSV for scripts, which are in nvidia-smi's forms. */
#include <stdio.h>
#include <string.h>

#include "host-backend/smi/smi.h"
#include "protocol/api/nvml-private.h"

typedef struct Column {
    const char *title;
    const char *field;
} Column;

static const Column gpu_columns[] = {
    {"GPU", "index"},         {"Name", "name"},
    {"Bus-Id", "pci.bus_id"}, {"Temp", "temperature.gpu"},
    {"Power", "power.draw"},  {"GPU-Util", "utilization.gpu"},
    {"Used", "memory.used"},  {"Total", "memory.total"},
};

static const Column process_columns[] = {
    {"GPU", "index"},
    {"PID", "pid"},
    {"Used", "used_memory"},
    {"Process name", "process_name"},
};

static const SmiSubject *subject_at(const GArray *subjects, guint index)
{
    return &g_array_index(subjects, SmiSubject, index);
}

static char *format_value(const SmiSubject *subject, const SmiField *field, gboolean with_unit)
{
    g_autofree char *value = field->read(subject, field);

    return value ? g_strjoin(" ", value, with_unit ? field->unit : NULL, NULL) : g_strdup("[N/A]");
}

static char *value_named(const SmiSubject *subject, const char *name)
{
    const SmiField *field = smi_find_field(smi_gpu_fields, name);

    return format_value(subject, field ? field : smi_find_field(smi_process_fields, name), TRUE);
}

GArray *smi_processes_on(const GArray *gpus)
{
    GArray *subjects = g_array_new(FALSE, FALSE, sizeof(SmiSubject));

    for (guint i = 0; i < gpus->len; i++) {
        SmiSubject subject = *subject_at(gpus, i);
        nvmlProcessInfo_t infos[VGPU_NVML_MAX_PROCESSES];
        unsigned count = G_N_ELEMENTS(infos);

        if (nvmlDeviceGetComputeRunningProcesses(subject.device, &count, infos))
            continue;
        for (unsigned each = 0; each < count; each++) {
            subject.process = infos[each];
            g_array_append_val(subjects, subject);
        }
    }
    return subjects;
}

static void print_columns(const GArray *subjects, const Column *columns, guint n_columns)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree int *widths = g_new0(int, n_columns);

    for (guint row = 0; row <= subjects->len; row++) {
        for (guint i = 0; i < n_columns; i++) {
            char *cell = row ? value_named(subject_at(subjects, row - 1), columns[i].field)
                             : g_strdup(columns[i].title);

            widths[i] = MAX(widths[i], (int)strlen(cell));
            g_ptr_array_add(cells, cell);
        }
    }
    for (guint i = 0; i < cells->len; i++) {
        if ((i + 1) % n_columns)
            printf("%-*s  ", widths[i % n_columns], (char *)cells->pdata[i]);
        else
            puts(cells->pdata[i]);
    }
}

void smi_print_table(const GArray *gpus)
{
    g_autofree char *driver = value_named(NULL, "driver_version");
    g_autofree char *cuda = value_named(NULL, "cuda_version");
    g_autoptr(GArray) processes = smi_processes_on(gpus);

    /* Installers look for these two labels. */
    printf("vgpu %s   Driver Version: %s   CUDA Version: %s\n\n", VGPU_VERSION, driver, cuda);
    print_columns(gpus, gpu_columns, G_N_ELEMENTS(gpu_columns));
    putchar('\n');
    if (processes->len)
        print_columns(processes, process_columns, G_N_ELEMENTS(process_columns));
    else
        puts("No running processes found");
}

void smi_print_list(const GArray *gpus)
{
    for (guint i = 0; i < gpus->len; i++) {
        g_autofree char *index = value_named(subject_at(gpus, i), "index");
        g_autofree char *name = value_named(subject_at(gpus, i), "name");
        g_autofree char *uuid = value_named(subject_at(gpus, i), "uuid");

        printf("GPU %s: %s (UUID: %s)\n", index, name, uuid);
    }
}

/* A process chooses its own name, and must not add columns with it. */
static void print_cell(const char *value, gboolean is_last)
{
    g_autoptr(GString) cell = g_string_new(value);

    if (strpbrk(value, ",\"")) {
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(cell, '"'), '"');
    }
    printf("%s%s", cell->str, is_last ? "\n" : ", ");
}

void smi_print_csv(const GArray *subjects, const GPtrArray *fields, SmiFormat format)
{
    for (guint i = 0; format.header && i < fields->len; i++) {
        const SmiField *field = fields->pdata[i];
        g_autoptr(GString) title = g_string_new_len(field->names, (int)strcspn(field->names, " "));

        if (field->unit)
            g_string_append_printf(title, " [%s]", field->unit);
        print_cell(title->str, i + 1 == fields->len);
    }
    for (guint row = 0; row < subjects->len; row++) {
        for (guint i = 0; i < fields->len; i++) {
            g_autofree char *value =
                format_value(subject_at(subjects, row), fields->pdata[i], format.units);

            print_cell(value, i + 1 == fields->len);
        }
    }
}

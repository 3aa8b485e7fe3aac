/* SPDX-License-Identifier: MIT */
/* The options, and the exit statuses, which are nvidia-smi's. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host-backend/common/error.h"
#include "host-backend/common/startup.h"
#include "host-backend/smi/smi.h"

#define EXIT_USAGE 2
#define EXIT_NOT_FOUND 6
#define EXIT_NO_DRIVER 9

#define FAIL(status, ...) (vgpu_complain(__VA_ARGS__), exit(status))

static struct {
    gboolean list;
    char *ids;
    char *gpu_query;
    char *process_query;
    char *format;
    int loop_seconds;
    gboolean list_fields;
} options;

static const GOptionEntry entries[] = {
    {"list-gpus", 'L', 0, G_OPTION_ARG_NONE, &options.list, "List the GPUs", NULL},
    {"id", 'i', 0, G_OPTION_ARG_STRING, &options.ids, "Only these: indexes, UUIDs or PCI bus IDs",
     "GPU,..."},
    {"query-gpu", 0, 0, G_OPTION_ARG_STRING, &options.gpu_query, "Print a line for each GPU",
     "FIELD,..."},
    {"query-compute-apps", 0, 0, G_OPTION_ARG_STRING, &options.process_query,
     "Print a line for each process", "FIELD,..."},
    {"format", 0, 0, G_OPTION_ARG_STRING, &options.format, "The form of those lines",
     "csv[,noheader][,nounits]"},
    {"loop", 'l', 0, G_OPTION_ARG_INT, &options.loop_seconds, "Repeat until interrupted",
     "SECONDS"},
    {"help-query-gpu", 0, 0, G_OPTION_ARG_NONE, &options.list_fields,
     "List the fields of both queries", NULL},
    G_OPTION_ENTRY_NULL,
};

static void parse_options(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;

    g_option_context_set_summary(context,
                                 "Show the GPUs, with this tenant's own memory and processes.\n"
                                 "This is vgpu's nvidia-smi. It changes no setting.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        FAIL(EXIT_USAGE, "%s; see 'vgpu smi --help'", error->message);
    if (argc > 1)
        FAIL(EXIT_USAGE, "'%s' is not an option; see 'vgpu smi --help'", argv[1]);
    if (options.list + !!options.gpu_query + !!options.process_query > 1)
        FAIL(EXIT_USAGE, "choose one of -L, --query-gpu and --query-compute-apps");
    if (options.loop_seconds < 0)
        FAIL(EXIT_USAGE, "--loop takes a positive number of seconds");
}

static GStrv split_list(const char *list, const char *what)
{
    GStrv words = g_strsplit(list, ",", -1);

    if (!*words)
        FAIL(EXIT_USAGE, "name at least one %s", what);
    for (GStrv word = words; *word; word++)
        g_strstrip(*word);
    return words;
}

static SmiFormat parse_format(const char *list)
{
    g_auto(GStrv) words = split_list(list, "format");
    SmiFormat format = {.header = TRUE, .units = TRUE};

    for (GStrv word = words; *word; word++) {
        if (g_str_equal(*word, "noheader"))
            format.header = FALSE;
        else if (g_str_equal(*word, "nounits"))
            format.units = FALSE;
        else if (!g_str_equal(*word, "csv"))
            FAIL(EXIT_USAGE, "'%s' is not a format; use csv[,noheader][,nounits]", *word);
    }
    return format;
}

static GPtrArray *parse_fields(const SmiField *table, const char *list)
{
    if (!list)
        return NULL;

    g_auto(GStrv) names = split_list(list, "field");
    GPtrArray *fields = g_ptr_array_new();
    for (GStrv name = names; *name; name++) {
        const SmiField *field = smi_find_field(table, *name);

        if (!field)
            FAIL(EXIT_USAGE, "'%s' is not a field; see 'vgpu smi --help-query-gpu'", *name);
        g_ptr_array_add(fields, (gpointer)field);
    }
    return fields;
}

static void list_fields(const char *option, const SmiField *table)
{
    printf("Fields of %s, each with its other names:\n", option);
    for (const SmiField *field = table; field->names; field++)
        printf("  %s\n", field->names);
}

static nvmlReturn_t find_gpu(const char *id, nvmlDevice_t *device)
{
    guint64 index;

    if (g_ascii_string_to_unsigned(id, 10, 0, UINT_MAX, &index, NULL))
        return nvmlDeviceGetHandleByIndex((unsigned)index, device);
    return strchr(id, ':') ? nvmlDeviceGetHandleByPciBusId(id, device)
                           : nvmlDeviceGetHandleByUUID(id, device);
}

static GArray *choose_gpus(void)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(SmiSubject));
    g_auto(GStrv) ids = options.ids ? split_list(options.ids, "GPU") : NULL;
    SmiSubject gpu = {0};

    for (GStrv id = ids; id && *id; id++) {
        if (find_gpu(*id, &gpu.device))
            FAIL(EXIT_NOT_FOUND, "there is no GPU '%s'; 'vgpu smi -L' lists them", *id);
        g_array_append_val(gpus, gpu);
    }
    while (!ids && nvmlDeviceGetHandleByIndex(gpus->len, &gpu.device) == NVML_SUCCESS)
        g_array_append_val(gpus, gpu);
    if (!gpus->len)
        FAIL(EXIT_NOT_FOUND, "the host shares no GPU; check vgpud's CUDA_VISIBLE_DEVICES");
    return gpus;
}

static void print_report(const GPtrArray *gpu_fields, const GPtrArray *process_fields,
                         SmiFormat format)
{
    nvmlReturn_t status = nvmlInit();
    if (status)
        FAIL(EXIT_NO_DRIVER, "cannot reach the GPU: %s", nvmlErrorString(status));

    g_autoptr(GArray) gpus = choose_gpus();
    g_autoptr(GArray) processes = process_fields ? smi_processes_on(gpus) : NULL;
    if (options.list)
        smi_print_list(gpus);
    else if (gpu_fields)
        smi_print_csv(gpus, gpu_fields, format);
    else if (process_fields)
        smi_print_csv(processes, process_fields, format);
    else
        smi_print_table(gpus);
    nvmlShutdown();
}

int main(int argc, char **argv)
{
    vgpu_start_program("vgpu smi");
    parse_options(argc, argv);
    if (options.list_fields) {
        list_fields("--query-gpu", smi_gpu_fields);
        list_fields("--query-compute-apps", smi_process_fields);
        return EXIT_SUCCESS;
    }

    g_autoptr(GPtrArray) gpu_fields = parse_fields(smi_gpu_fields, options.gpu_query);
    g_autoptr(GPtrArray) process_fields = parse_fields(smi_process_fields, options.process_query);
    SmiFormat format = parse_format(options.format ? options.format : "csv");
    for (;; format.header = FALSE) {
        print_report(gpu_fields, process_fields, format);
        if (fflush(stdout) != 0)
            FAIL(EXIT_FAILURE, "cannot write the report: %s", g_strerror(errno));
        if (!options.loop_seconds)
            return EXIT_SUCCESS;
        g_usleep((gulong)options.loop_seconds * G_USEC_PER_SEC);
    }
}

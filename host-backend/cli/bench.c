/* SPDX-License-Identifier: MIT */
/* `vgpu bench`: what is measured, and in which order. */
#include "host-backend/cli/bench.h"

#include <stdlib.h>
#include <unistd.h>

#include "host-backend/cli/command.h"
#include "host-backend/cli/private-daemon.h"
#include "host-backend/cli/route.h"

#define MAX_ROUNDS 1000

static const BenchUnit microseconds = {"us", 1e-6};
static const BenchUnit milliseconds = {"ms", 1e-3};
static const BenchUnit gigabytes_a_second = {"GB/s", 1e9};
static const BenchUnit kernels_a_second = {"kernels/s", 1};
static const BenchUnit percent_of_core = {"%", 0.01};
static const BenchUnit mebibytes = {"MiB", 1 << 20};
static const BenchUnit doorbells = {"rings", 1};

/* Neighbours share their programs, until a measure needs the device to itself. */
static const BenchMeasure measures[] = {
    {"launch-caller", "launch, the caller's time", VGPU_API_CUDA, &microseconds,
     BENCH_RATIO_AT_MOST, 0.1, bench_request, "launch-caller", 6000, 9},
    {"launch-sync", "launch and synchronize", VGPU_API_CUDA, &microseconds, BENCH_RATIO_AT_MOST,
     1.10, bench_request, "launch-sync", 3000, 11},
    {"launch-sustained", "launches, sustained", VGPU_API_CUDA, &microseconds, BENCH_RATIO_AT_MOST,
     1.05, bench_request, "launch-sustained", 30000, 7},
    {"pinned-upload", "pinned copy to the device", VGPU_API_CUDA, &gigabytes_a_second,
     BENCH_RATIO_AT_LEAST, 0.97, bench_request, "pinned-upload", 8, 5},
    {"pinned-download", "pinned copy from the device", VGPU_API_CUDA, &gigabytes_a_second,
     BENCH_RATIO_AT_LEAST, 0.97, bench_request, "pinned-download", 8, 5},
    {"pageable-upload", "pageable copy to the device", VGPU_API_CUDA, &gigabytes_a_second,
     BENCH_RATIO_AT_LEAST, 1.0, bench_request, "pageable-upload", 2, 5},
    {"pageable-download", "pageable copy from the device", VGPU_API_CUDA, &gigabytes_a_second,
     BENCH_RATIO_AT_LEAST, 1.0, bench_request, "pageable-download", 2, 5},
    {"idle-cpu", "idle connection, part of a core", BENCH_BEST_API, &percent_of_core,
     BENCH_VALUE_UNDER, 0.1, bench_idle_cpu, NULL, 0, 1},
    {"daemon-memory", "vgpud, resident", BENCH_BEST_API, &mebibytes, BENCH_VALUE_UNDER, 20,
     bench_daemon_memory, NULL, 0, 1},
    {"worker-memory", "worker, resident", BENCH_BEST_API, &mebibytes, BENCH_EXCESS_UNDER, 32,
     bench_worker_memory, NULL, 0, 1},
    {"start", "start to first result", VGPU_API_CUDA, &milliseconds, BENCH_RATIO_AT_MOST, 1.0,
     bench_start, NULL, 0, 3},
    {"tenants", "four tenants, small kernels", VGPU_API_CUDA, &kernels_a_second,
     BENCH_RATIO_AT_LEAST, 3.8, bench_tenants, NULL, 0, 3},
    {"opencl-finish", "OpenCL enqueue and finish", VGPU_API_OPENCL, &microseconds,
     BENCH_RATIO_AT_MOST, 1.15, bench_request, "launch-sync", 2000, 11},
    {"doorbells", "doorbells, 100,000 launches in VM", VGPU_API_CUDA, &doorbells, BENCH_VALUE_UNDER,
     100, bench_doorbells, "doorbells", 100000, 3},
    {"small_ops", "PyTorch, 1,000 tiny kernels", BENCH_TORCH, &milliseconds, BENCH_RATIO_AT_MOST,
     0.85, bench_torch_job, "small_ops", 10, 7},
    {"gpt2_decode", "PyTorch, GPT-2 decoding", BENCH_TORCH, &milliseconds, BENCH_RATIO_AT_MOST,
     0.90, bench_torch_job, "gpt2_decode", 3, 5},
    {"gpt2_train", "PyTorch, GPT-2 training", BENCH_TORCH, &milliseconds, BENCH_RATIO_AT_MOST, 1.02,
     bench_torch_job, "gpt2_train", 3, 5},
    {"resnet50_train", "PyTorch, ResNet-50 training", BENCH_TORCH, &milliseconds,
     BENCH_RATIO_AT_MOST, 1.02, bench_torch_job, "resnet50_train", 3, 5},
    {"compiled_mlp", "PyTorch, compiled MLP", BENCH_TORCH, &milliseconds, BENCH_RATIO_AT_MOST, 1.05,
     bench_torch_job, "compiled_mlp", 200, 7},
    {"torch-start", "PyTorch, start to first step", BENCH_TORCH, &milliseconds, BENCH_RATIO_AT_MOST,
     1.10, bench_torch_start, "resnet50_train", 1, 2},
};

static char *build_summary(void)
{
    GString *text = g_string_new(
        "Measure vgpu and the native libraries side by side, and compare with the targets.\n"
        "The exit status is 1 if a measure could not be taken; a missed target leaves it 0.\n\n"
        "Measures:");

    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++)
        g_string_append_printf(text, "\n  %-19s %s", measures[i].name, measures[i].title);
    return g_string_free(text, FALSE);
}

/* Each of `lists` is one name, or several with commas between. Returns whether there were any. */
static gboolean choose(char **lists, gboolean *chosen)
{
    if (!lists || !*lists)
        return FALSE;

    g_autofree char *joined = g_strjoinv(",", lists);
    g_auto(GStrv) names = g_strsplit(joined, ",", -1);
    GStrv name = names;
    do {
        gsize i = 0;

        while (i < G_N_ELEMENTS(measures) && g_strcmp0(*name, measures[i].name) != 0)
            i++;
        if (i == G_N_ELEMENTS(measures))
            vgpu_usage_error(g_strdup_printf("there is no measure '%s'", *name ? *name : ""));
        chosen[i] = TRUE;
    } while (*++name);
    return TRUE;
}

static VgpuApi best_api(Bench *bench)
{
    if (!bench_pair_start(bench, VGPU_API_CUDA, NULL) && !bench->pairs[VGPU_API_CUDA].absent)
        bench_stop_pairs(bench);
    return bench->pairs[VGPU_API_CUDA].absent ? VGPU_API_OPENCL : VGPU_API_CUDA;
}

static BenchResult *take(Bench *bench, const BenchMeasure *measure)
{
    BenchResult *result = bench_result_new(measure);
    g_autoptr(GError) error = NULL;

    if (measure->api == BENCH_BEST_API)
        result->api = best_api(bench);
    if (bench_pair_start(bench, result->api, &error) && measure->method(bench, result, &error)) {
        if (result->verdict != BENCH_SKIPPED)
            bench_result_judge(result);
    } else if (bench->pairs[result->api].absent) {
        bench_result_abandon(result, BENCH_SKIPPED, error->message);
    } else {
        bench_result_abandon(result, BENCH_FAILED, error->message);
        /* The next measure gets fresh programs. */
        bench_stop_pairs(bench);
    }
    return result;
}

static GPtrArray *take_all(Bench *bench, const gboolean *chosen)
{
    GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)bench_result_free);
    guint total = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++)
        total += chosen[i];
    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++) {
        if (!chosen[i])
            continue;

        gint64 start = g_get_monotonic_time();
        g_printerr("[%u/%u] %s... ", results->len + 1, total, measures[i].title);

        BenchResult *result = take(bench, &measures[i]);
        g_ptr_array_add(results, result);
        g_printerr("%s (%.1f s)\n", bench_verdict_name(result->verdict),
                   (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    }
    bench_stop_pairs(bench);
    return results;
}

static gboolean use_socket(Bench *bench, const char *socket, GError **error)
{
    int fd = vgpu_route_connect(socket);

    if (fd < 0)
        return vgpu_set_errno_error(error, "no vgpud listens on %s", socket);
    close(fd);
    for (int i = 0; i < BENCH_TENANTS; i++)
        bench->sockets[i] = g_strdup(socket);
    return TRUE;
}

static void start_daemon(Bench *bench, gboolean for_torch, VgpuPrivateDaemon **daemon,
                         GError **error)
{
    static const char *const tenants[BENCH_TENANTS + 1] = {"one", "two", "three", "four", NULL};

    *daemon = vgpu_private_daemon_start(tenants, "concurrent",
                                        for_torch ? (char *[]){BENCH_PYTHON, NULL} : NULL, error);
    for (int i = 0; *daemon && i < BENCH_TENANTS; i++)
        bench->sockets[i] = vgpu_private_daemon_socket(*daemon, tenants[i]);
}

/* A run that measured nothing is no success either. */
static int exit_status(const GPtrArray *results)
{
    gboolean measured = FALSE;

    for (guint i = 0; i < results->len; i++) {
        const BenchResult *result = results->pdata[i];

        if (result->verdict == BENCH_FAILED)
            return EXIT_FAILURE;
        measured |= bench_result_has_figures(result);
    }
    return measured ? EXIT_SUCCESS : EXIT_FAILURE;
}

int vgpu_command_bench(int argc, char **argv)
{
    g_autoptr(VgpuPrivateDaemon) daemon = NULL;
    g_auto(Bench) bench = {.rounds = BENCH_OWN_ROUNDS};
    g_auto(GStrv) only = NULL;
    g_autofree char *socket = NULL;
    gboolean json = FALSE;
    gboolean torch = FALSE;
    gboolean vm = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with every sample", NULL},
        {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &only, "Take only these measures", "NAME,..."},
        {"rounds", 0, 0, G_OPTION_ARG_INT, &bench.rounds, "Time this many rounds of each", "N"},
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket,
         "Use this tenant's socket, not a private daemon", "PATH"},
        {"torch", 0, 0, G_OPTION_ARG_NONE, &torch,
         "Take the PyTorch measures, with the " BENCH_PYTHON " on PATH", NULL},
        {"vm", 0, 0, G_OPTION_ARG_NONE, &vm, "Also boot a VM and count its doorbells", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *summary = build_summary();
    char **names = vgpu_parse_options(argc, argv, "[NAME...]", summary, entries);

    if (bench.rounds != BENCH_OWN_ROUNDS && (bench.rounds < 1 || bench.rounds > MAX_ROUNDS))
        vgpu_usage_error("--rounds takes a number from 1 to " G_STRINGIFY(MAX_ROUNDS));

    gboolean chosen[G_N_ELEMENTS(measures)] = {0};
    gboolean some = choose(only, chosen);
    some |= choose(names, chosen);
    gboolean for_torch = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(measures); i++) {
        if (measures[i].api == BENCH_TORCH) {
            chosen[i] |= torch;
            for_torch |= chosen[i];
        } else {
            chosen[i] |= measures[i].method == bench_doorbells ? vm : !some && !torch;
        }
    }

    g_autoptr(GError) error = NULL;
    if (socket)
        use_socket(&bench, socket, &error);
    else
        start_daemon(&bench, for_torch, &daemon, &error);
    if (error) {
        vgpu_complain("%s", error->message);
        return EXIT_FAILURE;
    }

    g_autoptr(GPtrArray) results = take_all(&bench, chosen);
    (json ? bench_print_json : bench_print_table)(&bench, results);
    return exit_status(results);
}

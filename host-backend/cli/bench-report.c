/* SPDX-License-Identifier: MIT */
/* The benchmark's results, as a table and as JSON. */
#include <json-glib/json-glib.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "host-backend/cli/bench.h"

/* Rises when a member of the JSON goes or changes its meaning. */
#define REPORT_FORMAT 1
#define ROW "%-34s %-22s %-22s %-11s %-14s %s\n"

typedef void (*FactFunc)(const char *key, const char *label, const char *text, gpointer data);

static char *cpu_model(void)
{
    g_autofree char *info = NULL;
    const char *line =
        g_file_get_contents("/proc/cpuinfo", &info, NULL, NULL) ? strstr(info, "model name") : NULL;
    const char *model = line ? strstr(line, ": ") : NULL;

    return model ? g_strndup(model + 2, strcspn(model + 2, "\n")) : g_strdup("unknown");
}

static void for_each_fact(const Bench *bench, FactFunc visit, gpointer data)
{
    const BenchPair *cuda = &bench->pairs[VGPU_API_CUDA];
    const BenchPair *opencl = &bench->pairs[VGPU_API_OPENCL];
    const BenchPair *torch = &bench->pairs[BENCH_TORCH];
    g_autofree char *model = cpu_model();
    g_autofree char *cpu = g_strdup_printf("%s, %u cores", model, g_get_num_processors());
    g_autofree char *driver = NULL;
    struct utsname system;

    uname(&system);
    visit("vgpu", "vgpu", VGPU_VERSION, data);
    visit("transport", "Transport", "unix", data);
    visit("cpu", "CPU", cpu, data);
    visit("linux", "Linux", system.release, data);
    if (g_file_get_contents("/sys/module/nvidia/version", &driver, NULL, NULL))
        visit("nvidia_driver", "NVIDIA driver", g_strstrip(driver), data);
    if (cuda->device) {
        visit("cuda_device", "CUDA device", cuda->device, data);
        visit("cuda_software", "Native CUDA", cuda->software, data);
        visit("cuda_mode", "CUDA tenants", cuda->mps ? "concurrent" : "isolated", data);
    }
    if (torch->device) {
        visit("torch_device", "PyTorch device", torch->device, data);
        visit("torch_software", "PyTorch", torch->software, data);
        visit("torch_mode", "PyTorch tenant", torch->mps ? "concurrent" : "isolated", data);
    }
    if (opencl->device) {
        visit("opencl_device", "OpenCL device", opencl->device, data);
        visit("opencl_software", "Native OpenCL", opencl->software, data);
    }
}

static void print_fact(G_GNUC_UNUSED const char *key, const char *label, const char *text,
                       G_GNUC_UNUSED gpointer data)
{
    g_print("%-14s %s\n", label, text);
}

/* At least three digits, and no exponent. */
static int decimals(double value)
{
    return ABS(value) >= 100 ? 0 : ABS(value) >= 10 ? 1 : ABS(value) >= 1 ? 2 : 3;
}

static char *format_side(const BenchResult *result, BenchPlace side)
{
    if (!result->samples[side]->len)
        return g_strdup("-");

    BenchSummary summary = bench_result_summary(result, side);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.*f %s", decimals(summary.median), summary.median,
                    result->measure->unit->name);
    if (result->samples[side]->len > 1)
        g_string_append_printf(text, " (%.0f%%)", 100 * summary.spread);
    return g_string_free(text, FALSE);
}

static char *format_score(const BenchResult *result)
{
    const BenchMeasure *measure = result->measure;

    if (!bench_result_has_figures(result) || measure->rule == BENCH_VALUE_UNDER)
        return g_strdup("-");
    if (measure->rule == BENCH_EXCESS_UNDER)
        return g_strdup_printf("%+.1f %s", bench_result_score(result), measure->unit->name);
    return g_strdup_printf("%.3fx", bench_result_score(result));
}

static char *format_target(const BenchMeasure *measure)
{
    switch (measure->rule) {
    case BENCH_RATIO_AT_MOST:
        return g_strdup_printf("<= %.2fx", measure->bound);
    case BENCH_RATIO_AT_LEAST:
        return g_strdup_printf(">= %.2fx", measure->bound);
    case BENCH_VALUE_UNDER:
        return g_strdup_printf("< %g %s", measure->bound, measure->unit->name);
    case BENCH_EXCESS_UNDER:
        return g_strdup_printf("< +%g %s", measure->bound, measure->unit->name);
    }
    g_assert_not_reached();
}

/* Measures with the same note share a line. */
static void print_notes(const GPtrArray *results)
{
    g_autoptr(GHashTable) printed = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < results->len; i++) {
        const BenchResult *first = results->pdata[i];

        if (!first->note || !g_hash_table_add(printed, first->note))
            continue;
        g_print("%s", first->measure->name);
        for (guint j = i + 1; j < results->len; j++) {
            const BenchResult *other = results->pdata[j];

            if (g_strcmp0(other->note, first->note) == 0)
                g_print(", %s", other->measure->name);
        }
        g_print(": %s\n", first->note);
    }
}

void bench_print_table(const Bench *bench, const GPtrArray *results)
{
    for_each_fact(bench, print_fact, NULL);
    g_print("\n" ROW, "Measure", "Native", "vgpu", "Ratio", "Target", "Result");
    for (guint i = 0; i < results->len; i++) {
        const BenchResult *result = results->pdata[i];
        g_autofree char *native = format_side(result, BENCH_NATIVE);
        g_autofree char *vgpu = format_side(result, BENCH_VGPU);
        g_autofree char *score = format_score(result);
        g_autofree char *target = format_target(result->measure);

        g_print(ROW, result->measure->title, native, vgpu, score, target,
                bench_verdict_name(result->verdict));
    }

    g_print("\nFigures are medians. In brackets: the range of the rounds, as a part of that.\n");
    print_notes(results);
}

static void add_fact(const char *key, G_GNUC_UNUSED const char *label, const char *text,
                     gpointer object)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    json_object_set_string_member(object, key, valid);
}

static JsonObject *side_to_json(const BenchResult *result, BenchPlace side)
{
    const GArray *samples = result->samples[side];
    BenchSummary summary = bench_result_summary(result, side);
    JsonObject *object = json_object_new();
    JsonArray *array = json_array_new();

    for (guint i = 0; i < samples->len; i++)
        json_array_add_double_element(array, g_array_index(samples, double, i));
    json_object_set_double_member(object, "median", summary.median);
    json_object_set_double_member(object, "spread", summary.spread);
    json_object_set_array_member(object, "samples", array);
    return object;
}

static JsonObject *result_to_json(const BenchResult *result)
{
    static const char *const side_names[] = {[BENCH_NATIVE] = "native", [BENCH_VGPU] = "vgpu"};
    static const char *const rule_names[] = {
        [BENCH_RATIO_AT_MOST] = "ratio_at_most",
        [BENCH_RATIO_AT_LEAST] = "ratio_at_least",
        [BENCH_VALUE_UNDER] = "value_under",
        [BENCH_EXCESS_UNDER] = "excess_under",
    };
    const BenchMeasure *measure = result->measure;
    JsonObject *object = json_object_new();

    json_object_set_string_member(object, "name", measure->name);
    json_object_set_string_member(object, "title", measure->title);
    json_object_set_string_member(object, "api", bench_api_name(result->api));
    json_object_set_string_member(object, "unit", measure->unit->name);
    for (BenchPlace side = 0; side < BENCH_SIDES; side++) {
        if (result->samples[side]->len)
            json_object_set_object_member(object, side_names[side], side_to_json(result, side));
    }
    if (bench_result_has_figures(result))
        json_object_set_double_member(object, "score", bench_result_score(result));
    json_object_set_string_member(object, "rule", rule_names[measure->rule]);
    json_object_set_double_member(object, "bound", measure->bound);
    json_object_set_string_member(object, "result", bench_verdict_name(result->verdict));
    if (result->note)
        add_fact("note", NULL, result->note, object);
    return object;
}

void bench_print_json(const Bench *bench, const GPtrArray *results)
{
    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
    JsonObject *report = json_object_new();
    JsonObject *system = json_object_new();
    JsonArray *measures = json_array_new();

    for_each_fact(bench, add_fact, system);
    for (guint i = 0; i < results->len; i++)
        json_array_add_object_element(measures, result_to_json(results->pdata[i]));
    json_object_set_int_member(report, "format", REPORT_FORMAT);
    json_object_set_object_member(report, "system", system);
    json_object_set_array_member(report, "measures", measures);
    json_node_take_object(root, report);

    /* JSON is UTF-8 whatever the locale, so not g_print(). */
    g_autofree char *text = json_to_string(root, TRUE);
    puts(text);
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/bench-result.h"

BenchResult *bench_result_new(const BenchMeasure *measure)
{
    BenchResult *result = g_new0(BenchResult, 1);

    result->measure = measure;
    result->api = measure->api;
    for (int side = 0; side < BENCH_SIDES; side++)
        result->samples[side] = g_array_new(FALSE, FALSE, sizeof(double));
    return result;
}

void bench_result_free(BenchResult *result)
{
    for (int side = 0; side < BENCH_SIDES; side++)
        g_array_unref(result->samples[side]);
    g_free(result->note);
    g_free(result);
}

void bench_result_add(BenchResult *result, BenchPlace side, double sample)
{
    double scaled = sample / result->measure->unit->size;

    g_array_append_val(result->samples[side], scaled);
}

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;

    return (x > y) - (x < y);
}

BenchSummary bench_result_summary(const BenchResult *result, BenchPlace side)
{
    g_autoptr(GArray) sorted = g_array_copy(result->samples[side]);

    g_array_sort(sorted, compare_doubles);

    const double *values = &g_array_index(sorted, double, 0);
    guint last = sorted->len - 1;
    double median = (values[last / 2] + values[(last + 1) / 2]) / 2;
    return (BenchSummary){median, median > 0 ? (values[last] - values[0]) / median : 0};
}

double bench_result_score(const BenchResult *result)
{
    double vgpu = bench_result_summary(result, BENCH_VGPU).median;

    if (result->measure->rule == BENCH_VALUE_UNDER)
        return vgpu;

    double native = bench_result_summary(result, BENCH_NATIVE).median;
    return result->measure->rule == BENCH_EXCESS_UNDER ? vgpu - native : vgpu / native;
}

void bench_result_judge(BenchResult *result)
{
    const BenchMeasure *measure = result->measure;
    double score = bench_result_score(result);
    gboolean met = score < measure->bound;

    if (measure->rule == BENCH_RATIO_AT_MOST)
        met = score <= measure->bound;
    else if (measure->rule == BENCH_RATIO_AT_LEAST)
        met = score >= measure->bound;
    result->verdict = met ? BENCH_MET : BENCH_MISSED;
}

void bench_result_abandon(BenchResult *result, BenchVerdict verdict, const char *reason)
{
    for (int side = 0; side < BENCH_SIDES; side++)
        g_array_set_size(result->samples[side], 0);
    g_free(result->note);
    result->note = g_strdup(reason);
    result->verdict = verdict;
}

gboolean bench_result_has_figures(const BenchResult *result)
{
    return result->verdict == BENCH_MET || result->verdict == BENCH_MISSED;
}

const char *bench_verdict_name(BenchVerdict verdict)
{
    static const char *const names[] = {
        [BENCH_MET] = "met",
        [BENCH_MISSED] = "missed",
        [BENCH_SKIPPED] = "skipped",
        [BENCH_FAILED] = "failed",
    };

    return names[verdict];
}

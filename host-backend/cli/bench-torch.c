/* SPDX-License-Identifier: MIT */
/* PyTorch's jobs. Both sides take the same steps from the same seed, so their results compare. */
#include "host-backend/cli/bench.h"

/* Builds the model and takes its first step on both sides at once: this is slow, and not timed. */
static gboolean prepare(BenchProgram *const *programs, BenchResult *result, GError **error)
{
    g_autoptr(GError) cause = NULL;

    for (int side = 0; side < BENCH_SIDES; side++) {
        if (!bench_program_send(programs[side], result->measure->request, 1, error))
            return FALSE;
    }
    g_free(bench_program_receive(programs[BENCH_NATIVE], &cause));
    if (g_error_matches(cause, VGPU_ERROR, VGPU_ERROR_NO_DEVICE)) {
        bench_result_abandon(result, BENCH_SKIPPED, cause->message);
        g_free(bench_program_receive(programs[BENCH_VGPU], NULL));
        return TRUE;
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }

    g_autofree char *answer = bench_program_receive(programs[BENCH_VGPU], error);
    return answer != NULL;
}

static GStrv ask_results(BenchProgram *program, GError **error)
{
    g_autofree char *line = bench_program_ask_text(program, "results", error);

    return line ? g_strsplit(line, " ", -1) : NULL;
}

static gboolean compare_results(BenchProgram *const *programs, BenchResult *result, GError **error)
{
    g_auto(GStrv) native = ask_results(programs[BENCH_NATIVE], error);
    g_auto(GStrv) vgpu = native ? ask_results(programs[BENCH_VGPU], error) : NULL;
    double tolerance;
    double worst = 0;
    guint step = 0;

    if (!vgpu || !bench_program_ask(programs[BENCH_NATIVE], "tolerance", 1, &tolerance, error))
        return FALSE;
    for (; native[step]; step++) {
        const char *text = vgpu[step] ? vgpu[step] : "nan";
        double expected = g_ascii_strtod(native[step], NULL);
        double actual = g_ascii_strtod(text, NULL);
        double difference = actual == expected ? 0 : ABS((actual - expected) / expected);

        if (!(difference <= tolerance)) {
            g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                        "step %u gave %s natively, but %s on vgpu", step + 1, native[step], text);
            return FALSE;
        }
        worst = MAX(worst, difference);
    }
    result->note = worst > 0 ? g_strdup_printf("%u steps gave native's results to within %.2g%%",
                                               step, 100 * worst)
                             : g_strdup_printf("%u steps gave native's results exactly", step);
    return TRUE;
}

gboolean bench_torch_job(Bench *bench, BenchResult *result, GError **error)
{
    BenchProgram *const *programs = bench->pairs[BENCH_TORCH].programs;

    if (!prepare(programs, result, error))
        return FALSE;
    return result->verdict == BENCH_SKIPPED ||
           (bench_request(bench, result, error) && compare_results(programs, result, error));
}

gboolean bench_torch_start(Bench *bench, BenchResult *result, GError **error)
{
    /* This fills the caches that the first side to start would otherwise pay for. */
    if (!prepare(bench->pairs[BENCH_TORCH].programs, result, error))
        return FALSE;
    return result->verdict == BENCH_SKIPPED || bench_start(bench, result, error);
}

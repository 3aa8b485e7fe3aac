/* SPDX-License-Identifier: MIT */
/* The arithmetic behind the benchmark's verdicts and the demo's overlap. */
#include "host-backend/cli/bench-result.h"
#include "host-backend/cli/demo-overlap.h"

#define RANDOM_SEED 1
#define RANDOM_TRIALS 200
#define RANDOM_TICKS 100

static const BenchUnit halves = {"halves", 0.5};

static void test_summary(void)
{
    static const BenchMeasure measure = {.unit = &halves};
    BenchResult *result = bench_result_new(&measure);

    bench_result_add(result, BENCH_VGPU, 5);
    g_assert_cmpfloat(bench_result_summary(result, BENCH_VGPU).median, ==, 10);
    g_assert_cmpfloat(bench_result_summary(result, BENCH_VGPU).spread, ==, 0);

    bench_result_add(result, BENCH_VGPU, 1);
    bench_result_add(result, BENCH_VGPU, 2);
    g_assert_cmpfloat(bench_result_summary(result, BENCH_VGPU).median, ==, 4);
    g_assert_cmpfloat(bench_result_summary(result, BENCH_VGPU).spread, ==, 2);

    bench_result_add(result, BENCH_VGPU, 100);
    g_assert_cmpfloat(bench_result_summary(result, BENCH_VGPU).median, ==, 7);
    g_assert_cmpfloat(g_array_index(result->samples[BENCH_VGPU], double, 0), ==, 10);
    bench_result_free(result);
}

static void test_verdicts(void)
{
    static const struct {
        BenchRule rule;
        double bound, native, vgpu;
        BenchVerdict verdict;
    } cases[] = {
        {BENCH_RATIO_AT_MOST, 1.5, 2, 3, BENCH_MET},
        {BENCH_RATIO_AT_MOST, 1.5, 2, 3.001, BENCH_MISSED},
        {BENCH_RATIO_AT_LEAST, 1.5, 2, 3, BENCH_MET},
        {BENCH_RATIO_AT_LEAST, 1.5, 2, 2.999, BENCH_MISSED},
        {BENCH_VALUE_UNDER, 20, 1, 9.9, BENCH_MET},
        {BENCH_VALUE_UNDER, 20, 50, 10, BENCH_MISSED},
        {BENCH_EXCESS_UNDER, 20, 100, 109.9, BENCH_MET},
        {BENCH_EXCESS_UNDER, 20, 100, 110, BENCH_MISSED},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        BenchMeasure measure = {.unit = &halves, .rule = cases[i].rule, .bound = cases[i].bound};
        BenchResult *result = bench_result_new(&measure);

        bench_result_add(result, BENCH_NATIVE, cases[i].native);
        bench_result_add(result, BENCH_VGPU, cases[i].vgpu);
        bench_result_judge(result);
        g_assert_cmpint(result->verdict, ==, cases[i].verdict);
        bench_result_free(result);
    }
}

static void test_bad_traces(void)
{
    static const char *const texts[] = {"1", "1 2 3", "2 1", "1 5 4 9", "1 x", "-1 2", "1 2x"};

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_null(demo_trace_parse(texts[i]));
}

static void test_turns_are_no_overlap(void)
{
    g_autoptr(GArray) a = demo_trace_parse("10 20 30 40 ");
    g_autoptr(GArray) b = demo_trace_parse("20 30 40 50");

    g_assert_cmpuint(demo_trace_overlap(a, b), ==, 0);
    g_assert_cmpuint(demo_trace_extent(a).start, ==, 10);
    g_assert_cmpuint(demo_trace_extent(a).end, ==, 40);
    g_assert_cmpuint(demo_trace_busy(a, (DemoSpan){15, 32}), ==, 7);
}

static GArray *random_trace(GRand *random, int *runners)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (int start = g_rand_int_range(random, 0, 9); start < RANDOM_TICKS;) {
        int end = g_rand_int_range(random, start, start + 20);

        end = MIN(end, RANDOM_TICKS);
        g_string_append_printf(text, "%d %d ", start, end);
        for (int tick = start; tick < end; tick++)
            runners[tick]++;
        start = end + g_rand_int_range(random, 0, 9);
    }
    return demo_trace_parse(text->str);
}

static void test_overlap_against_counting(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(RANDOM_SEED);

    for (int trial = 0; trial < RANDOM_TRIALS; trial++) {
        int runners[RANDOM_TICKS] = {0};
        g_autoptr(GArray) a = random_trace(random, runners);
        g_autoptr(GArray) b = random_trace(random, runners);
        guint64 both = 0;

        for (int tick = 0; tick < RANDOM_TICKS; tick++)
            both += runners[tick] == 2;
        g_assert_cmpuint(demo_trace_overlap(a, b), ==, both);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bench/summary", test_summary);
    g_test_add_func("/bench/verdicts", test_verdicts);
    g_test_add_func("/demo/bad-traces", test_bad_traces);
    g_test_add_func("/demo/turns-are-no-overlap", test_turns_are_no_overlap);
    g_test_add_func("/demo/overlap-against-counting", test_overlap_against_counting);
    return g_test_run();
}

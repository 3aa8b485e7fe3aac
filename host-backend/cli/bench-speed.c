/* SPDX-License-Identifier: MIT */
/* The measures of time and rate. Native and vgpu rounds take turns, so that drift hits both. */
#include "host-backend/cli/bench.h"

#define REFILL_WAIT_US (1600 * 1000)
/* For the driver to clean up after a process that has just exited. */
#define TEARDOWN_WAIT_US (200 * 1000)
#define ONE_TENANT_ALONE_S 0.45

static int rounds_of(const Bench *bench, const BenchResult *result)
{
    return bench->rounds == BENCH_OWN_ROUNDS ? result->measure->rounds : bench->rounds;
}

/* Native, vgpu, vgpu, native, native...: neither side always goes first. */
static BenchPlace side_of(int turn)
{
    return (turn + 1) / 2 % 2 ? BENCH_VGPU : BENCH_NATIVE;
}

static double seconds_since(gint64 start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

void bench_wait_for_refill(void)
{
    g_usleep(REFILL_WAIT_US);
}

gboolean bench_request(Bench *bench, BenchResult *result, GError **error)
{
    const BenchMeasure *measure = result->measure;
    BenchProgram *const *programs = bench->pairs[result->api].programs;

    for (int turn = 0; turn < (1 + rounds_of(bench, result)) * BENCH_SIDES; turn++) {
        BenchPlace side = side_of(turn);
        gboolean warming_up = turn < BENCH_SIDES;
        double sample;

        if (!bench_program_ask(programs[side], measure->request, measure->count, &sample, error))
            return FALSE;
        if (!warming_up)
            bench_result_add(result, side, sample);
    }
    return TRUE;
}

static gboolean time_start(const Bench *bench, BenchResult *result, BenchPlace side, GError **error)
{
    const BenchMeasure *measure = result->measure;
    const BenchLaunch launch = {.api = result->api, .place = side, .socket = bench->sockets[0]};
    gint64 start = g_get_monotonic_time();
    g_autoptr(BenchProgram) program = bench_program_start(&launch, error);

    if (!program || (measure->request &&
                     !bench_program_ask(program, measure->request, measure->count, NULL, error)))
        return FALSE;
    bench_result_add(result, side, seconds_since(start));
    return TRUE;
}

/* The pair that was running has warmed the file cache and the driver's caches. */
gboolean bench_start(Bench *bench, BenchResult *result, GError **error)
{
    bench_stop_pairs(bench);
    for (int round = 0; round < rounds_of(bench, result); round++) {
        /* Before the native start too, which a starting worker would slow down. */
        bench_wait_for_refill();
        if (!time_start(bench, result, BENCH_NATIVE, error))
            return FALSE;
        g_usleep(TEARDOWN_WAIT_US);
        if (!time_start(bench, result, BENCH_VGPU, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct Tenants {
    BenchProgram *programs[BENCH_SIDES][BENCH_TENANTS];
} Tenants;

static void stop_tenants(Tenants *tenants)
{
    for (int side = 0; side < BENCH_SIDES; side++) {
        for (int i = 0; i < BENCH_TENANTS; i++)
            bench_program_stop(tenants->programs[side][i]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tenants, stop_tenants)

/* From before the first of the programs gets the word until the last one has answered. */
static gboolean time_churn(BenchProgram *const *programs, int kernels, double *seconds,
                           GError **error)
{
    gint64 start = g_get_monotonic_time();

    for (int i = 0; i < BENCH_TENANTS; i++) {
        if (!bench_program_send(programs[i], "churn", kernels, error))
            return FALSE;
    }
    for (int i = 0; i < BENCH_TENANTS; i++) {
        g_autofree char *answer = bench_program_receive(programs[i], error);

        if (!answer)
            return FALSE;
    }
    *seconds = seconds_since(start);
    return TRUE;
}

static gboolean start_tenants(const Bench *bench, VgpuApi api, BenchPlace side,
                              BenchProgram **programs, GError **error)
{
    double warm_up;

    for (int i = 0; i < BENCH_TENANTS; i++) {
        const BenchLaunch launch = {.api = api, .place = side, .socket = bench->sockets[i]};

        programs[i] = bench_program_spawn(&launch, error);
        if (!programs[i])
            return FALSE;
    }
    for (int i = 0; i < BENCH_TENANTS; i++) {
        if (!bench_program_wait_ready(programs[i], error))
            return FALSE;
    }
    return time_churn(programs, 2, &warm_up, error);
}

gboolean bench_tenants(Bench *bench, BenchResult *result, GError **error)
{
    g_auto(Tenants) tenants = {0};
    BenchProgram *alone = bench->pairs[result->api].programs[BENCH_NATIVE];
    int kernels = bench_program_calibrate(alone, ONE_TENANT_ALONE_S, error);

    if (!kernels)
        return FALSE;
    bench_stop_pairs(bench);

    /* vgpu's first: the daemon replaces its warm workers while the native programs start. */
    if (!start_tenants(bench, result->api, BENCH_VGPU, tenants.programs[BENCH_VGPU], error) ||
        !start_tenants(bench, result->api, BENCH_NATIVE, tenants.programs[BENCH_NATIVE], error))
        return FALSE;

    for (int turn = 0; turn < rounds_of(bench, result) * BENCH_SIDES; turn++) {
        double seconds;

        if (!time_churn(tenants.programs[side_of(turn)], kernels, &seconds, error))
            return FALSE;
        bench_result_add(result, side_of(turn), BENCH_TENANTS * kernels / seconds);
    }
    result->note = g_strdup_printf("%d kernels each, about %.2f s for one native process alone",
                                   kernels, ONE_TENANT_ALONE_S);
    return TRUE;
}

gboolean bench_doorbells(Bench *bench, BenchResult *result, GError **error)
{
    const BenchMeasure *measure = result->measure;
    const BenchLaunch launch = {.api = result->api, .place = BENCH_VM, .socket = bench->sockets[0]};

    bench_stop_pairs(bench);

    g_autoptr(BenchProgram) program = bench_program_start(&launch, error);
    if (!program)
        return FALSE;
    for (int round = 0; round < rounds_of(bench, result); round++) {
        double rung;

        if (!bench_program_ask(program, measure->request, measure->count, &rung, error))
            return FALSE;
        bench_result_add(result, BENCH_VGPU, rung);
    }
    return TRUE;
}

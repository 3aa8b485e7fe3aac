/* SPDX-License-Identifier: MIT */
/* Keeps a measuring program running natively and another on vgpu, and sees that they compare. */
#include "host-backend/cli/bench.h"

/* NVIDIA's driver often comes without the .icd file that would name it. */
#define NVIDIA_ICD "libnvidia-opencl.so.1"

static BenchProgram *start_native(VgpuApi api, GError **error)
{
    BenchLaunch launch = {.api = api, .place = BENCH_NATIVE};

    if (api == VGPU_API_OPENCL) {
        const char *chosen = g_getenv("VGPU_OPENCL_LIBRARY");
        BenchLaunch preferred = {.api = api, .icd = chosen ? chosen : NVIDIA_ICD, .quiet = TRUE};
        BenchProgram *program = bench_program_start(&preferred, NULL);

        if (program)
            return program;
    }
    return bench_program_start(&launch, error);
}

static gboolean learn_mps(BenchPair *pair, GError **error)
{
    double mps[BENCH_SIDES];

    for (int side = 0; side < BENCH_SIDES; side++) {
        if (!bench_program_ask(pair->programs[side], "mps", 1, &mps[side], error))
            return FALSE;
    }
    if (mps[BENCH_NATIVE] != 0) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_MPS, "the native program is an MPS client");
        return FALSE;
    }
    pair->mps = mps[BENCH_VGPU] != 0;
    return TRUE;
}

static gboolean describe(BenchPair *pair, VgpuApi api, GError **error)
{
    g_autofree char *native = bench_program_ask_text(pair->programs[BENCH_NATIVE], "device", error);
    if (!native)
        return FALSE;

    g_autofree char *vgpu = bench_program_ask_text(pair->programs[BENCH_VGPU], "device", error);
    if (!vgpu)
        return FALSE;
    if (!g_str_equal(native, vgpu)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "the native program runs on '%s', but vgpu serves '%s'", native, vgpu);
        return FALSE;
    }
    if (api != VGPU_API_OPENCL && !learn_mps(pair, error))
        return FALSE;

    pair->software = bench_program_ask_text(pair->programs[BENCH_NATIVE], "software", error);
    if (pair->software)
        pair->device = g_steal_pointer(&native);
    return pair->device != NULL;
}

gboolean bench_pair_start(Bench *bench, VgpuApi api, GError **error)
{
    BenchPair *pair = &bench->pairs[api];
    const BenchLaunch on_vgpu = {.api = api, .place = BENCH_VGPU, .socket = bench->sockets[0]};

    if (pair->programs[BENCH_VGPU])
        return TRUE;

    GError *cause = NULL;
    if (pair->absent)
        cause = g_error_new_literal(VGPU_ERROR, VGPU_ERROR_NO_DEVICE, pair->absent);
    else
        pair->programs[BENCH_NATIVE] = start_native(api, &cause);
    if (cause) {
        if (!pair->absent && g_error_matches(cause, VGPU_ERROR, VGPU_ERROR_NO_DEVICE))
            pair->absent = g_strdup(cause->message);
        g_propagate_error(error, cause);
        return FALSE;
    }
    pair->programs[BENCH_VGPU] = bench_program_start(&on_vgpu, error);
    return pair->programs[BENCH_VGPU] && (pair->device || describe(pair, api, error));
}

void bench_stop_pairs(Bench *bench)
{
    for (gsize api = 0; api < G_N_ELEMENTS(bench->pairs); api++) {
        for (int side = 0; side < BENCH_SIDES; side++)
            bench_program_stop(g_steal_pointer(&bench->pairs[api].programs[side]));
    }
}

void bench_clear(Bench *bench)
{
    bench_stop_pairs(bench);
    for (gsize api = 0; api < G_N_ELEMENTS(bench->pairs); api++) {
        g_free(bench->pairs[api].device);
        g_free(bench->pairs[api].software);
        g_free(bench->pairs[api].absent);
    }
    for (int tenant = 0; tenant < BENCH_TENANTS; tenant++)
        g_free(bench->sockets[tenant]);
}

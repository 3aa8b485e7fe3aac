/* SPDX-License-Identifier: MIT */
/*
 * `vgpu bench`; docs/performance.md has the method.
 *
 *   bench.c            the command and the table of measures
 *   bench-pair.c       keeps one program running natively and one on vgpu
 *   bench-speed.c      times and rates
 *   bench-torch.c      PyTorch's jobs
 *   bench-footprint.c  CPU time and memory
 *   bench-result.c     samples into figures and verdicts
 *   bench-report.c     the table and the JSON
 */
#pragma once

#include "host-backend/cli/bench-program.h"
#include "host-backend/cli/bench-result.h"

#define BENCH_TENANTS 4
/* In place of a number of rounds: each measure has its own. */
#define BENCH_OWN_ROUNDS G_MININT

/* Indexed by BENCH_NATIVE and BENCH_VGPU. */
typedef struct BenchPair {
    BenchProgram *programs[BENCH_SIDES];
    /* Known once the pair has started. */
    char *device;
    char *software;
    gboolean mps;
    char *absent; /* why the machine cannot run the API natively */
} BenchPair;

struct Bench {
    char *sockets[BENCH_TENANTS];
    int rounds;
    BenchPair pairs[BENCH_TORCH + 1];
};

/* Starts the pair unless it runs. After a failure, stop the pairs. */
gboolean bench_pair_start(Bench *bench, VgpuApi api, GError **error);
void bench_stop_pairs(Bench *bench);
void bench_clear(Bench *bench);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

/* Each is a BenchMethod. */
gboolean bench_request(Bench *bench, BenchResult *result, GError **error);
gboolean bench_start(Bench *bench, BenchResult *result, GError **error);
gboolean bench_tenants(Bench *bench, BenchResult *result, GError **error);
gboolean bench_doorbells(Bench *bench, BenchResult *result, GError **error);
gboolean bench_torch_job(Bench *bench, BenchResult *result, GError **error);
gboolean bench_torch_start(Bench *bench, BenchResult *result, GError **error);
gboolean bench_idle_cpu(Bench *bench, BenchResult *result, GError **error);
gboolean bench_daemon_memory(Bench *bench, BenchResult *result, GError **error);
gboolean bench_worker_memory(Bench *bench, BenchResult *result, GError **error);

/* Waits for the daemon to replace the warm worker that the last connection took. */
void bench_wait_for_refill(void);

void bench_print_table(const Bench *bench, const GPtrArray *results);
void bench_print_json(const Bench *bench, const GPtrArray *results);

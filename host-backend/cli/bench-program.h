/* SPDX-License-Identifier: MIT */
/* A running measuring program, and the conversation of tests/bench/requests.h with it. */
#pragma once

#include <glib.h>

#include "host-backend/common/error.h"

/* In place of a VgpuApi: CUDA as PyTorch uses it, in the first Python on PATH. */
#define BENCH_TORCH (VGPU_API_OPENCL + 1)
#define BENCH_PYTHON "python3"

typedef enum BenchPlace {
    BENCH_NATIVE,
    BENCH_VGPU,
    BENCH_VM,
} BenchPlace;

typedef struct BenchLaunch {
    VgpuApi api;
    BenchPlace place;
    const char *socket; /* unless native */
    const char *icd;    /* the only OpenCL library for a native program, or NULL */
    gboolean quiet;     /* discard what it writes to stderr */
} BenchLaunch;

typedef struct BenchProgram BenchProgram;

const char *bench_api_name(VgpuApi api);

/*
 * Spawning and waiting are apart, so that programs can start side by side. Both fail with
 * VGPU_ERROR_NO_DEVICE where the API is not to be had.
 */
BenchProgram *bench_program_spawn(const BenchLaunch *launch, GError **error);
gboolean bench_program_wait_ready(BenchProgram *program, GError **error);
BenchProgram *bench_program_start(const BenchLaunch *launch, GError **error);

gboolean bench_program_send(BenchProgram *program, const char *request, int count, GError **error);
/* The next answer, safe to print. Fails when none comes in time. */
char *bench_program_receive(BenchProgram *program, GError **error);

char *bench_program_ask_text(BenchProgram *program, const char *request, GError **error);
/* `answer` may be NULL. */
gboolean bench_program_ask(BenchProgram *program, const char *request, int count, double *answer,
                           GError **error);

/* How many of the small kernels the program runs in `seconds`, or 0 after an error. */
int bench_program_calibrate(BenchProgram *program, double seconds, GError **error);

GPid bench_program_pid(const BenchProgram *program);

/* Ends the program, by force if it must, and frees `program`. */
void bench_program_stop(BenchProgram *program);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BenchProgram, bench_program_stop)

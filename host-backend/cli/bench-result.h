/* SPDX-License-Identifier: MIT */
/* What is measured, and what the samples amount to. No I/O. */
#pragma once

#include "host-backend/cli/bench-program.h"

/* BENCH_NATIVE and BENCH_VGPU. */
#define BENCH_SIDES 2
/* In place of a VgpuApi: CUDA where there is a GPU, else OpenCL. */
#define BENCH_BEST_API 0

typedef struct Bench Bench;
typedef struct BenchResult BenchResult;

/* Adds samples to `result`. The pair of programs for `result->api` is running. */
typedef gboolean (*BenchMethod)(Bench *bench, BenchResult *result, GError **error);

typedef struct BenchUnit {
    const char *name;
    double size; /* in seconds, bytes, cores and so on */
} BenchUnit;

typedef enum BenchRule {
    BENCH_RATIO_AT_MOST,
    BENCH_RATIO_AT_LEAST,
    BENCH_VALUE_UNDER,
    BENCH_EXCESS_UNDER, /* vgpu's value less the native one */
} BenchRule;

typedef struct BenchMeasure {
    const char *name;
    const char *title;
    VgpuApi api;
    const BenchUnit *unit;
    BenchRule rule;
    double bound; /* a ratio, or in `unit` */
    BenchMethod method;
    const char *request; /* for the measuring program, with `count` */
    int count;
    int rounds;
} BenchMeasure;

typedef enum BenchVerdict {
    BENCH_MET,
    BENCH_MISSED,
    BENCH_SKIPPED,
    BENCH_FAILED,
} BenchVerdict;

struct BenchResult {
    const BenchMeasure *measure;
    VgpuApi api;
    GArray *samples[BENCH_SIDES]; /* doubles in the measure's unit, in the order taken */
    BenchVerdict verdict;
    char *note; /* details, or why there are no figures */
};

typedef struct BenchSummary {
    double median;
    double spread; /* the samples' range, as a part of the median */
} BenchSummary;

BenchResult *bench_result_new(const BenchMeasure *measure);
void bench_result_free(BenchResult *result);

void bench_result_add(BenchResult *result, BenchPlace side, double sample);

/* Concludes from the samples. */
void bench_result_judge(BenchResult *result);
/* Concludes without them. */
void bench_result_abandon(BenchResult *result, BenchVerdict verdict, const char *reason);

gboolean bench_result_has_figures(const BenchResult *result);

/* The side must have samples. */
BenchSummary bench_result_summary(const BenchResult *result, BenchPlace side);

/* What the rule compares with the bound. */
double bench_result_score(const BenchResult *result);

const char *bench_verdict_name(BenchVerdict verdict);

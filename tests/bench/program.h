/* SPDX-License-Identifier: MIT */
/* What the measuring programs share. */
#pragma once

#include <stddef.h>

#include "tests/bench/requests.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The small kernel: each thread takes its own number through a linear congruential generator. */
#define CHURN_BLOCKS 4
#define CHURN_BLOCK_THREADS 128
#define CHURN_THREADS (CHURN_BLOCKS * CHURN_BLOCK_THREADS)
#define CHURN_STEPS 100000
#define CHURN_MULTIPLIER 1664525u

typedef struct Request {
    const char *name;
    /* Prints the answer, without a newline. */
    void (*answer)(int count);
} Request;

/* Says BENCH_READY, and answers until the input ends. The last request has no name. */
void serve(const Request *requests);

/* `kind` is BENCH_ERROR or BENCH_ABSENT. */
__attribute__((noreturn, format(printf, 2, 3))) void give_up(const char *kind, const char *format,
                                                             ...);

double now_seconds(void);

void churn_seed(unsigned *state);
/* Gives up unless `state` is what this many launches make of the seed. */
void churn_check(const unsigned *state, int launches);

#ifdef __cplusplus
}
#endif

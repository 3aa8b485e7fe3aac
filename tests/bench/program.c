/* SPDX-License-Identifier: MIT */
#include "tests/bench/program.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void give_up(const char *kind, const char *format, ...)
{
    va_list arguments;

    fputs(kind, stdout);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    exit(EXIT_FAILURE);
}

static void answer(const Request *requests, char *line)
{
    size_t length = strcspn(line, " \n");
    long count = strtol(line + length, NULL, 10);

    line[length] = '\0';
    while (requests->name && strcmp(requests->name, line) != 0)
        requests++;
    if (!requests->name)
        give_up(BENCH_ERROR, "there is no request '%s'", line);
    if (count < 1 || count > INT_MAX)
        give_up(BENCH_ERROR, "'%s' needs a positive count", line);
    requests->answer((int)count);
}

void serve(const Request *requests)
{
    char line[80];

    puts(BENCH_READY);
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        answer(requests, line);
        putchar('\n');
    }
}

double now_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void churn_seed(unsigned *state)
{
    for (unsigned i = 0; i < CHURN_THREADS; i++)
        state[i] = i;
}

/* Any number of steps x -> a * x + c is one such step, found by repeated squaring. */
static unsigned skip_ahead(unsigned x, unsigned long long steps)
{
    for (unsigned a = CHURN_MULTIPLIER, c = 1; steps; steps >>= 1) {
        if (steps & 1)
            x = a * x + c;
        c = a * c + c;
        a = a * a;
    }
    return x;
}

void churn_check(const unsigned *state, int launches)
{
    for (unsigned i = 0; i < CHURN_THREADS; i++) {
        unsigned expected = skip_ahead(i, (unsigned long long)launches * CHURN_STEPS);

        if (state[i] != expected)
            give_up(BENCH_ERROR, "thread %u computed %u, not %u", i, state[i], expected);
    }
}

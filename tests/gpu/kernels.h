/* SPDX-License-Identifier: MIT */
/* The types and constants that kernels.cu shares with the programs that launch it. */
#pragma once

#define TABLE_LENGTH 16
#define DEVICE_COUNTER_START 7
#define MANAGED_COUNTER_START 11
#define NARROW_THREADS 128
#define BIG_WORDS 2000

/* No kernel waits longer than this, whatever it is asked. */
#define LONGEST_WAIT_MS 5000

typedef struct __attribute__((aligned(16))) Aligned {
    int first;
    char last;
} Aligned;

/* What `mixed` received. */
typedef struct Mixed {
    char c;
    double d;
    short s;
    Aligned a;
    float f;
} Mixed;

typedef struct Big {
    unsigned words[BIG_WORDS];
} Big;

typedef struct Shape {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
} Shape;

/* SPDX-License-Identifier: MIT */
/*
 * What the cases on cuSOLVER and cuSPARSE share. Most use one matrix, with 2 on its diagonal and -1
 * beside it, because its eigenvalues and factors have closed forms.
 */
#pragma once

#include <math.h>

#include "tests/gpu/driver/harness.h"

#define N 4
#define ENTRIES (3 * N - 2)

/* The body runs often enough for its calls to be learnt, and then posted. */
#define REPEATED_CASE(name)                                                                        \
    static void once_##name(void);                                                                 \
    CASE(name)                                                                                     \
    {                                                                                              \
        for (round_number = 1; round_number <= 3; round_number++) {                                \
            note("round %d", round_number);                                                        \
            once_##name();                                                                         \
        }                                                                                          \
    }                                                                                              \
    static void once_##name(void)

#define GOOD(call) check_success(call, #call, __FILE__, __LINE__)
#define UPLOAD(array) upload(array, sizeof(array))
#define HOLDS(device, expected)                                                                    \
    check_doubles(device, expected, LENGTH(expected), __FILE__, __LINE__)
#define NEAR(actual, expected) check_near(actual, expected, #actual, __FILE__, __LINE__)

extern int round_number;

extern const double matrix[N * N];
extern const int row_offsets[N + 1], entry_rows[ENTRIES], entry_columns[ENTRIES];
extern const double entries[ENTRIES];
/* The matrix times `solution` is `product`, and its lower triangle times it `lower_product`. */
extern const double solution[N], product[N], lower_product[N];

/* In rising order. They are its singular values too. */
double eigenvalue(int index);

/* Ends the case after a failure. */
void check_success(int status, const char *text, const char *file, int line);
void check_near(double actual, double expected, const char *text, const char *file, int line);
void check_doubles(const void *device, const double *expected, size_t count, const char *file,
                   int line);
void *zeros(size_t size);
void *upload(const void *bytes, size_t size);
double double_at(const double *device);
int int_at(const int *device);

/* SPDX-License-Identifier: MIT */
/* The made-up library of toy.api. It refuses each negative argument with TOY_NEGATIVE. */
#pragma once

#include <cuda.h>

#define TOY_OPTIONS 40

typedef enum ToyStatus {
    TOY_SUCCESS,
    TOY_LOST,
    TOY_INVALID,
    TOY_NO_MEMORY,
    TOY_UNSUPPORTED,
    TOY_NEGATIVE,
    TOY_FAILED,
} ToyStatus;

typedef struct ToyObject *ToyPlan;

typedef struct ToySettings {
    int size, mode, options[TOY_OPTIONS];
} ToySettings;

ToyStatus toyCreate(int size, ToyPlan *plan);
ToyStatus toyDestroy(ToyPlan plan);
ToyStatus toySetMode(ToyPlan plan, int mode);
ToyStatus toySetOption(ToyPlan plan, int option, int value);
ToyStatus toyReset(ToyPlan plan, int size);
ToyStatus toyDescribe(ToyPlan plan, ToySettings *settings);
ToyStatus toyScale(ToyPlan plan, int number, const int *factor, int *product);
/* Enqueues work that stores the plan's mode in each word. */
ToyStatus toyFill(ToyPlan plan, void *words, int count, CUstream stream);

/* Of the functions above, since the last count. */
ToyStatus toyCountCalls(int *calls);
ToyStatus toyFailNextCall(void);

/* The host's library lacks this one, and toy.api lacks the next. */
ToyStatus toyTooNew(void);
ToyStatus toyLeftOut(void);

/* SPDX-License-Identifier: MIT */
/* What the making of a trial's arguments shares with the checking of its call. */
#pragma once

#include "tests/round-trip/trial.h"

#define BLOB_BYTES 8192

/* A handle on the wire, and the object that it stands for in the library. */
typedef struct Named {
    uint32_t kind;
    uint64_t wire;
    uint64_t object;
} Named;

/* A handle or a cleared pointer within an argument. */
typedef struct Place {
    int index;
    size_t offset;
    Named named;
} Place;

typedef struct Param {
    const char *name;
    uint8_t *bytes; /* the argument, or what it points to */
    uint8_t *answer;
    uint8_t *expected;
    size_t size;
    size_t alignment;    /* 0 unless it is a pointer */
    const void *address; /* where it must arrive, if that is known */
    unsigned directions;
    bool is_null, is_dropped, is_blob;
} Param;

struct Trial {
    const Command *command;
    Mode mode;
    unsigned variant;
    GRand *random;
    Param params[MAX_PARAMS];
    GArray *sent, *returned;
    GPtrArray *memory;
    Named errand;    /* the handle to pass or, without a wire name, the kind to fetch */
    int32_t refusal; /* what the worker must answer in place of the library */
    uint32_t posted_before;
    bool rehearses; /* lets the guest learn the call, which the next trial repeats */
    bool will_post; /* or, of a memo, will be remembered */
    bool must_wait; /* for the sake of an `any_` parameter */
    bool failed;
};

extern Kind kinds[256];
/* Each object that the fake returns follows this one. */
extern uint64_t last_object;

Named run_errand(Trial *trial, const Command *command, Named named, int32_t refusal);

/* SPDX-License-Identifier: MIT */
/*
 * One call of one command with seeded arguments. Generated code describes each parameter to the
 * trial, which makes the argument up; then it calls the stub between trial_begin() and trial_end().
 */
#pragma once

#include <glib.h>

#include "tests/round-trip/recorder.h"

/* More than any structure has ways to hold a handle. */
#define VARIANTS 12

typedef enum Mode {
    MODE_WAITED,
    MODE_NULLS, /* some pointers are null, and some handles null or literal */
    MODE_EMPTY, /* counts are zero */
    MODE_LARGE, /* too large for the ring */
    MODE_FAILING,
    MODE_REFUSED, /* one handle or blob address is bad, and the library must not be called */
    MODE_POSTED,
    MODE_POSTED_FAILING,
    MODE_POSTED_REFUSED,
    MODE_ERRAND, /* makes or tests a handle for another trial; its own handles are null */
} Mode;

typedef enum Direction {
    SENT = 1,
    RETURNED = 2,
    RETURNED_ON_FAILURE = 4,
} Direction;

typedef struct Trial Trial;

/* The flag that lets a command skip its wait. */
typedef enum Haste {
    HASTE_NONE,
    HASTE_POST,
    HASTE_LEARN,
    HASTE_MEMO,
} Haste;

typedef struct Command {
    const char *module, *name;
    uint32_t opcode;
    bool by_hand;
    Haste haste;
    int32_t invalid; /* what a library says of a bad handle; 0 for the driver */
    void (*run)(Trial *trial);
} Command;

typedef struct Kind {
    uint32_t number;
    unsigned literals;
    uint32_t accepts;
    const Command *maker; /* returns a handle of this kind; NULL if none does */
    const Command *taker; /* takes one; NULL if none does */
} Kind;

/* Modules share their kinds: one may make the handles that another takes. */
void trial_add_kind(Kind kind);
void trial_add_commands(const Command *commands, size_t count);

/* Tries the module's commands of one sort, each mode in so many variants, and prints a line for
 * each. */
bool trial_run_all(const char *module, bool by_hand, const unsigned variants[MODE_ERRAND]);

/* For `any_` parameters, MAX_PARAMS * ANYWHERE_BYTES of each. */
#define ANYWHERE_BYTES 4096
extern uint8_t *device_memory, *pinned_memory;

/* Parameters, by their index. Each takes the address of the stub's argument. */
void trial_value(Trial *trial, int index, const char *name, void *argument, size_t size);
void trial_handle(Trial *trial, int index, const char *name, void *argument, uint32_t kind,
                  bool dropped);
void trial_string(Trial *trial, int index, const char *name, const char **argument);
void trial_blob(Trial *trial, int index, const char *name, void *argument);
void trial_host_value(Trial *trial, int index, const char *name, bool is_null);
/* Returns what the fake will store there, or NULL for a null pointer. */
void *trial_buffer(Trial *trial, int index, const char *name, void *argument, uint64_t count,
                   size_t element_size, size_t alignment, unsigned directions);
/* Leaves a buffer in the program's memory, or moves it to device or pinned memory. */
void trial_anywhere(Trial *trial, int index, void *argument);

/* Places inside a buffer or its answer. Kind 0 is a pointer that must be cleared. */
void trial_sends(Trial *trial, int index, void *place, uint32_t kind);
void trial_returns(Trial *trial, int index, void *place, uint32_t kind);

/* A count of at least `least`, which in MODE_LARGE is `large` if that is not 0. */
uint64_t trial_count(Trial *trial, uint64_t least, uint64_t large);
unsigned trial_variant(const Trial *trial);
bool trial_posts(const Trial *trial);

void trial_begin(Trial *trial, bool will_post);
void trial_end(Trial *trial, int32_t status);

/* SPDX-License-Identifier: MIT */
/*
 * The recording fake. It knows nothing of CUDA: the test says in a shared file, the mailbox, what
 * to copy from behind each argument, what to store there and what to return.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_PARAMS 40
#define MAX_VALUE_BYTES 64
#define MAX_BUFFER_BYTES (1u << 20)

typedef struct Slot {
    /* From the test. */
    size_t size; /* of what the argument points to */
    bool reads, writes;
    uint8_t answer[MAX_BUFFER_BYTES];

    /* From the fake. */
    uint8_t value[MAX_VALUE_BYTES];
    uint8_t seen[MAX_BUFFER_BYTES];
} Slot;

typedef struct Mailbox {
    int32_t status;
    uint32_t calls;
    uint32_t command;
    Slot slots[MAX_PARAMS];
} Mailbox;

typedef struct Argument {
    const void *address;
    size_t size;
} Argument;

/* The file that VGPU_TEST_MAILBOX names, or NULL without that variable. */
Mailbox *mailbox(void);

/* `arguments` ends with a null address. */
int32_t record(uint32_t command, const Argument *arguments);

/* Appends a line to the file that VGPU_TEST_REACHED names, the first time that `noted` is seen. */
void note_reached(const char *name, _Atomic bool *noted);

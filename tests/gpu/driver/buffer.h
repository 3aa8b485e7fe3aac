/* SPDX-License-Identifier: MIT */
/* One end of a copy, in any kind of memory. */
#pragma once

#include "tests/gpu/driver/harness.h"

typedef enum Kind {
    PAGEABLE,
    PINNED,
    REGISTERED,
    MANAGED,
    DEVICE,
    N_KINDS,
} Kind;

typedef struct Buffer {
    Kind kind;
    const char *name;
    CUdeviceptr address;
    uint8_t *host; /* NULL for device memory */
} Buffer;

Buffer buffer_new(Kind kind, size_t size);
void buffer_free(Buffer buffer, size_t size);
void buffer_write(Buffer buffer, const void *data, size_t size);
void buffer_check(Buffer buffer, const void *expected, size_t size);

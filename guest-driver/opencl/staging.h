/* SPDX-License-Identifier: MIT */
/* Memory that both sides see, for transfers and mappings. Blobs are dear, so they are reused. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

typedef struct Staging {
    struct Staging *next;
    char *bytes; /* aligned for any OpenCL type */
    size_t capacity;
    atomic_uint references;
} Staging;

/* With one reference, or NULL. staging_reuse() makes no new blob. */
Staging *staging_reuse(size_t size);
Staging *staging_new(size_t size);

Staging *staging_hold(Staging *staging);
/* Accepts NULL. */
void staging_drop(Staging *staging);

/* SPDX-License-Identifier: MIT */
/*
 * Cursors over a payload. Every item is padded to 8 bytes. Running past the end sets `failed` and
 * yields zeros, so a caller checks once, after its last item.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "protocol/wire.h"

typedef struct VgpuCursor {
    uint8_t *at;
    uint8_t *end;
    bool failed;
} VgpuCursor;

typedef VgpuCursor VgpuReader;
typedef VgpuCursor VgpuWriter;

static inline VgpuCursor vgpu_cursor(void *start, size_t size)
{
    return (VgpuCursor){start, (uint8_t *)start + size, false};
}

static inline uint64_t vgpu_round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The room that an array takes. It saturates, so that a sum of a few cannot overflow. */
static inline uint64_t vgpu_array_size(uint64_t count, size_t element_size)
{
    if (count > VGPU_MAX_PAYLOAD / element_size)
        return VGPU_MAX_PAYLOAD + 8;
    return vgpu_round_up(count * element_size, 8);
}

/* Steps over an array and returns where it is, or NULL. */
static inline void *vgpu_claim(VgpuCursor *cursor, uint64_t count, size_t element_size)
{
    uint64_t size = vgpu_array_size(count, element_size);
    void *start = cursor->at;

    if (__builtin_expect(size > (size_t)(cursor->end - cursor->at), 0)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->at += size;
    return start;
}

/* Returns the copy, or NULL. */
static inline void *vgpu_put(VgpuWriter *writer, const void *from, uint64_t count, size_t size)
{
    void *to = vgpu_claim(writer, count, size);

    return to && count ? memcpy(to, from, count * size) : to;
}

static inline void vgpu_get(VgpuReader *reader, void *to, uint64_t count, size_t size)
{
    const void *from = vgpu_claim(reader, count, size);

    if (from && count)
        memcpy(to, from, count * size);
}

static inline void vgpu_put_u64(VgpuWriter *writer, uint64_t value)
{
    vgpu_put(writer, &value, 1, sizeof value);
}

static inline uint64_t vgpu_get_u64(VgpuReader *reader)
{
    uint64_t value = 0;

    vgpu_get(reader, &value, 1, sizeof value);
    return value;
}

/* A string is its size with the terminator, 0 for NULL, and then its bytes. */
static inline uint64_t vgpu_string_size(const char *text)
{
    return 8 + (text ? vgpu_array_size(strlen(text) + 1, 1) : 0);
}

static inline void vgpu_put_string(VgpuWriter *writer, const char *text)
{
    uint64_t size = text ? strlen(text) + 1 : 0;

    vgpu_put_u64(writer, size);
    vgpu_put(writer, text, size, 1);
}

static inline const char *vgpu_get_string(VgpuReader *reader)
{
    uint64_t size = vgpu_get_u64(reader);
    const char *text = size ? vgpu_claim(reader, size, 1) : NULL;

    if (text && text[size - 1] != '\0') {
        reader->failed = true;
        return NULL;
    }
    return text;
}

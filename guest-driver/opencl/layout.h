/* SPDX-License-Identifier: MIT */
/* A box of bytes in the application's memory, and copies between it and packed staging memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Layout {
    char *start;
    size_t extent[3]; /* bytes of a row, rows of a slice, slices; none is 0 */
    size_t pitches[2];
} Layout;

static inline Layout layout_linear(const void *start, size_t size)
{
    return (Layout){(char *)start, {size, 1, 1}, {size, size}};
}

/* Without the gaps. */
static inline size_t layout_size(const Layout *layout)
{
    return layout->extent[0] * layout->extent[1] * layout->extent[2];
}

/* From the first byte to the last. */
static inline size_t layout_span(const Layout *layout)
{
    return (layout->extent[2] - 1) * layout->pitches[1] +
           (layout->extent[1] - 1) * layout->pitches[0] + layout->extent[0];
}

/* Gives pitches of 0 their defaults. False if a pitch is too small, or the box too large. */
bool layout_init(Layout *layout, const size_t extent[3], size_t row_pitch, size_t slice_pitch);
/* The offset of a point whose first coordinate is in bytes. False if it overflows. */
bool layout_offset(const Layout *layout, const size_t point[3], size_t *offset);
bool layouts_overlap(const Layout *a, const Layout *b);

void layout_pack(const Layout *from, char *to);
void layout_unpack(const Layout *to, const char *from);

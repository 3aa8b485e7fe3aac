/* SPDX-License-Identifier: MIT */
#include "layout.h"

#include <stdint.h>

#include "guest-driver/link/link.h"

bool layout_init(Layout *layout, const size_t extent[3], size_t row_pitch, size_t slice_pitch)
{
    size_t slice;
    size_t total;

    if (!row_pitch)
        row_pitch = extent[0];
    if (!extent[0] || !extent[1] || !extent[2] || row_pitch < extent[0] ||
        __builtin_mul_overflow(row_pitch, extent[1], &slice))
        return false;
    if (!slice_pitch)
        slice_pitch = slice;
    *layout = (Layout){NULL, {extent[0], extent[1], extent[2]}, {row_pitch, slice_pitch}};
    return slice_pitch >= slice && !__builtin_mul_overflow(slice_pitch, extent[2], &total);
}

bool layout_offset(const Layout *layout, const size_t point[3], size_t *offset)
{
    *offset = point[0];
    for (int i = 0; i < 2; i++) {
        size_t step;

        if (__builtin_mul_overflow(point[i + 1], layout->pitches[i], &step) ||
            __builtin_add_overflow(*offset, step, offset))
            return false;
    }
    return true;
}

bool layouts_overlap(const Layout *a, const Layout *b)
{
    return (uintptr_t)a->start < (uintptr_t)b->start + layout_span(b) &&
           (uintptr_t)b->start < (uintptr_t)a->start + layout_span(a);
}

static void copy_rows(const Layout *box, char *packed, bool packs)
{
    bool is_packed = layout_span(box) == layout_size(box);
    const Layout layout = is_packed ? layout_linear(box->start, layout_size(box)) : *box;

    for (size_t z = 0; z < layout.extent[2]; z++)
        for (size_t y = 0; y < layout.extent[1]; y++) {
            char *row = layout.start + z * layout.pitches[1] + y * layout.pitches[0];

            vgpu_parallel_copy(packs ? packed : row, packs ? row : packed, layout.extent[0]);
            packed += layout.extent[0];
        }
}

void layout_pack(const Layout *from, char *to)
{
    copy_rows(from, to, true);
}

void layout_unpack(const Layout *to, const char *from)
{
    copy_rows(to, (char *)from, false);
}

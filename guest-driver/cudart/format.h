/* SPDX-License-Identifier: MIT */
/* The runtime describes an element by its channels' bits, and the driver by a format and a count.
 */
#pragma once

#include "guest-driver/cudart/runtime.h"

/* The smallest piece of an array that can be copied: `side` by `side` elements. */
typedef struct {
    size_t bytes;
    size_t side;
} RtBlock;

#pragma GCC visibility push(hidden)

RtStatus rt_format_to_driver(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                             unsigned *channels);
RtStatus rt_format_from_driver(CUarray_format format, unsigned channels,
                               struct cudaChannelFormatDesc *desc);
RtStatus rt_array_block(CUarray array, RtBlock *block, size_t *row_bytes);

#pragma GCC visibility pop

/* SPDX-License-Identifier: MIT */
/* Moving data between the application's memory and a memory object. */
#pragma once

#include "command.h"
#include "layout.h"
#include "staging.h"

typedef struct Transfer {
    cl_mem memory;
    VgpuClRegion region;
    Layout layout; /* the same number of bytes, in the application's memory */
    bool writes;
    bool blocks;
} Transfer;

/* These check the part of the object, and describe it. The caller sets layout.start. */
cl_int transfer_init_buffer(Transfer *transfer, cl_mem buffer, size_t offset, size_t size);
/* The pitches are those of clEnqueueReadImage(). */
cl_int transfer_init_image(Transfer *transfer, cl_mem image, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch);

cl_int transfer_enqueue(Command *command, const Transfer *transfer);

/* A reference to the mapping's memory that contains the layout, or NULL. */
Staging *mapping_find_staging(const Layout *layout);
/* Forgets the mappings of an object that is being destroyed. */
void mapping_forget_all(cl_mem memory);
cl_uint mapping_count(cl_mem memory);

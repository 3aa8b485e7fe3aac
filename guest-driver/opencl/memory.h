/* SPDX-License-Identifier: MIT */
/*
 * What buffers and images share.
 *
 * The host's object never uses the application's memory and has no limits on the host's access,
 * because a mapping must read it. The guest keeps the real flags and enforces them.
 */
#pragma once

#include "layout.h"
#include "object.h"

#define HOST_DATA_FLAGS (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)
#define HOST_ACCESS_FLAGS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)

static inline bool buffer_contains(cl_mem buffer, size_t offset, size_t size)
{
    return offset <= buffer->extent[0] && size <= buffer->extent[0] - offset;
}

static inline bool host_may_access(cl_mem memory, bool reads, bool writes)
{
    return !(reads && memory->flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) &&
           !(writes && memory->flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS));
}

/* The flags of the host's object, while it has no data. */
static inline cl_mem_flags flags_for_host(cl_mem_flags flags)
{
    return flags & ~(cl_mem_flags)(HOST_DATA_FLAGS | HOST_ACCESS_FLAGS);
}

/* Checks the flags, and completes them from the parent if there is one. */
cl_mem memory_new(cl_context context, cl_mem parent, cl_mem_object_type type, cl_mem_flags flags,
                  void *host_ptr, cl_int *status);
/* The end of clCreate...WithProperties(), for an object made from an accepted list. */
cl_mem memory_keep_properties(cl_mem memory, const cl_mem_properties *properties,
                              cl_int *errcode_ret);

bool image_has_slices(cl_mem image);
/* The layout of a region of the image, given the pitches of the API. False if they are too small.
 */
bool image_layout(cl_mem image, const size_t region[3], size_t row_pitch, size_t slice_pitch,
                  Layout *layout);
/* The API's slice pitch for a layout's pitches. */
size_t image_slice_pitch_of(cl_mem image, const size_t pitches[2]);

/* SPDX-License-Identifier: MIT */
/*
 * A mapping is a copy: mapping reads it and unmapping writes it back. It lies in the application's
 * own memory for CL_MEM_USE_HOST_PTR, and otherwise in staging memory, which the host fills in
 * place.
 */
#include <pthread.h>
#include <search.h>

#include "memory.h"
#include "pending.h"
#include "transfer.h"

#define MAP_WRITES (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)

typedef struct Mapping {
    struct Mapping *next;
    Transfer transfer;
    Staging *staging; /* or NULL */
    bool writable;
} Mapping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *staged_mappings; /* a tree, by address */

static int by_address(const void *a, const void *b)
{
    const Layout *left = &((const Mapping *)a)->transfer.layout;
    const Layout *right = &((const Mapping *)b)->transfer.layout;

    if (layouts_overlap(left, right))
        return 0;
    return (uintptr_t)left->start < (uintptr_t)right->start ? -1 : 1;
}

Staging *mapping_find_staging(const Layout *layout)
{
    size_t size = layout_size(layout);
    Staging *staging = NULL;

    if ((uintptr_t)layout->start - vgpu_session->blobs.start >= vgpu_session->blobs.size ||
        layout_span(layout) != size)
        return NULL;

    const Mapping key = {.transfer.layout = layout_linear(layout->start, 1)};
    pthread_mutex_lock(&lock);
    Mapping **node = (Mapping **)tfind(&key, &staged_mappings, by_address);
    if (node && layout->start + size <= (*node)->staging->bytes + (*node)->staging->capacity)
        staging = staging_hold((*node)->staging);
    pthread_mutex_unlock(&lock);
    return staging;
}

static void free_mapping(Mapping *mapping)
{
    if (mapping->staging) {
        pthread_mutex_lock(&lock);
        tdelete(mapping, &staged_mappings, by_address);
        pthread_mutex_unlock(&lock);
        staging_drop(mapping->staging);
    }
    free(mapping);
}

static void attach(Mapping *mapping)
{
    cl_mem memory = mapping->transfer.memory;

    pthread_mutex_lock(&lock);
    mapping->next = memory->mappings;
    memory->mappings = mapping;
    pthread_mutex_unlock(&lock);
}

static Mapping *detach(cl_mem memory, const void *pointer)
{
    Mapping **link = &memory->mappings;

    pthread_mutex_lock(&lock);
    while (*link && (*link)->transfer.layout.start != pointer)
        link = &(*link)->next;
    Mapping *mapping = *link;
    if (mapping)
        *link = mapping->next;
    pthread_mutex_unlock(&lock);
    return mapping;
}

void mapping_forget_all(cl_mem memory)
{
    while (memory->mappings)
        free_mapping(detach(memory, memory->mappings->transfer.layout.start));
}

cl_uint mapping_count(cl_mem memory)
{
    cl_uint count = 0;

    pthread_mutex_lock(&lock);
    for (const Mapping *mapping = memory->mappings; mapping; mapping = mapping->next)
        count++;
    pthread_mutex_unlock(&lock);
    return count;
}

static cl_int place(Mapping *mapping)
{
    cl_mem memory = mapping->transfer.memory;
    Layout *layout = &mapping->transfer.layout;

    if (memory->host_ptr) {
        const size_t *origin = mapping->transfer.region.origin;

        memcpy(layout->pitches, memory->pitches, sizeof layout->pitches);
        layout->start = memory->host_ptr + origin[0] * memory->element_size +
                        origin[1] * memory->pitches[0] + origin[2] * memory->pitches[1];
        return CL_SUCCESS;
    }

    mapping->staging = pending_find_staging(layout_size(layout));
    if (!mapping->staging)
        return CL_MAP_FAILURE;
    layout->start = mapping->staging->bytes;
    pthread_mutex_lock(&lock);
    bool added = tsearch(mapping, &staged_mappings, by_address);
    pthread_mutex_unlock(&lock);
    return added ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* Sets the transfer's layout to the mapping's. */
static cl_int map(Command *command, Transfer *transfer, cl_bool blocks, cl_map_flags flags)
{
    bool discards = flags & CL_MAP_WRITE_INVALIDATE_REGION;

    if (flags & ~(cl_map_flags)(CL_MAP_READ | MAP_WRITES) ||
        (discards && flags != CL_MAP_WRITE_INVALIDATE_REGION))
        return CL_INVALID_VALUE;
    if (!host_may_access(transfer->memory, flags & CL_MAP_READ, flags & MAP_WRITES))
        return CL_INVALID_OPERATION;

    Mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return CL_OUT_OF_HOST_MEMORY;
    *mapping = (Mapping){.transfer = *transfer, .writable = flags != CL_MAP_READ};
    mapping->transfer.blocks = blocks;

    cl_int status = place(mapping);
    if (!status)
        status = discards ? command_do_nothing(command, blocks)
                          : transfer_enqueue(command, &mapping->transfer);
    if (status) {
        free_mapping(mapping);
        return status;
    }
    transfer->layout = mapping->transfer.layout;
    attach(mapping);
    return CL_SUCCESS;
}

static cl_int map_buffer(Command *command, Transfer *transfer, cl_mem buffer, cl_bool blocks,
                         cl_map_flags flags, size_t offset, size_t size)
{
    cl_int status = command_check_buffer(command, buffer);

    if (!status)
        status = transfer_init_buffer(transfer, buffer, offset, size);
    return status ? status : map(command, transfer, blocks, flags);
}

void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map,
                         cl_map_flags map_flags, size_t offset, size_t size, EVENT_PARAMETERS,
                         cl_int *errcode_ret)
{
    Transfer transfer = {0};
    cl_int status =
        ENQUEUE(CL_COMMAND_MAP_BUFFER,
                map_buffer(&command, &transfer, buffer, blocking_map, map_flags, offset, size));

    if (errcode_ret)
        *errcode_ret = status;
    return status ? NULL : transfer.layout.start;
}

static cl_int map_image(Command *command, Transfer *transfer, cl_mem image, cl_bool blocks,
                        cl_map_flags flags, const size_t *origin, const size_t *region)
{
    cl_int status = command_check_image(command, image);

    if (!status)
        status = transfer_init_image(transfer, image, origin, region, 0, 0);
    return status ? status : map(command, transfer, blocks, flags);
}

void *clEnqueueMapImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_map,
                        cl_map_flags map_flags, const size_t *origin, const size_t *region,
                        size_t *image_row_pitch, size_t *image_slice_pitch, EVENT_PARAMETERS,
                        cl_int *errcode_ret)
{
    Transfer transfer = {0};

    if (is_image(image) && (!image_row_pitch || (!image_slice_pitch && image_has_slices(image))))
        return fail(CL_INVALID_VALUE, errcode_ret);

    cl_int status =
        ENQUEUE(CL_COMMAND_MAP_IMAGE,
                map_image(&command, &transfer, image, blocking_map, map_flags, origin, region));
    if (status)
        return fail(status, errcode_ret);
    if (errcode_ret)
        *errcode_ret = CL_SUCCESS;
    *image_row_pitch = transfer.layout.pitches[0];
    if (image_slice_pitch)
        *image_slice_pitch = image_slice_pitch_of(image, transfer.layout.pitches);
    return transfer.layout.start;
}

static cl_int unmap(Command *command, cl_mem memory, const void *pointer)
{
    cl_int status = is_image(memory) ? command_check_image(command, memory)
                                     : command_check_buffer(command, memory);

    if (status)
        return status;

    Mapping *mapping = detach(memory, pointer);
    if (!mapping)
        return CL_INVALID_VALUE;

    Transfer back = mapping->transfer;
    back.writes = true;
    back.blocks = false;
    if (mapping->writable)
        status = transfer_enqueue(command, &back);
    else
        status = command_do_nothing(command, false);
    if (status)
        attach(mapping);
    else
        free_mapping(mapping);
    return status;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue command_queue, cl_mem memobj, void *mapped_ptr,
                               EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_UNMAP_MEM_OBJECT, unmap(&command, memobj, mapped_ptr));
}

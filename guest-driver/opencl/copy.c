/* SPDX-License-Identifier: MIT */
/* Commands that stay on the device: copies, fills and migration. */
#include "command.h"
#include "memory.h"

#define LARGEST_PATTERN 128

typedef cl_int (*Check)(const Command *command, cl_mem memory);

static cl_int check_pair(const Command *command, Check check_from, cl_mem from, Check check_to,
                         cl_mem to, bool has_arrays)
{
    cl_int status = check_from(command, from);

    if (!status)
        status = check_to(command, to);
    return !status && !has_arrays ? CL_INVALID_VALUE : status;
}

static cl_mem storage_of(cl_mem buffer)
{
    return buffer->base.parent ? buffer->base.parent : buffer;
}

static cl_int copy_bytes(Command *command, cl_mem from, cl_mem to, size_t from_offset,
                         size_t to_offset, size_t size)
{
    cl_int status = check_pair(command, command_check_buffer, from, command_check_buffer, to, true);

    if (status)
        return status;

    bool valid = size && from->used && to->used && storage_of(from) != storage_of(to) &&
                 buffer_contains(from, from_offset, size) && buffer_contains(to, to_offset, size);
    status = POST_IF(valid, clEnqueueCopyBuffer, WIRE(command->queue), WIRE(from), WIRE(to),
                     from_offset, to_offset, size, COMMAND_EVENTS(command));
    if (!status && !valid)
        from->used = to->used = true;
    return status;
}

cl_int clEnqueueCopyBuffer(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer,
                           size_t src_offset, size_t dst_offset, size_t size, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_COPY_BUFFER,
                   copy_bytes(&command, src_buffer, dst_buffer, src_offset, dst_offset, size));
}

cl_int clEnqueueCopyBufferRect(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer,
                               const size_t *src_origin, const size_t *dst_origin,
                               const size_t *region, size_t src_row_pitch, size_t src_slice_pitch,
                               size_t dst_row_pitch, size_t dst_slice_pitch, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_COPY_BUFFER_RECT,
                   check_pair(&command, command_check_buffer, src_buffer, command_check_buffer,
                              dst_buffer, src_origin && dst_origin && region)
                       ?: remote_clEnqueueCopyBufferRect(
                              WIRE(command_queue), WIRE(src_buffer), WIRE(dst_buffer), src_origin,
                              dst_origin, region, src_row_pitch, src_slice_pitch, dst_row_pitch,
                              dst_slice_pitch, COMMAND_EVENTS(&command)));
}

cl_int clEnqueueCopyImage(cl_command_queue command_queue, cl_mem src_image, cl_mem dst_image,
                          const size_t *src_origin, const size_t *dst_origin, const size_t *region,
                          EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_COPY_IMAGE,
                   check_pair(&command, command_check_image, src_image, command_check_image,
                              dst_image, src_origin && dst_origin && region)
                       ?: remote_clEnqueueCopyImage(WIRE(command_queue), WIRE(src_image),
                                                    WIRE(dst_image), src_origin, dst_origin, region,
                                                    COMMAND_EVENTS(&command)));
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue command_queue, cl_mem src_image,
                                  cl_mem dst_buffer, const size_t *src_origin, const size_t *region,
                                  size_t dst_offset, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_COPY_IMAGE_TO_BUFFER,
                   check_pair(&command, command_check_image, src_image, command_check_buffer,
                              dst_buffer, src_origin && region)
                       ?: remote_clEnqueueCopyImageToBuffer(WIRE(command_queue), WIRE(src_image),
                                                            WIRE(dst_buffer), src_origin, region,
                                                            dst_offset, COMMAND_EVENTS(&command)));
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue command_queue, cl_mem src_buffer,
                                  cl_mem dst_image, size_t src_offset, const size_t *dst_origin,
                                  const size_t *region, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_COPY_BUFFER_TO_IMAGE,
                   check_pair(&command, command_check_buffer, src_buffer, command_check_image,
                              dst_image, dst_origin && region)
                       ?: remote_clEnqueueCopyBufferToImage(WIRE(command_queue), WIRE(src_buffer),
                                                            WIRE(dst_image), src_offset, dst_origin,
                                                            region, COMMAND_EVENTS(&command)));
}

static cl_int fill_bytes(Command *command, cl_mem buffer, const void *pattern, size_t pattern_size,
                         size_t offset, size_t size)
{
    cl_int status = command_check_buffer(command, buffer);

    if (status)
        return status;
    if (!pattern || !pattern_size || pattern_size > LARGEST_PATTERN ||
        pattern_size & (pattern_size - 1) || offset % pattern_size || size % pattern_size ||
        !buffer_contains(buffer, offset, size))
        return CL_INVALID_VALUE;

    bool valid = size && buffer->used;
    status = POST_IF(valid, clEnqueueFillBuffer, WIRE(command->queue), WIRE(buffer), pattern,
                     pattern_size, offset, size, COMMAND_EVENTS(command));
    if (!status && !valid && size)
        buffer->used = true;
    return status;
}

cl_int clEnqueueFillBuffer(cl_command_queue command_queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_FILL_BUFFER,
                   fill_bytes(&command, buffer, pattern, pattern_size, offset, size));
}

static cl_int fill_pixels(Command *command, cl_mem image, const void *color, const size_t *origin,
                          const size_t *region)
{
    cl_uint4 channels = {0};
    cl_int status = command_check_image(command, image);

    if (status)
        return status;
    if (!color || !origin || !region)
        return CL_INVALID_VALUE;
    memcpy(&channels, color,
           image->format.image_channel_order == CL_DEPTH ? sizeof(cl_float) : sizeof channels);
    return remote_clEnqueueFillImage(WIRE(command->queue), WIRE(image), &channels, origin, region,
                                     COMMAND_EVENTS(command));
}

cl_int clEnqueueFillImage(cl_command_queue command_queue, cl_mem image, const void *fill_color,
                          const size_t *origin, const size_t *region, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_FILL_IMAGE, fill_pixels(&command, image, fill_color, origin, region));
}

static cl_int migrate(Command *command, cl_uint count, const cl_mem *objects,
                      cl_mem_migration_flags flags)
{
    WireList list;

    if (!count || !objects)
        return CL_INVALID_VALUE;

    cl_int status = wire_list_init(&list, count, (const void *)objects, &memory_class,
                                   command->queue->base.context);
    if (!status)
        status = remote_clEnqueueMigrateMemObjects(WIRE(command->queue), count,
                                                   (const cl_mem *)list.wires, flags,
                                                   COMMAND_EVENTS(command));
    wire_list_clear(&list);
    return status;
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue command_queue, cl_uint num_mem_objects,
                                  const cl_mem *mem_objects, cl_mem_migration_flags flags,
                                  EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_MIGRATE_MEM_OBJECTS,
                   migrate(&command, num_mem_objects, mem_objects, flags));
}

/* SPDX-License-Identifier: MIT */
/* The reading and writing commands: their checks, and what they ask of a transfer. */
#include "memory.h"
#include "transfer.h"

static cl_int start(Command *command, Transfer *transfer, const void *ptr, size_t offset,
                    cl_bool blocks)
{
    transfer->writes = command->type == CL_COMMAND_WRITE_BUFFER ||
                       command->type == CL_COMMAND_WRITE_BUFFER_RECT ||
                       command->type == CL_COMMAND_WRITE_IMAGE;
    transfer->blocks = blocks;
    if (!ptr)
        return CL_INVALID_VALUE;
    if (!host_may_access(transfer->memory, !transfer->writes, transfer->writes))
        return CL_INVALID_OPERATION;
    transfer->layout.start = (char *)ptr + offset;
    return transfer_enqueue(command, transfer);
}

static cl_int move_bytes(Command *command, cl_mem buffer, cl_bool blocks, size_t offset,
                         size_t size, const void *ptr)
{
    Transfer transfer;
    cl_int status = command_check_buffer(command, buffer);

    /* Since OpenCL 2.1 an empty transfer is no error. */
    if (!status && !size && ptr && offset <= buffer->extent[0])
        return command_do_nothing(command, blocks);
    if (!status)
        status = transfer_init_buffer(&transfer, buffer, offset, size);
    return status ? status : start(command, &transfer, ptr, 0, blocks);
}

/* One side of a rectangular transfer. */
typedef struct RectSide {
    const size_t *origin;
    size_t row_pitch;
    size_t slice_pitch;
} RectSide;

static bool locate(const RectSide *side, const size_t *region, Layout *layout, size_t *offset)
{
    return side->origin && region &&
           layout_init(layout, region, side->row_pitch, side->slice_pitch) &&
           layout_offset(layout, side->origin, offset);
}

static cl_int move_rect(Command *command, cl_mem buffer, cl_bool blocks, const size_t *region,
                        RectSide in_buffer, RectSide in_host, const void *ptr)
{
    Transfer transfer = {.memory = buffer};
    Layout there;
    size_t buffer_offset;
    size_t host_offset;
    cl_int status = command_check_buffer(command, buffer);

    if (status)
        return status;
    if (!locate(&in_buffer, region, &there, &buffer_offset) ||
        !locate(&in_host, region, &transfer.layout, &host_offset) ||
        !buffer_contains(buffer, buffer_offset, layout_span(&there)) ||
        transfer.layout.pitches[1] % transfer.layout.pitches[0])
        return CL_INVALID_VALUE;
    transfer.region = (VgpuClRegion){
        .shape = VGPU_CL_RECT, .row_pitch = there.pitches[0], .slice_pitch = there.pitches[1]};
    memcpy(transfer.region.origin, in_buffer.origin, sizeof transfer.region.origin);
    memcpy(transfer.region.extent, region, sizeof transfer.region.extent);
    return start(command, &transfer, ptr, host_offset, blocks);
}

static cl_int move_pixels(Command *command, cl_mem image, cl_bool blocks, const size_t *region,
                          RectSide side, const void *ptr)
{
    Transfer transfer;
    cl_int status = command_check_image(command, image);

    if (!status)
        status = transfer_init_image(&transfer, image, side.origin, region, side.row_pitch,
                                     side.slice_pitch);
    return status ? status : start(command, &transfer, ptr, 0, blocks);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_READ_BUFFER,
                   move_bytes(&command, buffer, blocking_read, offset, size, ptr));
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_WRITE_BUFFER,
                   move_bytes(&command, buffer, blocking_write, offset, size, ptr));
}

cl_int clEnqueueReadBufferRect(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                               const size_t *buffer_origin, const size_t *host_origin,
                               const size_t *region, size_t buffer_row_pitch,
                               size_t buffer_slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void *ptr, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_READ_BUFFER_RECT,
                   move_rect(&command, buffer, blocking_read, region,
                             (RectSide){buffer_origin, buffer_row_pitch, buffer_slice_pitch},
                             (RectSide){host_origin, host_row_pitch, host_slice_pitch}, ptr));
}

cl_int clEnqueueWriteBufferRect(cl_command_queue command_queue, cl_mem buffer,
                                cl_bool blocking_write, const size_t *buffer_origin,
                                const size_t *host_origin, const size_t *region,
                                size_t buffer_row_pitch, size_t buffer_slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void *ptr,
                                EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_WRITE_BUFFER_RECT,
                   move_rect(&command, buffer, blocking_write, region,
                             (RectSide){buffer_origin, buffer_row_pitch, buffer_slice_pitch},
                             (RectSide){host_origin, host_row_pitch, host_slice_pitch}, ptr));
}

cl_int clEnqueueReadImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_read,
                          const size_t *origin, const size_t *region, size_t row_pitch,
                          size_t slice_pitch, void *ptr, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_READ_IMAGE,
                   move_pixels(&command, image, blocking_read, region,
                               (RectSide){origin, row_pitch, slice_pitch}, ptr));
}

cl_int clEnqueueWriteImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_write,
                           const size_t *origin, const size_t *region, size_t input_row_pitch,
                           size_t input_slice_pitch, const void *ptr, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_WRITE_IMAGE,
                   move_pixels(&command, image, blocking_write, region,
                               (RectSide){origin, input_row_pitch, input_slice_pitch}, ptr));
}

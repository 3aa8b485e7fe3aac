/* SPDX-License-Identifier: MIT */
/*
 * The host cannot reach the application's memory, so a transfer takes one of three ways:
 *
 * - In place: the memory belongs to a mapping, which the host sees.
 * - Staged: a write is copied to staging memory now, and a read from it when it is settled.
 * - Late: the data of a write may not exist yet. The host's write waits for a user event of the
 *   ICD's own, which is completed after the copy, and the copy waits for all that the write would.
 */
#include "transfer.h"

#include "listener.h"
#include "memory.h"
#include "opencl-policy.h"
#include "pending.h"

/* A long transfer goes in pieces, so that the guest's copies overlap the host's. */
#define PIECE_SIZE ((size_t)8 << 20)
#define PIECES_IN_FLIGHT 3

typedef struct LateWrite {
    Listener base;
    Layout layout;
    Staging *staging;
    cl_event gate;
} LateWrite;

static cl_int send(const Command *command, const Transfer *transfer, char *data, bool blocks,
                   cl_uint n_waits, const cl_event *waits, cl_event *event)
{
    cl_mem memory = transfer->memory;
    bool valid = !blocks && memory->used && transfer->region.shape == VGPU_CL_LINEAR;
    cl_int status = POST_IF(valid, vgpuClTransfer, WIRE(command->queue), WIRE(memory),
                            &transfer->region, transfer->writes, blocks,
                            layout_size(&transfer->layout), data, n_waits, waits, event);

    if (!status && !valid)
        memory->used = true;
    return status;
}

static void open_gate(cl_event gate, cl_int status)
{
    clSetUserEventStatus(gate, status);
    object_drop(gate);
}

static void copy_late(Listener *base, cl_int status, const char *text)
{
    const LateWrite *late = (LateWrite *)base;

    (void)text;
    pending_settle();
    if (status == CL_COMPLETE)
        layout_pack(&late->layout, late->staging->bytes);
    staging_drop(late->staging);
    open_gate(late->gate, status);
}

static cl_int watch_turn(cl_event turn, const Layout *layout, Staging *staging, cl_event gate)
{
    LateWrite *late = malloc(sizeof *late);

    if (!late)
        return CL_OUT_OF_HOST_MEMORY;
    *late = (LateWrite){{.notify = copy_late}, *layout, staging_hold(staging), gate};

    cl_int status = listener_watch(&late->base, turn, CL_COMPLETE);
    if (status)
        staging_drop(staging);
    return status;
}

static cl_int send_late(Command *command, const Transfer *transfer, Staging *staging)
{
    cl_command_queue queue = command->queue;
    cl_int status;
    cl_event gate = clCreateUserEvent(queue->base.context, &status);

    if (!gate)
        return status;

    cl_event waits[] = {NULL, WIRE(gate)};
    status = remote_vgpuClEnqueueNothing(WIRE(queue), command->waits.count,
                                         (const cl_event *)command->waits.wires, &waits[0]);
    if (status) {
        open_gate(gate, CL_COMPLETE);
        return status;
    }
    status = send(command, transfer, staging->bytes, false, COUNT_OF(waits), waits,
                  &command->wire_event);
    if (status)
        open_gate(gate, CL_COMPLETE);
    else if ((status = watch_turn(waits[0], &transfer->layout, staging, gate)))
        open_gate(gate, status);
    post_clReleaseEvent(waits[0]);
    post_clFlush(WIRE(queue));
    return status;
}

/* An application may fill a write's memory until it completes the user event that holds it. */
static bool may_be_held(const Command *command)
{
    return open_user_events && command->queue->waited_on_events;
}

static cl_int run_now(Command *command, const Transfer *transfer, char *data)
{
    uint64_t mark = pending_mark();
    cl_int status = send(command, transfer, data, true, COMMAND_EVENTS(command));

    status = translate_status(status, true);
    pending_settle_queue(!status && is_in_order(command->queue) ? command->queue : NULL, mark);
    if (!status && !transfer->writes && data != transfer->layout.start)
        layout_unpack(&transfer->layout, data);
    return status;
}

static cl_int run_later(Command *command, const Transfer *transfer, Staging *staging, char *data,
                        bool is_late)
{
    Pending *pending = malloc(sizeof *pending);
    cl_int status = pending ? command_need_event(command) : CL_OUT_OF_HOST_MEMORY;

    if (!status && is_late)
        status = send_late(command, transfer, staging);
    else if (!status)
        status = send(command, transfer, data, false, COMMAND_EVENTS(command));
    if (status) {
        free(pending);
        return status;
    }
    WIRE(command->event) = command->wire_event;
    *pending = (Pending){.event = object_hold(command->event),
                         .staging = staging_hold(staging),
                         .layout = transfer->layout,
                         .reads = !transfer->writes,
                         .in_place = data == transfer->layout.start};
    pending_add(pending);
    return transfer->blocks ? command_wait(command) : CL_SUCCESS;
}

static cl_int enqueue_whole(Command *command, const Transfer *transfer)
{
    const Layout *layout = &transfer->layout;
    Staging *staging = mapping_find_staging(layout);

    pending_make_room();

    /* The order of two accesses to the same memory is kept only if both are staged. */
    bool is_filled = (staging || transfer->writes) && pending_fills(layout);
    if (is_filled) {
        staging_drop(staging);
        staging = NULL;
    }

    char *data = layout->start;
    bool is_late = false;
    if (!staging) {
        staging = pending_find_staging(layout_size(layout));
        if (!staging)
            return CL_OUT_OF_HOST_MEMORY;
        data = staging->bytes;
        is_late = transfer->writes && (is_filled || (!transfer->blocks && may_be_held(command)));
        if (transfer->writes && !is_late)
            layout_pack(layout, data);
    }

    cl_int status = transfer->blocks && !is_late
                        ? run_now(command, transfer, data)
                        : run_later(command, transfer, staging, data, is_late);
    staging_drop(staging);
    return status;
}

/* The command's own event is that of the last piece, which ends last but does not start first. */
static bool goes_in_pieces(const Command *command, const Transfer *transfer)
{
    if (transfer->region.shape != VGPU_CL_LINEAR || transfer->region.extent[0] < 2 * PIECE_SIZE ||
        !is_in_order(command->queue) || may_be_held(command) ||
        (command->event && command->queue->flags & CL_QUEUE_PROFILING_ENABLE))
        return false;

    Staging *mapped = mapping_find_staging(&transfer->layout);
    staging_drop(mapped);
    return !mapped;
}

static Transfer piece_of(const Transfer *whole, size_t offset, size_t size)
{
    Transfer piece = *whole;

    piece.region.origin[0] += offset;
    piece.region.extent[0] = size;
    piece.layout = layout_linear(whole->layout.start + offset, size);
    return piece;
}

static cl_int enqueue_pieces(Command *command, const Transfer *whole)
{
    size_t size = whole->region.extent[0];
    size_t n_before_last = (size - 1) / PIECE_SIZE;
    cl_event flying[PIECES_IN_FLIGHT] = {0};
    cl_int status = CL_SUCCESS;

    for (size_t i = 0; i < n_before_last && !status; i++) {
        cl_event *slot = &flying[i % PIECES_IN_FLIGHT];
        Command part = {.queue = command->queue, .type = command->type, .waits = command->waits};
        Transfer piece = piece_of(whole, i * PIECE_SIZE, PIECE_SIZE);

        if (*slot && whole->blocks)
            status = clWaitForEvents(1, slot);
        piece.blocks = false;
        if (!status)
            status = enqueue_whole(&part, &piece);
        post_clFlush(WIRE(command->queue));
        object_drop(*slot);
        *slot = part.event;
    }
    for (size_t i = 0; i < PIECES_IN_FLIGHT; i++) {
        /* After a failure the application may free its memory. */
        if (status && flying[i] && WIRE(flying[i]))
            clWaitForEvents(1, &flying[i]);
        object_drop(flying[i]);
    }

    size_t offset = n_before_last * PIECE_SIZE;
    Transfer last = piece_of(whole, offset, size - offset);
    return status ? status : enqueue_whole(command, &last);
}

cl_int transfer_enqueue(Command *command, const Transfer *transfer)
{
    return goes_in_pieces(command, transfer) ? enqueue_pieces(command, transfer)
                                             : enqueue_whole(command, transfer);
}

static cl_int init_region(Transfer *transfer, cl_mem memory, VgpuClShape shape,
                          const size_t origin[3], const size_t extent[3])
{
    *transfer = (Transfer){.memory = memory, .region.shape = shape};
    for (int i = 0; i < 3; i++) {
        if (!extent[i] || origin[i] > memory->extent[i] ||
            extent[i] > memory->extent[i] - origin[i])
            return CL_INVALID_VALUE;
        transfer->region.origin[i] = origin[i];
        transfer->region.extent[i] = extent[i];
    }
    return CL_SUCCESS;
}

cl_int transfer_init_buffer(Transfer *transfer, cl_mem buffer, size_t offset, size_t size)
{
    cl_int status = init_region(transfer, buffer, VGPU_CL_LINEAR, (size_t[]){offset, 0, 0},
                                (size_t[]){size, 1, 1});

    transfer->layout = layout_linear(NULL, size);
    return status;
}

cl_int transfer_init_image(Transfer *transfer, cl_mem image, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch)
{
    if (!origin || !region || init_region(transfer, image, VGPU_CL_IMAGE, origin, region))
        return CL_INVALID_VALUE;
    return image_layout(image, region, row_pitch, slice_pitch, &transfer->layout)
               ? CL_SUCCESS
               : CL_INVALID_VALUE;
}

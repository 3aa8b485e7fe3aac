/* SPDX-License-Identifier: MIT */
#include "command.h"

#include "opencl-policy.h"
#include "pending.h"

cl_int wire_list_init(WireList *list, cl_uint count, const void *objects, const Class *class,
                      cl_context context)
{
    list->count = count;
    list->wires = NULL;
    if (!count)
        return CL_SUCCESS;
    list->wires = count <= COUNT_OF(list->few) ? list->few : (void **)calloc(count, sizeof(void *));
    if (!list->wires)
        return CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; i < count; i++) {
        const Object *object = ((const Object *const *)objects)[i];

        if (!is_a(object, class))
            return class->invalid;
        if (object->context != context)
            return CL_INVALID_CONTEXT;
        list->wires[i] = object->wire;
    }
    return CL_SUCCESS;
}

void wire_list_clear(WireList *list)
{
    if (list->wires != list->few)
        free((void *)list->wires);
}

cl_int command_begin(Command *command, cl_command_type type, cl_command_queue queue,
                     cl_uint n_waits, const cl_event *waits, cl_event *event_ret)
{
    *command = (Command){.queue = queue, .type = type, .event_ret = event_ret};
    if (!is_a(queue, &queue_class))
        return CL_INVALID_COMMAND_QUEUE;
    if (!n_waits != !waits)
        return CL_INVALID_EVENT_WAIT_LIST;

    cl_int status = wire_list_init(&command->waits, n_waits, (const void *)waits, &event_class,
                                   queue->base.context);
    if (status)
        return status == CL_INVALID_EVENT ? CL_INVALID_EVENT_WAIT_LIST : status;
    if (n_waits && open_user_events)
        queue->waited_on_events = true;
    return event_ret ? command_need_event(command) : CL_SUCCESS;
}

cl_int command_end(Command *command, cl_int status)
{
    cl_event event = command->event;

    wire_list_clear(&command->waits);
    if (!event)
        return status;
    WIRE(event) = command->wire_event;
    if (!status && command->event_ret)
        *command->event_ret = event;
    else
        object_drop(event);
    return status;
}

cl_int command_need_event(Command *command)
{
    if (command->event)
        return CL_SUCCESS;
    command->event = object_new(&event_class, command->queue->base.context, command->queue);
    if (!command->event)
        return CL_OUT_OF_HOST_MEMORY;
    command->event->type = command->type;
    atomic_init(&command->event->status, CL_QUEUED);
    return CL_SUCCESS;
}

static cl_int check_context(const Command *command, cl_mem memory)
{
    return memory->base.context == command->queue->base.context ? CL_SUCCESS : CL_INVALID_CONTEXT;
}

cl_int command_check_buffer(const Command *command, cl_mem buffer)
{
    return is_buffer(buffer) ? check_context(command, buffer) : CL_INVALID_MEM_OBJECT;
}

cl_int command_check_image(const Command *command, cl_mem image)
{
    return is_image(image) ? check_context(command, image) : CL_INVALID_MEM_OBJECT;
}

cl_int command_do_nothing(Command *command, bool blocks)
{
    cl_int status = blocks ? command_need_event(command) : CL_SUCCESS;

    if (!status)
        status = post_vgpuClEnqueueNothing(WIRE(command->queue), COMMAND_EVENTS(command));
    return !status && blocks ? command_wait(command) : status;
}

cl_int command_wait(Command *command)
{
    return wait_for_wires(1, &command->wire_event);
}

cl_int wait_for_wires(cl_uint count, const cl_event *wires)
{
    cl_int status = remote_clWaitForEvents(count, wires);

    pending_settle();
    /* The list is sound, so the host lacks an event: it refused that posted command. */
    return status == CL_INVALID_VALUE ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue command_queue, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_MARKER,
                   post_clEnqueueMarkerWithWaitList(WIRE(command_queue), COMMAND_EVENTS(&command)));
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue command_queue, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_BARRIER, post_clEnqueueBarrierWithWaitList(WIRE(command_queue),
                                                                         COMMAND_EVENTS(&command)));
}

cl_int clEnqueueMarker(cl_command_queue command_queue, cl_event *event)
{
    if (!event && is_a(command_queue, &queue_class))
        return CL_INVALID_VALUE;
    return clEnqueueMarkerWithWaitList(command_queue, 0, NULL, event);
}

cl_int clEnqueueBarrier(cl_command_queue command_queue)
{
    return clEnqueueBarrierWithWaitList(command_queue, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue command_queue, cl_uint num_events,
                              const cl_event *event_list)
{
    if (!num_events || !event_list)
        return CL_INVALID_VALUE;

    cl_int status = clEnqueueBarrierWithWaitList(command_queue, num_events, event_list, NULL);
    return status == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : status;
}

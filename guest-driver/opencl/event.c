/* SPDX-License-Identifier: MIT */
/* Events. Whatever can show that a command has ended first settles the pending reads. */
#include "command.h"
#include "info.h"
#include "listener.h"
#include "opencl-policy.h"
#include "pending.h"

typedef void(CL_CALLBACK *EventFunction)(cl_event, cl_int, void *);

typedef struct EventListener {
    Listener base;
    cl_event event;
    EventFunction function;
    void *user_data;
} EventListener;

static bool destroy_event(void *object)
{
    cl_event event = object;

    if (WIRE(event))
        POST_IF(!commands_have_failed, clReleaseEvent, WIRE(event));
    if (WIRE(event) && event->type == CL_COMMAND_USER && event->status > CL_COMPLETE)
        open_user_events--;
    return true;
}

const Class event_class = {sizeof(struct _cl_event), CL_INVALID_EVENT, destroy_event};

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret)
{
    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, errcode_ret);

    cl_event event = object_new(&event_class, context, NULL);
    if (!event)
        return fail(CL_OUT_OF_HOST_MEMORY, errcode_ret);
    event->type = CL_COMMAND_USER;
    event->status = CL_SUBMITTED;

    cl_event wire = NULL;
    cl_int status = remote_clCreateUserEvent(WIRE(context), &wire);
    if (!status)
        open_user_events++;
    return object_publish(event, wire, status, errcode_ret);
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status)
{
    cl_int open = CL_SUBMITTED;

    if (!is_a(event, &event_class) || event->type != CL_COMMAND_USER)
        return CL_INVALID_EVENT;
    if (execution_status > CL_COMPLETE)
        return CL_INVALID_VALUE;
    if (!atomic_compare_exchange_strong(&event->status, &open, execution_status))
        return CL_INVALID_OPERATION;
    if (execution_status < 0)
        commands_have_failed = true;

    /* Whoever sees the new status may release the event at once. */
    object_hold(event);
    cl_int status = remote_clSetUserEventStatus(WIRE(event), execution_status);
    open_user_events--;
    object_drop(event);
    return status;
}

DEFINE_RETAIN_AND_RELEASE(Event, cl_event, event, event_class)

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    WireList list;

    if (!num_events || !event_list)
        return CL_INVALID_VALUE;
    if (!is_a(event_list[0], &event_class))
        return CL_INVALID_EVENT;

    cl_int status = wire_list_init(&list, num_events, (const void *)event_list, &event_class,
                                   event_list[0]->base.context);
    if (!status)
        status = wait_for_wires(num_events, (const cl_event *)list.wires);
    wire_list_clear(&list);
    return status;
}

/* When the host cannot tell, the command has failed: a loop that polls must end. */
static cl_int execution_status(cl_event event)
{
    cl_int status = event->status;

    if (status <= CL_COMPLETE || event->type == CL_COMMAND_USER)
        return status;

    cl_event wire = WIRE(event);
    cl_int failure = remote_vgpuClPollEvents(1, &wire, &status);
    if (failure)
        status = failure;
    if (status <= CL_COMPLETE) {
        pending_settle();
        event->status = status;
    }
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(event, &event_class))
        return CL_INVALID_EVENT;
    switch (param_name) {
    case CL_EVENT_COMMAND_QUEUE:
        return ANSWER(&answer, cl_command_queue, event->base.parent);
    case CL_EVENT_CONTEXT:
        return ANSWER(&answer, cl_context, event->base.context);
    case CL_EVENT_COMMAND_TYPE:
        return ANSWER(&answer, cl_command_type, event->type);
    case CL_EVENT_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, event->base.references);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        return ANSWER(&answer, cl_int, execution_status(event));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(event, &event_class))
        return CL_INVALID_EVENT;
    /* Without device queues a command has no children, and OpenCL 1.2 does not know the name. */
    if (param_name == CL_PROFILING_COMMAND_COMPLETE)
        param_name = CL_PROFILING_COMMAND_END;

    cl_int status = answer_from_host(&answer, QUERY(QUERY_PROFILE, event, param_name));
    if (!status)
        pending_settle();
    return status;
}

static void call_back(Listener *base, cl_int status, const char *text)
{
    const EventListener *listener = (EventListener *)base;

    (void)text;
    listener->function(listener->event, status, listener->user_data);
    object_drop(listener->event);
}

cl_int clSetEventCallback(cl_event event, cl_int command_exec_callback_type,
                          EventFunction pfn_notify, void *user_data)
{
    if (!is_a(event, &event_class))
        return CL_INVALID_EVENT;
    if (!pfn_notify || command_exec_callback_type < CL_COMPLETE ||
        command_exec_callback_type > CL_SUBMITTED)
        return CL_INVALID_VALUE;

    EventListener *listener = malloc(sizeof *listener);
    if (!listener)
        return CL_OUT_OF_HOST_MEMORY;
    *listener = (EventListener){{.notify = call_back, .calls_application = true},
                                object_hold(event),
                                pfn_notify,
                                user_data};

    cl_int status = listener_watch(&listener->base, WIRE(event), command_exec_callback_type);
    if (status)
        object_drop(event);
    return status;
}

/* SPDX-License-Identifier: MIT */
/* Events: their statuses, their callbacks, and commands that have nothing but an event. */
#include "host.h"

cl_int host_vgpuClPollEvents(cl_uint count, const cl_event *events, cl_int *statuses)
{
    cl_int status = events && statuses ? CL_SUCCESS : CL_INVALID_VALUE;

    for (cl_uint i = count; !status && i-- > 0;)
        status = host_cl->clGetEventInfo(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS,
                                         sizeof statuses[i], &statuses[i], NULL);
    return status;
}

static void CL_CALLBACK report_status(G_GNUC_UNUSED cl_event event, cl_int status, void *cookie)
{
    send_notice(cookie, status);
}

cl_int host_vgpuClWatchEvent(cl_event event, cl_int status, uint64_t cookie)
{
    return host_cl->clSetEventCallback(event, status, report_status, cookie_to_pointer(cookie));
}

cl_int host_vgpuClAwaitEvent(cl_event event)
{
    return host_cl->clWaitForEvents(1, &event);
}

cl_int host_vgpuClEnqueueNothing(cl_command_queue queue, cl_uint n_waits, const cl_event *waits,
                                 cl_event *event)
{
    cl_command_queue_properties properties;
    cl_int status = host_cl->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties,
                                                   &properties, NULL);

    if (status)
        return status;
    if (n_waits || !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        return host_cl->clEnqueueMarkerWithWaitList(queue, n_waits, waits, event);

    /* Without a list the marker would wait for all earlier commands, so it gets a trivial one. */
    cl_context context = NULL;
    host_cl->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_event done = host_cl->clCreateUserEvent(context, &status);
    if (status)
        return status;
    host_cl->clSetUserEventStatus(done, CL_COMPLETE);
    status = host_cl->clEnqueueMarkerWithWaitList(queue, 1, &done, event);
    host_cl->clReleaseEvent(done);
    return status;
}

/* SPDX-License-Identifier: MIT */
#include "info.h"
#include "opencl-policy.h"
#include "pending.h"

#define HOST_QUEUE_FLAGS (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
#define DEVICE_QUEUE_FLAGS (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)

static bool destroy_queue(void *object)
{
    cl_command_queue queue = object;

    if (WIRE(queue))
        remote_clReleaseCommandQueue(WIRE(queue));
    return true;
}

const Class queue_class = {sizeof(struct _cl_command_queue), CL_INVALID_COMMAND_QUEUE,
                           destroy_queue};

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, errcode_ret);
    if (!device_list_covers(&context->list, device))
        return fail(CL_INVALID_DEVICE, errcode_ret);
    if (properties & ~(cl_bitfield)(HOST_QUEUE_FLAGS | DEVICE_QUEUE_FLAGS))
        return fail(CL_INVALID_VALUE, errcode_ret);
    if (properties & DEVICE_QUEUE_FLAGS)
        return fail(CL_INVALID_QUEUE_PROPERTIES, errcode_ret);

    cl_command_queue queue = object_new(&queue_class, context, device);
    if (!queue)
        return fail(CL_OUT_OF_HOST_MEMORY, errcode_ret);
    queue->flags = properties;

    cl_command_queue wire = NULL;
    cl_int status = remote_clCreateCommandQueue(WIRE(context), WIRE(device), properties, &wire);
    return object_publish(queue, wire, status, errcode_ret);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *errcode_ret)
{
    cl_command_queue_properties flags = 0;
    size_t at = 0;

    for (; properties && properties[at]; at += 2) {
        if (properties[at] == CL_QUEUE_SIZE) /* only a device queue has one */
            return fail(CL_INVALID_QUEUE_PROPERTIES, errcode_ret);
        if (properties[at] != CL_QUEUE_PROPERTIES || at > 0)
            return fail(CL_INVALID_VALUE, errcode_ret);
        flags = properties[at + 1];
    }

    cl_command_queue queue = clCreateCommandQueue(context, device, flags, errcode_ret);
    return queue ? object_publish(queue, WIRE(queue),
                                  object_keep_properties(queue, properties, at + 1), errcode_ret)
                 : NULL;
}

cl_int clRetainCommandQueue(cl_command_queue command_queue)
{
    return object_retain(command_queue, &queue_class);
}

cl_int clReleaseCommandQueue(cl_command_queue command_queue)
{
    if (!is_a(command_queue, &queue_class))
        return CL_INVALID_COMMAND_QUEUE;
    /* Its transfers keep it alive, and nobody may ask after them again. */
    pending_watch(command_queue, true);
    post_clFlush(WIRE(command_queue));
    object_drop(command_queue);
    return CL_SUCCESS;
}

cl_int clFlush(cl_command_queue command_queue)
{
    if (!is_a(command_queue, &queue_class))
        return CL_INVALID_COMMAND_QUEUE;
    pending_watch(command_queue, false);
    return post_clFlush(WIRE(command_queue));
}

cl_int clFinish(cl_command_queue command_queue)
{
    if (!is_a(command_queue, &queue_class))
        return CL_INVALID_COMMAND_QUEUE;
    if (command_queue->waited_on_events && !open_user_events)
        command_queue->waited_on_events = false;

    uint64_t mark = pending_mark();
    cl_int status = remote_clFinish(WIRE(command_queue));
    pending_settle_queue(status ? NULL : command_queue, mark);
    return status;
}

cl_int clGetCommandQueueInfo(cl_command_queue command_queue, cl_command_queue_info param_name,
                             size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(command_queue, &queue_class))
        return CL_INVALID_COMMAND_QUEUE;
    switch (param_name) {
    case CL_QUEUE_CONTEXT:
        return ANSWER(&answer, cl_context, command_queue->base.context);
    case CL_QUEUE_DEVICE:
        return ANSWER(&answer, cl_device_id, command_queue->base.parent);
    case CL_QUEUE_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, command_queue->base.references);
    case CL_QUEUE_PROPERTIES:
        return ANSWER(&answer, cl_command_queue_properties, command_queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return answer_value(&answer, command_queue->base.properties);
    case CL_QUEUE_DEVICE_DEFAULT:
        return ANSWER(&answer, cl_command_queue, NULL);
    case CL_QUEUE_SIZE:
        return CL_INVALID_COMMAND_QUEUE;
    default:
        return CL_INVALID_VALUE;
    }
}

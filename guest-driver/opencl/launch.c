/* SPDX-License-Identifier: MIT */
/* Setting arguments and launching: the two calls that must not wait once they are known to work. */
#include "command.h"
#include "kernel.h"
#include "protocol/codec.h"

/* Far beyond any device's CL_DEVICE_MAX_PARAMETER_SIZE. */
#define MAX_VALUE_SIZE ((size_t)64 << 10)

static cl_int ask_host(cl_kernel kernel, cl_uint index, size_t size, const void *value,
                       cl_mem memory, cl_sampler sampler)
{
    return remote_vgpuClSetArg(WIRE(kernel), index, size, value, memory, sampler);
}

static cl_int resize_value(cl_kernel kernel, cl_uint index, size_t size)
{
    size_t place = kernel->args[index].place;
    size_t old_room = vgpu_round_up(kernel->sizes[index], VGPU_CL_VALUE_ALIGN);
    size_t new_room = vgpu_round_up(size, VGPU_CL_VALUE_ALIGN);
    char *values = realloc(kernel->values, kernel->values_size + new_room);

    if (!values)
        return CL_OUT_OF_HOST_MEMORY;
    memmove(values + place + new_room, values + place + old_room,
            kernel->values_size - place - old_room);
    memset(values + place, 0, new_room);
    kernel->values = values;
    kernel->values_size += new_room - old_room;
    for (cl_uint i = index + 1; i < kernel->n_args; i++)
        if (kernel->args[i].kind == VGPU_CL_ARG_VALUE)
            kernel->args[i].place += new_room - old_room;
    return CL_SUCCESS;
}

static cl_int set_value(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (!value)
        return CL_INVALID_ARG_VALUE;
    if (!size || size > MAX_VALUE_SIZE)
        return CL_INVALID_ARG_SIZE;
    if (size != kernel->sizes[index]) {
        cl_int status = ask_host(kernel, index, size, value, NULL, NULL);

        if (!status)
            status = resize_value(kernel, index, size);
        if (status)
            return status;
    }
    memcpy(kernel->values + kernel->args[index].place, value, size);
    return CL_SUCCESS;
}

static cl_int set_local(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (value)
        return CL_INVALID_ARG_VALUE;
    if (!size)
        return CL_INVALID_ARG_SIZE;
    if (size == kernel->sizes[index])
        return CL_SUCCESS;
    kernel->n_known = 0; /* it may no longer fit */
    return ask_host(kernel, index, size, NULL, NULL, NULL);
}

static cl_int set_memory(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    Argument *arg = &kernel->args[index];
    cl_mem memory = NULL;

    if (!size || (value && size != sizeof(cl_mem)))
        return CL_INVALID_ARG_SIZE;
    if (value)
        memcpy((void *)&memory, value, sizeof(cl_mem));
    if (memory && !is_a(memory, &memory_class))
        return CL_INVALID_MEM_OBJECT;

    cl_mem wire = memory ? WIRE(memory) : NULL;
    bool is_plain = is_buffer(memory) && memory->base.context == kernel->base.context;
    if (!is_plain || !arg->takes_buffer) {
        cl_int status = ask_host(kernel, index, size, NULL, wire, NULL);

        if (status)
            return status;
        arg->takes_buffer |= is_plain;
    }
    if (wire != kernel->memories[arg->place] && !is_plain)
        kernel->has_new_memory = true;
    if (memory && !memory->used && !memory->was_argument) {
        kernel->has_new_memory = true;
        memory->was_argument = true;
    }
    kernel->memories[arg->place] = wire;
    return CL_SUCCESS;
}

static cl_int set_sampler(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_sampler sampler;

    if (!value)
        return CL_INVALID_ARG_VALUE;
    if (size != sizeof(cl_sampler))
        return CL_INVALID_ARG_SIZE;
    memcpy((void *)&sampler, value, sizeof(cl_sampler));
    if (!is_a(sampler, &sampler_class) || sampler->base.context != kernel->base.context)
        return CL_INVALID_SAMPLER;
    kernel->samplers[kernel->args[index].place] = WIRE(sampler);
    return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value)
{
    cl_int status = CL_INVALID_ARG_VALUE;

    if (!is_a(kernel, &kernel_class))
        return CL_INVALID_KERNEL;
    if (arg_index >= kernel->n_args)
        return CL_INVALID_ARG_INDEX;
    switch (kernel->args[arg_index].kind) {
    case VGPU_CL_ARG_VALUE:
        status = set_value(kernel, arg_index, arg_size, arg_value);
        break;
    case VGPU_CL_ARG_MEMORY:
        status = set_memory(kernel, arg_index, arg_size, arg_value);
        break;
    case VGPU_CL_ARG_SAMPLER:
        status = set_sampler(kernel, arg_index, arg_size, arg_value);
        break;
    case VGPU_CL_ARG_LOCAL:
        status = set_local(kernel, arg_index, arg_size, arg_value);
        break;
    case VGPU_CL_ARG_UNSUPPORTED:
        break;
    }
    if (status)
        return status;
    kernel->n_unset -= !kernel->sizes[arg_index];
    kernel->sizes[arg_index] = arg_size;
    kernel->version++;
    return CL_SUCCESS;
}

static KnownLaunch *find_known(cl_kernel kernel, cl_device_id device, const VgpuClRange *range)
{
    for (unsigned i = 0; i < kernel->n_known && i < COUNT_OF(kernel->known); i++) {
        KnownLaunch *known = &kernel->known[i];

        if (known->device == device && known->range.dimensions == range->dimensions &&
            known->range.has_local == range->has_local &&
            !memcmp(known->range.local, range->local, sizeof range->local))
            return known;
    }
    return NULL;
}

/* Whole work-groups of a size that worked, within a range that worked, work again. */
static bool is_known(cl_kernel kernel, cl_device_id device, const VgpuClRange *range)
{
    pthread_mutex_lock(&kernel->lock);
    const KnownLaunch *known = kernel->has_new_memory ? NULL : find_known(kernel, device, range);
    for (cl_uint i = 0; known && i < range->dimensions; i++) {
        size_t size = range->global[i];
        size_t reach = known->range.global[i];

        if (!size || size > reach || range->offset[i] > reach - size ||
            (range->local[i] && size % range->local[i]))
            known = NULL;
    }
    pthread_mutex_unlock(&kernel->lock);
    return known;
}

static void remember(cl_kernel kernel, cl_device_id device, const VgpuClRange *range)
{
    for (cl_uint i = 0; i < range->dimensions; i++)
        if (!range->global[i]) /* the host has checked nothing */
            return;

    pthread_mutex_lock(&kernel->lock);
    KnownLaunch *known = find_known(kernel, device, range);
    if (!known) {
        known = &kernel->known[kernel->n_known++ % COUNT_OF(kernel->known)];
        *known = (KnownLaunch){device, *range};
    }
    for (cl_uint i = 0; i < range->dimensions; i++)
        if (known->range.global[i] < range->offset[i] + range->global[i])
            known->range.global[i] = range->offset[i] + range->global[i];
    kernel->has_new_memory = false;
    pthread_mutex_unlock(&kernel->lock);
}

static cl_int launch(Command *command, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local)
{
    VgpuClRange range = {.dimensions = dimensions, .has_local = local != NULL};
    cl_device_id device = command->queue->base.parent;

    if (!is_a(kernel, &kernel_class))
        return CL_INVALID_KERNEL;
    if (kernel->base.context != command->queue->base.context)
        return CL_INVALID_CONTEXT;
    if (dimensions < 1 || dimensions > COUNT_OF(range.global))
        return CL_INVALID_WORK_DIMENSION;
    if (kernel->n_unset)
        return CL_INVALID_KERNEL_ARGS;
    for (cl_uint i = 0; i < dimensions; i++) {
        range.offset[i] = offset ? offset[i] : 0;
        range.global[i] = global ? global[i] : 0;
        range.local[i] = local ? local[i] : 0;
    }

    bool valid = is_known(kernel, device, &range);
    cl_int status = POST_IF(valid, vgpuClLaunch, WIRE(command->queue), WIRE(kernel), &range,
                            kernel->version, kernel->n_args, kernel->sizes, kernel->values_size,
                            kernel->values, kernel->n_memories, kernel->memories,
                            kernel->n_samplers, kernel->samplers, COMMAND_EVENTS(command));
    if (!status && !valid)
        remember(kernel, device, &range);
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, EVENT_PARAMETERS)
{
    return ENQUEUE(CL_COMMAND_NDRANGE_KERNEL, launch(&command, kernel, work_dim, global_work_offset,
                                                     global_work_size, local_work_size));
}

cl_int clEnqueueTask(cl_command_queue command_queue, cl_kernel kernel, EVENT_PARAMETERS)
{
    const size_t one = 1;

    return ENQUEUE(CL_COMMAND_TASK, launch(&command, kernel, 1, NULL, &one, &one));
}

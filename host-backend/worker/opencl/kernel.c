/* SPDX-License-Identifier: MIT */
/*
 * Kernels and launches. clSetKernelArg() reads some arguments as pointers to objects, so the worker
 * finds out for itself which those are, and lets only translated handles into them.
 */
#include "host.h"

struct VgpuClKernel {
    cl_kernel host;
    GMutex lock; /* from setting the arguments to the launch */
    /* The arguments in `host` are current while these match the launch's and host_releases. */
    uint64_t version;
    uint64_t releases;
    cl_uint n_args;
    cl_uchar kinds[];
};

/*
 * Without argument information, as in most programs made from binaries, the errors that the
 * standard prescribes for a null object and for no value at all tell the kinds apart.
 */
static VgpuClArgKind probe_kind(cl_kernel kernel, cl_uint index)
{
    const void *null_object = NULL;
    cl_int status = host_cl->clSetKernelArg(kernel, index, sizeof null_object, &null_object);

    if (status == CL_INVALID_SAMPLER)
        return VGPU_CL_ARG_SAMPLER;
    if (status == CL_INVALID_MEM_OBJECT)
        return VGPU_CL_ARG_MEMORY;

    gboolean is_pointer = !host_cl->clSetKernelArg(kernel, index, sizeof null_object, NULL);
    switch (status) {
    case CL_SUCCESS:
        return is_pointer ? VGPU_CL_ARG_MEMORY : VGPU_CL_ARG_VALUE;
    case CL_INVALID_ARG_SIZE:
        return is_pointer ? VGPU_CL_ARG_LOCAL : VGPU_CL_ARG_VALUE;
    case CL_INVALID_ARG_VALUE:
        return is_pointer ? VGPU_CL_ARG_LOCAL : VGPU_CL_ARG_MEMORY;
    default:
        return VGPU_CL_ARG_UNSUPPORTED;
    }
}

static VgpuClArgKind find_kind(cl_kernel kernel, cl_uint index)
{
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    char type[sizeof "sampler_t"] = "";

    if (host_cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space,
                                    &space, NULL))
        return probe_kind(kernel, index);
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL)
        return VGPU_CL_ARG_LOCAL;

    host_cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    if (!memcmp(type, "sampler_t", sizeof type))
        return VGPU_CL_ARG_SAMPLER;

    host_cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access,
                                &access, NULL);
    if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE || access != CL_KERNEL_ARG_ACCESS_NONE)
        return VGPU_CL_ARG_MEMORY;

    /* A typedef can hide an object's type. */
    const void *null_object = NULL;
    switch (host_cl->clSetKernelArg(kernel, index, sizeof null_object, &null_object)) {
    case CL_SUCCESS:
    case CL_INVALID_ARG_SIZE:
        return VGPU_CL_ARG_VALUE;
    case CL_INVALID_SAMPLER:
        return VGPU_CL_ARG_SAMPLER;
    default:
        return VGPU_CL_ARG_UNSUPPORTED;
    }
}

/* Takes a kernel of its own for the questions, which leave arguments set. */
static cl_int study_kernel(cl_program program, const char *name, vgpu_cl_kernel *kernel)
{
    cl_uint n_args;
    cl_int status;
    cl_kernel trial = host_cl->clCreateKernel(program, name, &status);

    if (status)
        return status;
    status = host_cl->clGetKernelInfo(trial, CL_KERNEL_NUM_ARGS, sizeof n_args, &n_args, NULL);
    if (!status) {
        *kernel = g_malloc0(sizeof **kernel + n_args);
        (*kernel)->n_args = n_args;
        for (cl_uint i = 0; i < n_args; i++)
            (*kernel)->kinds[i] = find_kind(trial, i);
    }
    host_cl->clReleaseKernel(trial);
    return status;
}

cl_int host_vgpuClCreateKernel(cl_program program, const char *name, cl_uint *n_args,
                               vgpu_cl_kernel *kernel)
{
    vgpu_cl_kernel made = NULL;
    cl_int status =
        name && n_args && kernel ? study_kernel(program, name, &made) : CL_INVALID_VALUE;

    if (status)
        return status;
    made->host = host_cl->clCreateKernel(program, name, &status);
    if (status) {
        g_free(made);
        return status;
    }
    g_mutex_init(&made->lock);
    *n_args = made->n_args;
    *kernel = made;
    return CL_SUCCESS;
}

cl_int host_vgpuClReleaseKernel(vgpu_cl_kernel kernel)
{
    if (!kernel)
        return CL_INVALID_KERNEL;

    cl_int status = host_cl->clReleaseKernel(kernel->host);
    if (!status) {
        g_mutex_clear(&kernel->lock);
        g_free(kernel);
    }
    return status;
}

cl_int host_vgpuClGetArgKinds(vgpu_cl_kernel kernel, cl_uint n_args, cl_uchar *kinds)
{
    if (!kernel || !kinds || n_args != kernel->n_args)
        return CL_INVALID_VALUE;
    memcpy(kinds, kernel->kinds, n_args);
    return CL_SUCCESS;
}

cl_int host_vgpuClGetKernelInfo(vgpu_cl_kernel kernel, cl_uint name, size_t capacity, void *value,
                                size_t *size)
{
    if (!kernel)
        return CL_INVALID_KERNEL;
    return host_cl->clGetKernelInfo(kernel->host, name, capacity, value, size);
}

cl_int host_vgpuClGetArgInfo(vgpu_cl_kernel kernel, cl_uint index, cl_uint name, size_t capacity,
                             void *value, size_t *size)
{
    if (!kernel)
        return CL_INVALID_KERNEL;
    return host_cl->clGetKernelArgInfo(kernel->host, index, name, capacity, value, size);
}

cl_int host_vgpuClGetWorkGroupInfo(vgpu_cl_kernel kernel, cl_device_id device, cl_uint name,
                                   size_t capacity, void *value, size_t *size)
{
    if (!kernel)
        return CL_INVALID_KERNEL;
    return host_cl->clGetKernelWorkGroupInfo(kernel->host, device, name, capacity, value, size);
}

static cl_int set_object(vgpu_cl_kernel kernel, cl_uint index, size_t size, const void *object)
{
    if (object && size != sizeof object)
        return CL_INVALID_ARG_SIZE;
    return host_cl->clSetKernelArg(kernel->host, index, size, object ? &object : NULL);
}

static cl_int set_arg(vgpu_cl_kernel kernel, cl_uint index, size_t size, const void *value,
                      cl_mem memory, cl_sampler sampler)
{
    switch (kernel->kinds[index]) {
    case VGPU_CL_ARG_VALUE:
        return host_cl->clSetKernelArg(kernel->host, index, size, value);
    case VGPU_CL_ARG_MEMORY:
        return set_object(kernel, index, size, memory);
    case VGPU_CL_ARG_SAMPLER:
        return set_object(kernel, index, size, sampler);
    case VGPU_CL_ARG_LOCAL:
        return set_object(kernel, index, size, NULL);
    default:
        return CL_INVALID_ARG_VALUE;
    }
}

cl_int host_vgpuClSetArg(vgpu_cl_kernel kernel, cl_uint index, size_t size, const void *value,
                         cl_mem memory, cl_sampler sampler)
{
    if (!kernel || index >= kernel->n_args)
        return CL_INVALID_ARG_INDEX;

    g_mutex_lock(&kernel->lock);
    kernel->releases = 0;
    cl_int status = set_arg(kernel, index, size, value, memory, sampler);
    g_mutex_unlock(&kernel->lock);
    return status;
}

typedef struct Arguments {
    const size_t *sizes;
    VgpuReader values;
    VgpuReader memories;
    VgpuReader samplers;
} Arguments;

static VgpuReader array_reader(const void *array, size_t size)
{
    return vgpu_cursor((void *)array, array ? size : 0);
}

static cl_int set_all_args(vgpu_cl_kernel kernel, Arguments *args)
{
    G_STATIC_ASSERT(VGPU_CL_VALUE_ALIGN == 8); /* a cursor's step */
    cl_int status = CL_SUCCESS;

    for (cl_uint i = 0; i < kernel->n_args && !status; i++) {
        const void *value = NULL;
        cl_mem memory = NULL;
        cl_sampler sampler = NULL;

        if (kernel->kinds[i] == VGPU_CL_ARG_VALUE)
            value = vgpu_claim(&args->values, args->sizes[i], 1);
        else if (kernel->kinds[i] == VGPU_CL_ARG_MEMORY)
            vgpu_get(&args->memories, &memory, 1, sizeof(cl_mem));
        else if (kernel->kinds[i] == VGPU_CL_ARG_SAMPLER)
            vgpu_get(&args->samplers, &sampler, 1, sizeof(cl_sampler));
        if (args->values.failed || args->memories.failed || args->samplers.failed)
            return CL_INVALID_KERNEL_ARGS;
        status = set_arg(kernel, i, args->sizes[i], value, memory, sampler);
    }
    return status;
}

cl_int host_vgpuClLaunch(cl_command_queue queue, vgpu_cl_kernel kernel, const VgpuClRange *range,
                         uint64_t version, cl_uint n_args, const size_t *sizes, size_t values_size,
                         const void *values, cl_uint n_memories, const cl_mem *memories,
                         cl_uint n_samplers, const cl_sampler *samplers, cl_uint n_waits,
                         const cl_event *waits, cl_event *event)
{
    if (!kernel || n_args != kernel->n_args || (n_args && !sizes))
        return CL_INVALID_KERNEL_ARGS;
    if (!range || range->dimensions > G_N_ELEMENTS(range->global))
        return CL_INVALID_WORK_DIMENSION;

    gboolean has_offset = range->offset[0] || range->offset[1] || range->offset[2];
    uint64_t releases = host_releases;
    cl_int status = CL_SUCCESS;

    g_mutex_lock(&kernel->lock);
    if (kernel->version != version || kernel->releases != releases) {
        Arguments args = {sizes, array_reader(values, values_size),
                          array_reader(memories, n_memories * sizeof(cl_mem)),
                          array_reader(samplers, n_samplers * sizeof(cl_sampler))};

        status = set_all_args(kernel, &args);
        kernel->version = version;
        kernel->releases = status ? 0 : releases;
    }
    if (!status)
        status = host_cl->clEnqueueNDRangeKernel(
            queue, kernel->host, range->dimensions, has_offset ? range->offset : NULL,
            range->global, range->has_local ? range->local : NULL, n_waits, waits, event);
    g_mutex_unlock(&kernel->lock);
    return status;
}

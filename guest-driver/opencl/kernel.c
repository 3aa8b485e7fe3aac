/* SPDX-License-Identifier: MIT */
/* Creating kernels, and asking about them. */
#include "kernel.h"

#include "info.h"

static bool destroy_kernel(void *object)
{
    cl_kernel kernel = object;
    cl_program program = kernel->base.parent;

    if (WIRE(kernel))
        post_vgpuClReleaseKernel(WIRE(kernel));
    program->n_kernels--;
    pthread_mutex_destroy(&kernel->lock);
    free(kernel->name);
    free(kernel->args);
    free(kernel->sizes);
    free(kernel->values);
    free((void *)kernel->memories);
    free((void *)kernel->samplers);
    return true;
}

const Class kernel_class = {sizeof(struct _cl_kernel), CL_INVALID_KERNEL, destroy_kernel};

static cl_int learn_arguments(cl_kernel kernel)
{
    size_t room = (size_t)kernel->n_args + 1;
    cl_uchar *kinds = calloc(room, sizeof *kinds);
    cl_int status = CL_OUT_OF_HOST_MEMORY;

    kernel->n_unset = kernel->n_args;
    kernel->args = calloc(room, sizeof *kernel->args);
    kernel->sizes = calloc(room, sizeof *kernel->sizes);
    kernel->memories = (cl_mem *)calloc(room, sizeof(cl_mem));
    kernel->samplers = (cl_sampler *)calloc(room, sizeof(cl_sampler));
    if (kinds && kernel->args && kernel->sizes && kernel->memories && kernel->samplers)
        status = remote_vgpuClGetArgKinds(WIRE(kernel), kernel->n_args, kinds);
    for (cl_uint i = 0; i < kernel->n_args && !status; i++) {
        kernel->args[i].kind = kinds[i];
        if (kinds[i] == VGPU_CL_ARG_MEMORY)
            kernel->args[i].place = kernel->n_memories++;
        else if (kinds[i] == VGPU_CL_ARG_SAMPLER)
            kernel->args[i].place = kernel->n_samplers++;
    }
    free(kinds);
    return status;
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    if (!is_a(program, &program_class))
        return fail(CL_INVALID_PROGRAM, errcode_ret);
    if (!kernel_name)
        return fail(CL_INVALID_VALUE, errcode_ret);

    cl_kernel kernel = object_new(&kernel_class, program->base.context, program);
    if (!kernel)
        return fail(CL_OUT_OF_HOST_MEMORY, errcode_ret);
    program->n_kernels++;
    pthread_mutex_init(&kernel->lock, NULL);
    kernel->name = strdup(kernel_name);

    vgpu_cl_kernel wire = NULL;
    cl_int status =
        kernel->name ? remote_vgpuClCreateKernel(WIRE(program), kernel_name, &kernel->n_args, &wire)
                     : CL_OUT_OF_HOST_MEMORY;
    if (!status) {
        WIRE(kernel) = wire;
        status = learn_arguments(kernel);
    }
    return object_publish(kernel, wire, status, errcode_ret);
}

/* `names` has a semicolon between two names. */
static cl_int create_all(cl_program program, char *names, cl_uint count, cl_kernel *kernels)
{
    cl_int status = CL_SUCCESS;
    cl_uint made = 0;

    for (; made < count && !status; made++)
        kernels[made] = clCreateKernel(program, strsep(&names, ";"), &status);
    while (status && made > 0)
        object_drop(kernels[--made]);
    return status;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret)
{
    size_t count = 0;
    Value *names = NULL;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);

    if (!status && kernels && num_kernels < count)
        status = CL_INVALID_VALUE;
    if (!status && kernels && count)
        status = query_fetch(QUERY(QUERY_PROGRAM, program, CL_PROGRAM_KERNEL_NAMES), &names);
    if (names)
        status = create_all(program, names->bytes, count, kernels);
    if (!status && num_kernels_ret)
        *num_kernels_ret = count;
    free(names);
    return status;
}

static cl_int copy_arguments(cl_kernel to, cl_kernel from)
{
    cl_int status = CL_SUCCESS;

    for (cl_uint i = 0; i < from->n_args && !status; i++) {
        const Argument *arg = &from->args[i];

        if (!from->sizes[i])
            continue;
        if (arg->kind == VGPU_CL_ARG_VALUE || arg->kind == VGPU_CL_ARG_LOCAL) {
            status =
                clSetKernelArg(to, i, from->sizes[i],
                               arg->kind == VGPU_CL_ARG_VALUE ? from->values + arg->place : NULL);
        } else {
            to->sizes[i] = from->sizes[i];
            to->n_unset--;
        }
    }
    memcpy((void *)to->memories, (void *)from->memories, from->n_memories * sizeof(cl_mem));
    memcpy((void *)to->samplers, (void *)from->samplers, from->n_samplers * sizeof(cl_sampler));
    return status;
}

cl_kernel clCloneKernel(cl_kernel source_kernel, cl_int *errcode_ret)
{
    if (!is_a(source_kernel, &kernel_class))
        return fail(CL_INVALID_KERNEL, errcode_ret);

    cl_kernel clone = clCreateKernel(source_kernel->base.parent, source_kernel->name, errcode_ret);
    if (!clone)
        return NULL;
    return object_publish(clone, WIRE(clone), copy_arguments(clone, source_kernel), errcode_ret);
}

DEFINE_RETAIN_AND_RELEASE(Kernel, cl_kernel, kernel, kernel_class)

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(kernel, &kernel_class))
        return CL_INVALID_KERNEL;
    switch (param_name) {
    case CL_KERNEL_FUNCTION_NAME:
        return answer_text(&answer, kernel->name);
    case CL_KERNEL_NUM_ARGS:
        return ANSWER(&answer, cl_uint, kernel->n_args);
    case CL_KERNEL_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, kernel->base.references);
    case CL_KERNEL_CONTEXT:
        return ANSWER(&answer, cl_context, kernel->base.context);
    case CL_KERNEL_PROGRAM:
        return ANSWER(&answer, cl_program, kernel->base.parent);
    default:
        return answer_constant(&answer, QUERY(QUERY_KERNEL, kernel, param_name));
    }
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint arg_indx, cl_kernel_arg_info param_name,
                          size_t param_value_size, void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(kernel, &kernel_class))
        return CL_INVALID_KERNEL;
    if (arg_indx >= kernel->n_args)
        return CL_INVALID_ARG_INDEX;
    if (((cl_program)kernel->base.parent)->hides_arg_info)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    return answer_constant(&answer, QUERY(QUERY_ARG, kernel, param_name, .index = arg_indx));
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};
    const Query *query = QUERY(QUERY_WORK_GROUP, kernel, param_name, .device = device);

    if (!is_a(kernel, &kernel_class))
        return CL_INVALID_KERNEL;

    const DeviceList *list = &kernel->base.context->list;
    if (device && !device_list_covers(list, device))
        return CL_INVALID_DEVICE;

    /* Local memory depends on the arguments, and the cache does not tell devices apart. */
    if (param_name == CL_KERNEL_LOCAL_MEM_SIZE || list->count > 1 || device != list->devices[0])
        return answer_from_host(&answer, query);
    return answer_constant(&answer, query);
}

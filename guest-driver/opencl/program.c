/* SPDX-License-Identifier: MIT */
/* Creating programs, and asking about them. */
#include "program.h"

#include "info.h"

static bool destroy_program(void *object)
{
    cl_program program = object;

    if (WIRE(program))
        post_clReleaseProgram(WIRE(program));
    device_list_clear(&program->list);
    free(program->source);
    free(program->host_source);
    return true;
}

const Class program_class = {sizeof(struct _cl_program), CL_INVALID_PROGRAM, destroy_program};

cl_int check_devices(const DeviceList *allowed, cl_uint n_devices, const cl_device_id *devices)
{
    if (!n_devices != !devices)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < n_devices; i++)
        if (!device_list_covers(allowed, devices[i]))
            return CL_INVALID_DEVICE;
    return CL_SUCCESS;
}

cl_program program_new(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                       cl_int *status)
{
    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, status);
    *status = check_devices(&context->list, n_devices, devices);
    if (*status)
        return NULL;

    cl_program program = object_new(&program_class, context, NULL);
    if (!program)
        return fail(CL_OUT_OF_HOST_MEMORY, status);

    cl_int listed =
        devices ? device_list_init(&program->list, n_devices, devices)
                : device_list_init(&program->list, context->list.count, context->list.devices);
    return object_publish(program, NULL, listed, status);
}

static size_t part_length(const char **strings, const size_t *lengths, cl_uint index)
{
    return lengths && lengths[index] ? strnlen(strings[index], lengths[index])
                                     : strlen(strings[index]);
}

static cl_int join_source(cl_uint count, const char **strings, const size_t *lengths, char **source)
{
    size_t size = 1;

    if (!count || !strings)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        if (!strings[i])
            return CL_INVALID_VALUE;
        size += part_length(strings, lengths, i);
    }

    char *end = *source = calloc(1, size);
    for (cl_uint i = 0; end && i < count; i++)
        end = mempcpy(end, strings[i], part_length(strings, lengths, i));
    return end ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    cl_int status;
    cl_program wire = NULL;
    cl_program program = program_new(context, 0, NULL, &status);

    if (!program)
        return fail(status, errcode_ret);
    status = join_source(count, strings, lengths, &program->source);
    if (!status)
        status = remote_vgpuClCreateProgram(WIRE(context), program->source, &wire);
    return object_publish(program, wire, status, errcode_ret);
}

static cl_int load_binaries(cl_program program, const size_t *lengths,
                            const unsigned char **binaries, cl_int *statuses, cl_program *wire)
{
    const DeviceList *list = &program->list;
    cl_int status = CL_SUCCESS;
    size_t size = 0;

    for (cl_uint i = 0; i < list->count; i++) {
        bool is_there = lengths[i] && binaries[i] && lengths[i] <= VGPU_MAX_PAYLOAD;

        if (statuses)
            statuses[i] = is_there ? CL_SUCCESS : CL_INVALID_VALUE;
        if (!is_there)
            status = CL_INVALID_VALUE;
        size += lengths[i];
    }
    if (status || !size)
        return CL_INVALID_VALUE;

    char *joined = malloc(size);
    char *end = joined;
    if (!joined)
        return CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; i < list->count; i++)
        end = mempcpy(end, binaries[i], lengths[i]);
    status = remote_vgpuClLoadProgram(WIRE(program->base.context), list->count, list->wires,
                                      lengths, size, joined, statuses, wire);
    free(joined);
    return status;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret)
{
    cl_int status;
    cl_program wire = NULL;
    cl_program program = program_new(context, num_devices, device_list, &status);

    if (!program)
        return fail(status, errcode_ret);
    status = device_list && lengths && binaries
                 ? load_binaries(program, lengths, binaries, binary_status, &wire)
                 : CL_INVALID_VALUE;
    return object_publish(program, wire, status, errcode_ret);
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint num_devices,
                                             const cl_device_id *device_list,
                                             const char *kernel_names, cl_int *errcode_ret)
{
    cl_int status;
    cl_program wire = NULL;
    cl_program program = program_new(context, num_devices, device_list, &status);

    if (!program)
        return fail(status, errcode_ret);
    status = device_list && kernel_names
                 ? remote_clCreateProgramWithBuiltInKernels(
                       WIRE(context), num_devices, program->list.wires, kernel_names, &wire)
                 : CL_INVALID_VALUE;
    return object_publish(program, wire, status, errcode_ret);
}

DEFINE_RETAIN_AND_RELEASE(Program, cl_program, program, program_class)

/* Both queries have one word for each device: a size to set, or the place for the binary. */
static cl_int answer_binaries(const Answer *answer, cl_program program, bool only_sizes)
{
    const DeviceList *list = &program->list;
    cl_int status = CL_SUCCESS;

    if (answer->value && answer->capacity < list->count * sizeof(size_t))
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; answer->value && i < list->count && !status; i++) {
        void *binary = only_sizes ? NULL : ((void **)answer->value)[i];
        size_t size = 0;

        status = remote_vgpuClGetBinary(WIRE(program), list->wires[i], 0, NULL, &size);
        if (only_sizes)
            ((size_t *)answer->value)[i] = size;
        else if (!status && binary && size)
            status = remote_vgpuClGetBinary(WIRE(program), list->wires[i], size, binary, &size);
    }
    if (!status && answer->size_ret)
        *answer->size_ret = list->count * sizeof(size_t);
    return status;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(program, &program_class))
        return CL_INVALID_PROGRAM;
    switch (param_name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, program->base.references);
    case CL_PROGRAM_CONTEXT:
        return ANSWER(&answer, cl_context, program->base.context);
    case CL_PROGRAM_NUM_DEVICES:
        return ANSWER(&answer, cl_uint, program->list.count);
    case CL_PROGRAM_DEVICES:
        return answer_devices(&answer, &program->list);
    case CL_PROGRAM_SOURCE:
        return answer_text(&answer, program->source ? program->source : "");
    case CL_PROGRAM_IL:
        return answer_value(&answer, NULL);
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
        return answer_binaries(&answer, program, param_name == CL_PROGRAM_BINARY_SIZES);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        return ANSWER(&answer, cl_bool, CL_FALSE);
    default:
        return answer_from_host(&answer, QUERY(QUERY_PROGRAM, program, param_name));
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};
    const Query *query = QUERY(QUERY_BUILD, program, param_name, .device = device);
    Value *options;

    if (!is_a(program, &program_class))
        return CL_INVALID_PROGRAM;
    if (!device_list_covers(&program->base.context->list, device))
        return CL_INVALID_DEVICE;
    if (param_name != CL_PROGRAM_BUILD_OPTIONS)
        return answer_from_host(&answer, query);

    cl_int status = query_fetch(query, &options);
    if (status)
        return status;

    /* The host may have trimmed the space after the worker's own option. */
    const char *text = options->bytes;
    size_t own = strlen(VGPU_CL_OPTIONS_PREFIX) - 1;
    if (!strncmp(text, VGPU_CL_OPTIONS_PREFIX, own))
        text += own + (text[own] == ' ');
    status = answer_text(&answer, text);
    free(options);
    return status;
}

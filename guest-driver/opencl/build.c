/* SPDX-License-Identifier: MIT */
/* Building, compiling and linking. Each ends, and calls its callback, before it returns. */
#include "command.h"
#include "includes.h"
#include "program.h"

typedef void(CL_CALLBACK *BuildFunction)(cl_program, void *);

/* The host's program is replaced if it was made from other text. */
static cl_int send_includes(cl_program program, const char *options, const Header *headers,
                            cl_uint n_headers)
{
    if (!program->source || !strstr(program->source, "include"))
        return CL_SUCCESS;

    char *text = expand_includes(program->source, options, headers, n_headers);
    if (!text)
        return CL_OUT_OF_HOST_MEMORY;

    cl_program wire = NULL;
    cl_int status = CL_SUCCESS;
    if (strcmp(text, program->host_source ? program->host_source : program->source) != 0)
        status = remote_vgpuClCreateProgram(WIRE(program->base.context), text, &wire);
    if (status || !wire) {
        free(text);
        return status;
    }
    post_clReleaseProgram(WIRE(program));
    WIRE(program) = wire;
    free(program->host_source);
    program->host_source = text;
    return CL_SUCCESS;
}

typedef struct Build {
    cl_uint n_devices;
    const cl_device_id *devices;
    const char *options;
    BuildFunction notify;
    void *user_data;
    bool only_compile;
    const Header *headers;
    cl_uint n_headers;
} Build;

static cl_int run_build(cl_program program, const Build *build)
{
    WireList devices;

    if (!is_a(program, &program_class))
        return CL_INVALID_PROGRAM;
    if (build->user_data && !build->notify)
        return CL_INVALID_VALUE;

    cl_int status = check_devices(&program->list, build->n_devices, build->devices);
    if (status)
        return status;
    if (program->n_kernels)
        return CL_INVALID_OPERATION;

    status = wire_list_init(&devices, build->n_devices, (const void *)build->devices, &device_class,
                            NULL);
    if (!status)
        status = send_includes(program, build->options, build->headers, build->n_headers);
    if (!status)
        status = remote_vgpuClBuildProgram(WIRE(program), devices.count,
                                           (const cl_device_id *)devices.wires, build->options,
                                           build->only_compile);
    wire_list_clear(&devices);
    program->hides_arg_info = build->options && !strstr(build->options, "-cl-kernel-arg-info");
    if (build->notify &&
        (!status || status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE))
        build->notify(program, build->user_data);
    return status;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, BuildFunction pfn_notify, void *user_data)
{
    return run_build(program, &(Build){num_devices, device_list, options, pfn_notify, user_data,
                                       .only_compile = false});
}

cl_int clCompileProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                        const char *options, cl_uint num_input_headers,
                        const cl_program *input_headers, const char **header_include_names,
                        BuildFunction pfn_notify, void *user_data)
{
    if (!num_input_headers != !input_headers || !num_input_headers != !header_include_names)
        return CL_INVALID_VALUE;

    Header *headers = calloc((size_t)num_input_headers + 1, sizeof *headers);
    cl_int status = headers ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; i < num_input_headers && !status; i++)
        if (!is_a(input_headers[i], &program_class))
            status = CL_INVALID_PROGRAM;
        else if (!header_include_names[i] || !input_headers[i]->source)
            status = CL_INVALID_VALUE;
        else
            headers[i] = (Header){header_include_names[i], input_headers[i]->source};
    if (!status)
        status = run_build(program, &(Build){num_devices, device_list, options, pfn_notify,
                                             user_data, true, headers, num_input_headers});
    free(headers);
    return status;
}

cl_program clLinkProgram(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                         const char *options, cl_uint num_input_programs,
                         const cl_program *input_programs, BuildFunction pfn_notify,
                         void *user_data, cl_int *errcode_ret)
{
    cl_int status;
    cl_int outcome = CL_SUCCESS;
    cl_program wire = NULL;
    WireList inputs;
    cl_program program = program_new(context, num_devices, device_list, &status);

    if (!program)
        return fail(status, errcode_ret);
    if (!num_input_programs || !input_programs || (user_data && !pfn_notify))
        return object_publish(program, NULL, CL_INVALID_VALUE, errcode_ret);

    status = wire_list_init(&inputs, num_input_programs, (const void *)input_programs,
                            &program_class, context);
    if (!status)
        status = remote_vgpuClLinkProgram(WIRE(context), program->list.count, program->list.wires,
                                          options, inputs.count, (const cl_program *)inputs.wires,
                                          &outcome, &wire);
    wire_list_clear(&inputs);
    if (!object_publish(program, wire, status, errcode_ret))
        return NULL;
    if (errcode_ret)
        *errcode_ret = outcome;
    if (pfn_notify)
        pfn_notify(program, user_data);
    return program;
}

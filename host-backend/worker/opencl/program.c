/* SPDX-License-Identifier: MIT */
/* Programs: sources, builds and binaries. */
#include "host.h"

cl_int host_vgpuClCreateProgram(cl_context context, const char *source, cl_program *program)
{
    cl_int status = CL_INVALID_VALUE;

    if (source && program)
        *program = host_cl->clCreateProgramWithSource(context, 1, &source, NULL, &status);
    return status;
}

cl_int host_vgpuClLoadProgram(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                              const size_t *lengths, size_t size, const void *binaries,
                              cl_int *statuses, cl_program *program)
{
    const unsigned char **starts = vgpu_scratch(n_devices, sizeof *starts);
    size_t offset = 0;
    cl_int status;

    if (!starts || !lengths || !binaries || !program)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < n_devices; i++) {
        if (lengths[i] > size - offset)
            return CL_INVALID_VALUE;
        starts[i] = (const unsigned char *)binaries + offset;
        offset += lengths[i];
    }
    *program = host_cl->clCreateProgramWithBinary(context, n_devices, devices, lengths, starts,
                                                  statuses, &status);
    return status;
}

cl_int host_vgpuClBuildProgram(cl_program program, cl_uint n_devices, const cl_device_id *devices,
                               const char *options, cl_bool only_compile)
{
    g_autofree char *all = g_strconcat(VGPU_CL_OPTIONS_PREFIX, options, NULL);

    if (only_compile)
        return host_cl->clCompileProgram(program, n_devices, devices, all, 0, NULL, NULL, NULL,
                                         NULL);

    /*
     * The prefix must not fail a sound program, and NVIDIA's compiler can choke on it when a kernel
     * has no arguments. PoCL cannot do without it: it takes a null sampler for a number.
     */
    cl_int status = host_cl->clBuildProgram(program, n_devices, devices, all, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE && !host_is_pocl)
        status = host_cl->clBuildProgram(program, n_devices, devices, options, NULL, NULL);
    return status;
}

cl_int host_vgpuClLinkProgram(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                              const char *options, cl_uint n_inputs, const cl_program *inputs,
                              cl_int *outcome, cl_program *program)
{
    g_autofree char *all = g_strconcat(VGPU_CL_OPTIONS_PREFIX, options, NULL);

    if (!outcome || !program)
        return CL_INVALID_VALUE;

    /* PoCL wants the prefix here too, but the standard does not count it as a linker's option. */
    *program = host_cl->clLinkProgram(context, n_devices, devices, all, n_inputs, inputs, NULL,
                                      NULL, outcome);
    if (*outcome) {
        if (*program)
            host_cl->clReleaseProgram(*program);
        *program = host_cl->clLinkProgram(context, n_devices, devices, options, n_inputs, inputs,
                                          NULL, NULL, outcome);
    }
    return *program ? CL_SUCCESS : *outcome;
}

cl_int host_clGetProgramInfo(cl_program program, cl_program_info param_name,
                             size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    /* This query would write through pointers in the value. */
    if (param_name == CL_PROGRAM_BINARIES)
        return CL_INVALID_VALUE;
    return host_cl->clGetProgramInfo(program, param_name, param_value_size, param_value,
                                     param_value_size_ret);
}

/* Some ICDs list a sub-device's parent in its place. Returns `count` if neither is there. */
static cl_uint find_device(const cl_device_id *devices, cl_uint count, cl_device_id device)
{
    while (device) {
        for (cl_uint i = 0; i < count; i++)
            if (devices[i] == device)
                return i;
        if (host_cl->clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &device,
                                     NULL))
            break;
    }
    return count;
}

cl_int host_vgpuClGetBinary(cl_program program, cl_device_id device, size_t capacity, void *binary,
                            size_t *size)
{
    cl_uint count;
    cl_int status =
        host_cl->clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);

    if (status || !size)
        return status ? status : CL_INVALID_VALUE;

    cl_device_id *devices = vgpu_scratch(count, sizeof(cl_device_id));
    size_t *sizes = vgpu_scratch(count + 1, sizeof *sizes);
    void **binaries = vgpu_scratch(count, sizeof *binaries);
    if (!devices || !sizes || !binaries)
        return CL_OUT_OF_HOST_MEMORY;
    status = host_cl->clGetProgramInfo(program, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id),
                                       devices, NULL);
    if (!status)
        status = host_cl->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes,
                                           sizes, NULL);

    cl_uint index = find_device(devices, count, device);
    *size = sizes[index];
    if (status || !binary || !*size)
        return status;
    if (capacity < *size)
        return CL_INVALID_VALUE;

    /* Not every ICD skips a null pointer, so the other devices' binaries get room too. */

    for (cl_uint i = 0; i < count; i++) {
        binaries[i] = i == index ? binary : vgpu_scratch(sizes[i] + 1, 1);
        if (!binaries[i])
            return CL_OUT_OF_HOST_MEMORY;
    }
    return host_cl->clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *binaries,
                                     binaries, NULL);
}

/* SPDX-License-Identifier: MIT */
/*
 * PoCL, dressed as a strict OpenCL 1.2 ICD for the worker to load: its table has nothing newer,
 * only programs built from source have argument information, and it gives the standard's errors
 * where PoCL is lenient. Two launch sizes make it fail.
 */
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "old-icd.h"

static cl_icd_dispatch table;
static const cl_icd_dispatch *platform = &table;
static const cl_icd_dispatch *pocl;
static cl_platform_id pocl_platform;

static cl_int answer_version(size_t capacity, void *value, size_t *size)
{
    static const char version[] = "OpenCL 1.2 old";

    if (value && capacity < sizeof version)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, version, sizeof version);
    if (size)
        *size = sizeof version;
    return CL_SUCCESS;
}

static cl_int get_platform_info(cl_platform_id own, cl_platform_info name, size_t capacity,
                                void *value, size_t *size)
{
    (void)own;
    if (name == CL_PLATFORM_VERSION || name == CL_PLATFORM_NAME)
        return answer_version(capacity, value, size);
    return pocl->clGetPlatformInfo(pocl_platform, name, capacity, value, size);
}

static cl_int get_devices(cl_platform_id own, cl_device_type type, cl_uint capacity,
                          cl_device_id *devices, cl_uint *count)
{
    (void)own;
    return pocl->clGetDeviceIDs(pocl_platform, type, capacity, devices, count);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                              void *value, size_t *size)
{
    if (name == CL_DEVICE_VERSION)
        return answer_version(capacity, value, size);
    if (name > CL_DEVICE_PRINTF_BUFFER_SIZE)
        return CL_INVALID_VALUE;
    return pocl->clGetDeviceInfo(device, name, capacity, value, size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *status)
{
    (void)properties;
    if (notify)
        notify("a report from the host", NULL, 0, data);
    return pocl->clCreateContext(NULL, count, devices, NULL, NULL, status);
}

/* Like NVIDIA's, this compiler cannot describe a kernel that has no arguments. */
static cl_int build_program(cl_program program, cl_uint n_devices, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data)
{
    char source[1024] = "";

    pocl->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    if (options && strstr(options, "-cl-kernel-arg-info") && strstr(source, "(void)"))
        return CL_BUILD_PROGRAM_FAILURE;
    return pocl->clBuildProgram(program, n_devices, devices, options, notify, data);
}

static cl_program link_program(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                               const char *options, cl_uint n_inputs, const cl_program *inputs,
                               void (*notify)(cl_program, void *), void *data, cl_int *status)
{
    if (options && strstr(options, "-cl-kernel-arg-info")) {
        *status = CL_INVALID_LINKER_OPTIONS;
        return NULL;
    }
    return pocl->clLinkProgram(context, n_devices, devices, options, n_inputs, inputs, notify, data,
                               status);
}

static cl_int get_arg_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name,
                           size_t capacity, void *value, size_t *size)
{
    cl_program program = NULL;
    size_t source_size = 0;

    pocl->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    pocl->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source_size);
    if (source_size <= 1)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    return pocl->clGetKernelArgInfo(kernel, index, name, capacity, value, size);
}

static cl_int set_arg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    static const void *const null_object;
    bool is_null = value && size == sizeof null_object && !memcmp(value, &null_object, size);
    char type[64] = "";

    pocl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    if (is_null && !strcmp(type, "sampler_t"))
        return CL_INVALID_SAMPLER;
    if (is_null && !strncmp(type, "image", 5))
        return CL_INVALID_MEM_OBJECT;
    return pocl->clSetKernelArg(kernel, index, size, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint n_waits, const cl_event *waits, cl_event *event)
{
    if (global[0] == SIZE_THAT_KILLS)
        _exit(1);
    if (global[0] == SIZE_THAT_FAILS)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return pocl->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, n_waits,
                                        waits, event);
}

static cl_int list_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    void *library = dlopen("libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    clIcdGetPlatformIDsKHR_fn list = find ? find("clIcdGetPlatformIDsKHR") : NULL;

    if (!list || !capacity || list(1, &pocl_platform, NULL))
        return CL_PLATFORM_NOT_FOUND_KHR;
    pocl = *(const cl_icd_dispatch **)pocl_platform;
    memcpy(&table, pocl, offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties));
    table.clGetPlatformInfo = get_platform_info;
    table.clGetDeviceIDs = get_devices;
    table.clGetDeviceInfo = get_device_info;
    table.clCreateContext = create_context;
    table.clBuildProgram = build_program;
    table.clLinkProgram = link_program;
    table.clGetKernelArgInfo = get_arg_info;
    table.clSetKernelArg = set_arg;
    table.clEnqueueNDRangeKernel = launch;
    platforms[0] = (cl_platform_id)&platform;
    *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *func_name)
{
    return strcmp(func_name, "clIcdGetPlatformIDsKHR") ? NULL : list_platforms;
}

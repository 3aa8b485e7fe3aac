/* SPDX-License-Identifier: MIT */
#include "cases.h"

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

static cl_int *sequences[64];
static size_t n_sequences;

void open_device(void)
{
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16];
    cl_uint count = 0;

    OK(clGetPlatformIDs(COUNT_OF(platforms), platforms, &count));
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (cl_uint i = 0; i < count && i < COUNT_OF(platforms) && !platform; i++)
            if (!clGetDeviceIDs(platforms[i], types[t], 1, &device, NULL))
                platform = platforms[i];
    EXPECT(platform);
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
}

static bool platform_says(cl_platform_info name, const char *start)
{
    char text[256];

    OK(clGetPlatformInfo(platform, name, sizeof text, text, NULL));
    return !strncmp(text, start, strlen(start));
}

void need_opencl_3(void)
{
    if (!platform_says(CL_PLATFORM_VERSION, "OpenCL 3"))
        skip("the platform is older than OpenCL 3.0");
}

void need_vgpu(void)
{
    if (!platform_says(CL_PLATFORM_NAME, "vgpu"))
        skip("only vgpu promises this");
}

void need_images(void)
{
    if (!INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT))
        skip("the device has no images");
}

cl_command_queue out_of_order_queue(void)
{
    const cl_command_queue_properties flag = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

    if (!(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_QUEUE_PROPERTIES) & flag))
        skip("the device has no out-of-order queues");
    return MAKE(clCreateCommandQueue, context, device, flag);
}

cl_program build(const char *source, const char *options)
{
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
    cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    static char log[1 << 16];

    if (status &&
        !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
        dprintf(STDOUT_FILENO, "%s\n", log);
    OK(status);
    return program;
}

cl_kernel kernel_of(cl_program program)
{
    return MAKE(clCreateKernel, program, "k");
}

cl_kernel scale_kernel(cl_mem buffer, cl_int factor)
{
    static cl_program program;

    if (!program)
        program = build("kernel void k(global int *v, int factor)"
                        "{ size_t i = get_global_id(0); v[i] = v[i] * factor + 1; }",
                        NULL);

    cl_kernel kernel = kernel_of(program);
    SET_ARG(kernel, 0, cl_mem, buffer);
    SET_ARG(kernel, 1, cl_int, factor);
    return kernel;
}

void run_kernel(cl_kernel kernel, size_t count)
{
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, NO_EVENTS));
}

cl_int *sequence(size_t count, cl_int first)
{
    EXPECT(n_sequences < COUNT_OF(sequences));

    cl_int *values = sequences[n_sequences++] = malloc(count * sizeof *values);
    EXPECT(values);
    for (size_t i = 0; i < count; i++)
        values[i] = first + (cl_int)i;
    return values;
}

void free_sequences(void)
{
    while (n_sequences)
        free(sequences[--n_sequences]);
}

cl_mem buffer_of(size_t count, cl_int first)
{
    return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof(cl_int),
                sequence(count, first));
}

cl_int *read_back(cl_mem buffer, size_t count)
{
    cl_int *values = sequence(count, -999999);

    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *values, values, NO_EVENTS));
    return values;
}

cl_int status_of(cl_event event)
{
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void await(const atomic_int *counter, int value)
{
    for (int i = 0; i < 10000 && *counter < value; i++)
        usleep(1000);
    SAME(*counter, value);
}

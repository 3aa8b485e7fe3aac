/* SPDX-License-Identifier: MIT */
/* The OpenCL measuring program; requests.h lists what it does. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#include "tests/bench/program.h"

#define MAX_PLATFORMS 16
#define CHECK(call) check(call, #call)
#define CREATE(object, function, ...)                                                              \
    do {                                                                                           \
        cl_int status;                                                                             \
        (object) = function(__VA_ARGS__, &status);                                                 \
        check(status, #function);                                                                  \
    } while (0)

static const char *source = "kernel void count_launch(global uint *counter) { ++*counter; }\n"
                            "kernel void churn(global uint *state, uint multiplier, int steps)\n"
                            "{\n"
                            "    uint x = state[get_global_id(0)];\n"
                            "    for (int i = 0; i < steps; i++)\n"
                            "        x = x * multiplier + 1;\n"
                            "    state[get_global_id(0)] = x;\n"
                            "}\n";

static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue queue;
static cl_kernel count_launch;
static cl_mem counter;
static unsigned launches;

static void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS)
        give_up(BENCH_ERROR, "%s: OpenCL error %d", call, status);
}

static cl_device_id find_device(cl_device_type type)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_device_id found;
    cl_uint count = 0;

    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        if (clGetDeviceIDs(platforms[i], type, 1, &found, NULL) == CL_SUCCESS)
            return found;
    }
    return NULL;
}

static double launch_and_wait(int count)
{
    const size_t one = 1;
    unsigned ran = 0;
    double start = now_seconds();

    for (int i = 0; i < count; i++) {
        CHECK(clEnqueueNDRangeKernel(queue, count_launch, 1, NULL, &one, &one, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }

    double seconds = now_seconds() - start;
    launches += count;
    CHECK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof ran, &ran, 0, NULL, NULL));
    if (ran != launches)
        give_up(BENCH_ERROR, "%u of %u launches ran", ran, launches);
    return seconds;
}

static void launch_sync(int count)
{
    printf("%g", launch_and_wait(count) / count);
}

/* Each kernel gets an event if there are `events`. */
static void run_churn(int count, cl_event *events)
{
    const size_t threads = CHURN_THREADS;
    const size_t group = CHURN_BLOCK_THREADS;
    const cl_uint multiplier = CHURN_MULTIPLIER;
    const cl_int steps = CHURN_STEPS;
    unsigned state[CHURN_THREADS];
    cl_command_queue profiled;
    cl_kernel churn;
    cl_mem buffer;

    if (count > BENCH_MAX_CHURN)
        give_up(BENCH_ERROR, "at most %d kernels", BENCH_MAX_CHURN);
    churn_seed(state);
    CREATE(profiled, clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    CREATE(buffer, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof state, state);
    CREATE(churn, clCreateKernel, program, "churn");
    CHECK(clSetKernelArg(churn, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(churn, 1, sizeof multiplier, &multiplier));
    CHECK(clSetKernelArg(churn, 2, sizeof steps, &steps));
    for (int i = 0; i < count; i++)
        CHECK(clEnqueueNDRangeKernel(profiled, churn, 1, NULL, &threads, &group, 0, NULL,
                                     events ? &events[i] : NULL));
    CHECK(clEnqueueReadBuffer(profiled, buffer, CL_TRUE, 0, sizeof state, state, 0, NULL, NULL));
    churn_check(state, count);
    CHECK(clReleaseKernel(churn));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(profiled));
}

static void time_churn(int count)
{
    double start = now_seconds();

    run_churn(count, NULL);
    printf("%g", now_seconds() - start);
}

static unsigned long long timestamp(cl_event event, cl_profiling_info name)
{
    cl_ulong time;

    CHECK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
    return time;
}

static void trace(int count)
{
    static cl_event events[BENCH_MAX_CHURN];
    static unsigned long long spans[BENCH_MAX_CHURN][2];

    run_churn(count, events);
    for (int i = 0; i < count; i++) {
        spans[i][0] = timestamp(events[i], CL_PROFILING_COMMAND_START);
        spans[i][1] = timestamp(events[i], CL_PROFILING_COMMAND_END);
        CHECK(clReleaseEvent(events[i]));
    }
    for (int i = 0; i < count; i++)
        printf("%llu %llu ", spans[i][0], spans[i][1]);
}

static void print_device_text(const char *prefix, cl_device_info name)
{
    char text[1024];

    CHECK(clGetDeviceInfo(device, name, sizeof text, text, NULL));
    printf("%s%s", prefix, text);
}

static void name_device(__attribute__((unused)) int count)
{
    print_device_text("", CL_DEVICE_NAME);
}

static void name_software(__attribute__((unused)) int count)
{
    print_device_text("driver ", CL_DRIVER_VERSION);
}

int main(void)
{
    static const Request requests[] = {
        {"device", name_device},
        {"software", name_software},
        {"launch-sync", launch_sync},
        {"churn", time_churn},
        {"trace", trace},
        {NULL, NULL},
    };

    device = find_device(CL_DEVICE_TYPE_GPU);
    if (!device)
        device = find_device(CL_DEVICE_TYPE_ALL);
    if (!device)
        give_up(BENCH_ABSENT, "OpenCL finds no device");

    CREATE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
    CREATE(queue, clCreateCommandQueue, context, device, 0);
    CREATE(program, clCreateProgramWithSource, context, 1, &source, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    CREATE(count_launch, clCreateKernel, program, "count_launch");
    CREATE(counter, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof launches, &launches);
    CHECK(clSetKernelArg(count_launch, 0, sizeof counter, &counter));
    launch_and_wait(1);
    serve(requests);
}

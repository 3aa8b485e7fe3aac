/* SPDX-License-Identifier: MIT */
/* Devices, lifetimes, and queries that return handles. */
#include "cases.h"

CASE(queries_return_the_applications_handles)
{
    cl_mem buffer = buffer_of(4, 0);
    cl_kernel kernel = scale_kernel(buffer, 1);
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    cl_event event;

    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    SAME(INFO(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM), platform);
    SAME(INFO(cl_device_id, clGetContextInfo, context, CL_CONTEXT_DEVICES), device);
    SAME(INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT), context);
    SAME(INFO(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE), device);
    SAME(INFO(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT), context);
    SAME(INFO(cl_context, clGetKernelInfo, kernel, CL_KERNEL_CONTEXT), context);
    SAME(INFO(cl_context, clGetProgramInfo, program, CL_PROGRAM_CONTEXT), context);
    SAME(INFO(cl_device_id, clGetProgramInfo, program, CL_PROGRAM_DEVICES), device);
    SAME(INFO(cl_command_queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE), queue);
    SAME(INFO(cl_context, clGetEventInfo, event, CL_EVENT_CONTEXT), context);
    SAME(INFO(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MARKER);
}

CASE(a_query_writes_only_its_answer)
{
    char name[1024];
    size_t size;

    memset(name, '#', sizeof name);
    OK(clGetDeviceInfo(device, CL_DEVICE_VENDOR, sizeof name, name, &size));
    SAME(size, strlen(name) + 1);
    SAME(name[sizeof name - 1], '#');
    SAME(clGetDeviceInfo(device, CL_DEVICE_VENDOR, 1, name, NULL), CL_INVALID_VALUE);
    SAME(clGetDeviceInfo(device, 0x7777, sizeof name, name, NULL), CL_INVALID_VALUE);
}

CASE(references_are_counted)
{
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 64, NULL);

    OK(clRetainMemObject(buffer));
    SAME(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT), 2);
    OK(clReleaseMemObject(buffer));
    SAME(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT), 1);
    OK(clReleaseMemObject(buffer));
    OK(clRetainDevice(device));
    SAME(INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_REFERENCE_COUNT), 1);
    OK(clReleaseDevice(device));
}

CASE(a_context_outlives_its_handle)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl_context_properties reported[8];
    size_t size;
    cl_int value = 41;
    cl_context own = MAKE(clCreateContext, properties, 1, &device, NULL, NULL);
    cl_command_queue own_queue = MAKE(clCreateCommandQueue, own, device, 0);
    cl_mem buffer = MAKE(clCreateBuffer, own, CL_MEM_COPY_HOST_PTR, sizeof value, &value);

    OK(clGetContextInfo(own, CL_CONTEXT_PROPERTIES, sizeof reported, reported, &size));
    SAME(size, sizeof properties);
    SAME(memcmp(reported, properties, size), 0);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_CONTEXT);
    OK(clReleaseContext(own));
    value = 0;
    OK(clEnqueueReadBuffer(own_queue, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    SAME(value, 41);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(own_queue));
}

static atomic_int destructions;

static void CL_CALLBACK expect_turn(cl_mem memory, void *turn)
{
    (void)memory;
    SAME(destructions++, *(int *)turn);
}

CASE(memory_destructors_wait_for_commands_and_run_in_reverse)
{
    static int turns[] = {0, 1};
    cl_mem buffer = buffer_of(100, 5);
    cl_int *values = sequence(100, 0);
    cl_event gate = MAKE(clCreateUserEvent, context);

    OK(clSetMemObjectDestructorCallback(buffer, expect_turn, &turns[1]));
    OK(clSetMemObjectDestructorCallback(buffer, expect_turn, &turns[0]));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 400, values, 1, &gate, NULL));
    OK(clReleaseMemObject(buffer));
    usleep(20000);
    SAME(destructions, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    await(&destructions, 2);
    EXPECT_SERIES(values, 100, 5, 1);
}

static void CL_CALLBACK count_context(cl_context dead, void *counter)
{
    (void)dead;
    ++*(atomic_int *)counter;
}

CASE(a_context_is_destroyed_after_a_write_that_nobody_waits_for)
{
    static atomic_int calls;
    static const cl_int value = 7;

    need_opencl_3();
    cl_context own = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_command_queue own_queue = MAKE(clCreateCommandQueue, own, device, 0);
    cl_mem buffer = MAKE(clCreateBuffer, own, 0, sizeof value, NULL);

    OK(clSetContextDestructorCallback(own, count_context, &calls));
    OK(clEnqueueWriteBuffer(own_queue, buffer, CL_FALSE, 0, sizeof value, &value, NO_EVENTS));
    usleep(50000);
    OK(clReleaseCommandQueue(own_queue));
    OK(clReleaseMemObject(buffer));
    SAME(calls, 0);
    OK(clReleaseContext(own));
    await(&calls, 1);
}

CASE(sub_devices_run_commands)
{
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_uint count = 0;

    if (INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2)
        skip("the device cannot be partitioned");
    OK(clCreateSubDevices(device, equally, 0, NULL, &count));

    cl_device_id *parts = calloc(count, sizeof(cl_device_id));
    EXPECT(parts);
    SAME(clCreateSubDevices(device, equally, 1, parts, NULL), CL_INVALID_VALUE);
    OK(clCreateSubDevices(device, equally, count, parts, NULL));
    SAME(INFO(cl_device_id, clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device);
    SAME(INFO(cl_uint, clGetDeviceInfo, parts[1], CL_DEVICE_MAX_COMPUTE_UNITS), 1);

    cl_int value = 3;
    cl_context own = MAKE(clCreateContext, NULL, 2, parts, NULL, NULL);
    cl_command_queue own_queue = MAKE(clCreateCommandQueue, own, parts[1], 0);
    cl_mem buffer = MAKE(clCreateBuffer, own, 0, sizeof value, NULL);
    OK(clEnqueueFillBuffer(own_queue, buffer, &(cl_int){9}, 4, 0, 4, NO_EVENTS));
    OK(clEnqueueReadBuffer(own_queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS));
    SAME(value, 9);
    free(parts);
}

CASE(property_lists_come_back)
{
    const cl_queue_properties of_queue[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    const cl_sampler_properties of_sampler[] = {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
    cl_properties reported[8];
    size_t size;

    need_opencl_3();
    need_images();
    cl_command_queue own = MAKE(clCreateCommandQueueWithProperties, context, device, of_queue);
    OK(clGetCommandQueueInfo(own, CL_QUEUE_PROPERTIES_ARRAY, sizeof reported, reported, &size));
    SAME(size, sizeof of_queue);
    SAME(memcmp(reported, of_queue, size), 0);

    cl_sampler sampler = MAKE(clCreateSamplerWithProperties, context, of_sampler);
    SAME(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE), CL_FILTER_LINEAR);
    SAME(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_CLAMP);

    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, NULL, 0, 16, NULL);
    OK(clGetMemObjectInfo(buffer, CL_MEM_PROPERTIES, 0, NULL, &size));
    SAME(size, 0);
}

CASE(absent_features_are_reported_and_refused)
{
    static char extensions[1 << 14];
    cl_ulong time;

    need_vgpu();
    SAME(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 0);
    EXPECT(!clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0));
    SAME(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
    REFUSED(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
    REFUSED(CL_INVALID_OPERATION, clCreateProgramWithIL, context, "\3\2#\7", 4);
    SAME(clGetHostTimer(device, &time), CL_INVALID_OPERATION);
    SAME(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES),
         CL_EXEC_KERNEL);
    SAME(clEnqueueNativeKernel(queue, free, NULL, 0, 0, NULL, NULL, NO_EVENTS),
         CL_INVALID_OPERATION);
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
    EXPECT(strstr(extensions, "cl_khr_byte_addressable_store"));
    EXPECT(!strstr(extensions, "cl_khr_command_buffer") && !strstr(extensions, "gl_sharing"));
}

/* SPDX-License-Identifier: MIT */
/* Cases for vgpu in front of old-icd.c. The last one ends the worker. */
#include <pthread.h>

#include "cases.h"
#include "old-icd.h"

enum {
    N = 64
};

CASE(the_device_keeps_its_version)
{
    char version[64];

    OK(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL));
    SAME(strcmp(version, "OpenCL 1.2 old"), 0);
}

static void CL_CALLBACK count_report(const char *text, const void *details, size_t size,
                                     void *counter)
{
    (void)details, (void)size;
    SAME(strcmp(text, "a report from the host"), 0);
    ++*(atomic_int *)counter;
}

CASE(a_contexts_error_reports_arrive)
{
    static atomic_int reports;
    cl_context own = MAKE(clCreateContext, NULL, 1, &device, count_report, &reports);

    await(&reports, 1);
    OK(clReleaseContext(own));
}

CASE(a_first_launch_fails_at_its_call)
{
    cl_kernel kernel = scale_kernel(buffer_of(N, 0), 1);

    SAME(
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){SIZE_THAT_FAILS}, NULL, NO_EVENTS),
        CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

CASE(a_known_launch_does_not_wait_and_fails_once_at_the_next_finish)
{
    cl_mem buffer = buffer_of(N, 0);
    cl_kernel kernel = scale_kernel(buffer, 1);
    cl_event event;

    run_kernel(kernel, N);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){SIZE_THAT_FAILS}, NULL, 0, NULL,
                              &event));
    SAME(clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EXPECT(status_of(event) < 0);
    SAME(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clReleaseEvent(event));
    EXPECT_SERIES(read_back(buffer, N), N, 1, 1);
}

static void CL_CALLBACK count_failure(cl_event event, cl_int status, void *counter)
{
    (void)event;
    EXPECT(status < 0);
    ++*(atomic_int *)counter;
}

static void *finish_in_vain(void *held_queue)
{
    SAME(clFinish(held_queue), CL_OUT_OF_RESOURCES);
    return NULL;
}

CASE(a_dead_worker_fails_waits_and_callbacks)
{
    static atomic_int failures;
    cl_command_queue held = MAKE(clCreateCommandQueue, context, device, 0);
    cl_mem buffer = buffer_of(N, 0);
    cl_kernel kernel = scale_kernel(buffer, 1);
    cl_int *values = sequence(N, 500);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event read;
    pthread_t waiter;

    OK(clEnqueueReadBuffer(held, buffer, CL_FALSE, 0, 4, values, 1, &gate, &read));
    OK(clSetEventCallback(read, CL_COMPLETE, count_failure, &failures));
    OK(pthread_create(&waiter, NULL, finish_in_vain, held));
    SAME(
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){SIZE_THAT_KILLS}, NULL, NO_EVENTS),
        CL_OUT_OF_RESOURCES);
    OK(pthread_join(waiter, NULL));
    await(&failures, 1);
    EXPECT(status_of(read) < 0);
    SAME(values[0], 500);
    REFUSED(CL_OUT_OF_RESOURCES, clCreateBuffer, context, 0, 4, NULL);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(held));
    OK(clReleaseCommandQueue(queue));
    queue = NULL; /* it cannot be finished */
}

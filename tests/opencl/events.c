/* SPDX-License-Identifier: MIT */
/* Events, and when the application's memory is read and written. */
#include <pthread.h>

#include "cases.h"

enum {
    N = 5000,
    BYTES = N * sizeof(cl_int)
};

/* Starts a read of 1, 4, 7, ... behind a kernel. */
static cl_int *start_read(cl_command_queue reader, cl_event *event)
{
    cl_mem buffer = buffer_of(N, 0);
    cl_int *values = sequence(N, -N);

    OK(clEnqueueNDRangeKernel(reader, scale_kernel(buffer, 3), 1, NULL, &(size_t){N}, NULL,
                              NO_EVENTS));
    OK(clEnqueueReadBuffer(reader, buffer, CL_FALSE, 0, BYTES, values, 0, NULL, event));
    return values;
}

CASE(a_read_has_landed_after_a_wait)
{
    cl_event event;
    const cl_int *values = start_read(queue, &event);

    OK(clWaitForEvents(1, &event));
    EXPECT_SERIES(values, N, 1, 3);
}

CASE(a_read_has_landed_when_a_later_status_says_so)
{
    cl_event marker;
    const cl_int *values = start_read(queue, NULL);

    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clFlush(queue));
    while (status_of(marker) != CL_COMPLETE)
        usleep(100);
    EXPECT_SERIES(values, N, 1, 3);
}

CASE(a_read_has_landed_after_a_blocking_write)
{
    cl_mem other = buffer_of(1, 0);
    const cl_int *values = start_read(queue, NULL);

    OK(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, 4, &(cl_int){1}, NO_EVENTS));
    EXPECT_SERIES(values, N, 1, 3);
}

CASE(a_read_has_landed_after_another_queue_waited_for_it)
{
    cl_command_queue other = MAKE(clCreateCommandQueue, context, device, 0);
    cl_event event;
    const cl_int *values = start_read(other, &event);

    OK(clFlush(other));
    OK(clEnqueueBarrierWithWaitList(queue, 1, &event, NULL));
    OK(clFinish(queue));
    EXPECT_SERIES(values, N, 1, 3);
}

CASE(a_flushed_read_lands_though_nobody_asks)
{
    const volatile cl_int *values = start_read(queue, NULL);

    OK(clFlush(queue));
    for (int i = 0; i < 10000 && values[N - 1] < 0; i++)
        usleep(1000);
    SAME(values[N - 1], 3 * N - 2);
}

CASE(the_later_of_two_reads_wins)
{
    cl_int *values = start_read(queue, NULL);

    OK(clEnqueueReadBuffer(queue, buffer_of(N, 70), CL_TRUE, 0, BYTES, values, NO_EVENTS));
    OK(clFinish(queue));
    EXPECT_SERIES(values, N, 70, 1);
}

CASE(a_write_sees_what_an_earlier_read_brings)
{
    for (cl_bool blocks = CL_FALSE; blocks <= CL_TRUE; blocks++) {
        cl_mem target = buffer_of(N, 0);
        const cl_int *values = start_read(queue, NULL);

        OK(clEnqueueWriteBuffer(queue, target, blocks, 0, BYTES - 4, values + 1, NO_EVENTS));
        EXPECT_SERIES(read_back(target, N), N - 1, 4, 3);
    }
}

CASE(a_held_write_sees_what_a_held_read_brings)
{
    cl_command_queue loose = out_of_order_queue();
    cl_mem target = buffer_of(N, 0);
    cl_int *values = sequence(N, 0);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event read;

    OK(clEnqueueReadBuffer(loose, buffer_of(N, 9), CL_FALSE, 0, BYTES, values, 1, &gate, &read));
    OK(clEnqueueWriteBuffer(loose, target, CL_FALSE, 0, BYTES, values, 1, &read, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    EXPECT_SERIES(read_back(target, N), N, 9, 1);
}

CASE(a_held_write_takes_its_data_when_it_is_released)
{
    need_vgpu();

    cl_mem target = buffer_of(N, 0);
    cl_int *values = sequence(N, 0);
    cl_event gate = MAKE(clCreateUserEvent, context);

    OK(clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, BYTES, values, 1, &gate, NULL));
    SAME(clSetUserEventStatus(gate, CL_RUNNING), CL_INVALID_VALUE);
    memcpy(values, sequence(N, 400), BYTES);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_SERIES(read_back(target, N), N, 400, 1);
}

CASE(a_failed_user_event_fails_the_read_behind_it)
{
    /* After a failure, a driver may give up the whole context. */
    cl_context own = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_command_queue own_queue = MAKE(clCreateCommandQueue, own, device, 0);
    cl_mem buffer = MAKE(clCreateBuffer, own, CL_MEM_COPY_HOST_PTR, BYTES, sequence(N, 0));
    cl_int *values = sequence(N, 8);
    cl_event gate = MAKE(clCreateUserEvent, own);
    cl_event read;

    OK(clEnqueueReadBuffer(own_queue, buffer, CL_FALSE, 0, BYTES, values, 1, &gate, &read));

    OK(clSetUserEventStatus(gate, -77));
    /* NVIDIA's driver gives another code than the specification's. */
    cl_int again = clSetUserEventStatus(gate, CL_COMPLETE);
    EXPECT(again == CL_INVALID_OPERATION || again == CL_INVALID_VALUE);
    SAME(clWaitForEvents(1, &read), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(status_of(read) < 0);
    EXPECT_SERIES(values, N, 8, 1);
}

typedef struct Chain {
    cl_int *values;
    cl_mem target;
    atomic_int calls;
} Chain;

static void CL_CALLBACK forward_values(cl_event event, cl_int status, void *data)
{
    Chain *chain = data;

    OK(status);
    EXPECT_SERIES(chain->values, N, 1, 3);
    OK(clEnqueueWriteBuffer(queue, chain->target, CL_FALSE, 0, BYTES, chain->values, NO_EVENTS));
    (void)event;
    chain->calls++;
}

CASE(a_callback_sees_its_read_and_enqueues_more)
{
    static Chain chain;
    cl_command_queue other = MAKE(clCreateCommandQueue, context, device, 0);
    cl_event event;

    chain.target = buffer_of(N, 0);
    chain.values = start_read(other, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, forward_values, &chain));
    OK(clReleaseEvent(event));
    OK(clFlush(other));
    await(&chain.calls, 1);
    EXPECT_SERIES(read_back(chain.target, N), N, 1, 3);
}

CASE(profiling_times_are_in_order)
{
    cl_command_queue timed = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_event event;
    cl_ulong before = 1;

    start_read(timed, &event);
    OK(clFinish(timed));
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
        cl_ulong time = INFO(cl_ulong, clGetEventProfilingInfo, event, name);

        EXPECT(time >= before);
        before = time;
    }
    start_read(queue, &event);
    OK(clFinish(queue));
    SAME(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof before, &before, NULL),
         CL_PROFILING_INFO_NOT_AVAILABLE);
}

static void *wait_for(void *event)
{
    OK(clWaitForEvents(1, (cl_event *)event));
    return NULL;
}

CASE(a_waiting_thread_holds_up_no_other)
{
    cl_event gate = MAKE(clCreateUserEvent, context);
    pthread_t waiter;

    OK(pthread_create(&waiter, NULL, wait_for, &gate));
    usleep(20000);
    EXPECT_SERIES(read_back(buffer_of(N, 2), N), N, 2, 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(pthread_join(waiter, NULL));
}

typedef struct Job {
    cl_mem buffer;
    cl_kernel kernel;
    cl_int *values;
} Job;

static void *count_up(void *data)
{
    const Job *job = data;

    for (int round = 1; round <= 100; round++) {
        cl_event event;

        run_kernel(job->kernel, N);
        OK(clEnqueueReadBuffer(queue, job->buffer, CL_FALSE, 0, BYTES, job->values, 0, NULL,
                               &event));
        OK(clWaitForEvents(1, &event));
        OK(clReleaseEvent(event));
        EXPECT_SERIES(job->values, N, round, 1);
    }
    return NULL;
}

CASE(threads_share_a_queue)
{
    Job jobs[4];
    pthread_t threads[COUNT_OF(jobs)];

    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        cl_mem buffer = buffer_of(N, 0);

        jobs[i] = (Job){buffer, scale_kernel(buffer, 1), sequence(N, 0)};
        OK(pthread_create(&threads[i], NULL, count_up, &jobs[i]));
    }
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        OK(pthread_join(threads[i], NULL));
}

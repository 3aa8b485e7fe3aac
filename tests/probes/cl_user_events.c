// SPDX-License-Identifier: MIT
// Checks that a user event holds back queued work, and that a completion callback runs once, sees
// the data of the finished read, and may complete and release another user event.
#define NAME "cl_user_events"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/probes/check.h"
#include <stdatomic.h>

enum {
    N = 20000
};
static int input[N], first[N], seen[N], second[N];
static atomic_int calls;

static void CL_CALLBACK on_read(cl_event event, cl_int status, void *next_gate)
{
    (void)event;
    RETURNS(status, CL_COMPLETE);
    memcpy(seen, first, sizeof seen);
    calls++;
    OK(clSetUserEventStatus((cl_event)next_gate, CL_COMPLETE));
    OK(clReleaseEvent((cl_event)next_gate));
}

int main(void)
{
    begin();
    open_device();
    cl_kernel scale = build_kernel("__kernel void scale(__global int *v, int k) { size_t i = "
                                   "get_global_id(0); v[i] = v[i] * k + 1; }",
                                   "scale");
    for (int i = 0; i < N; i++)
        input[i] = i - 50, first[i] = second[i] = -1;
    cl_mem buffer;
    cl_command_queue later;
    cl_event gate, next_gate, first_read, second_read;
    MAKE(buffer, clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof input,
                                input, &err));
    MAKE(later, clCreateCommandQueue(context, device, 0, &err));
    MAKE(gate, clCreateUserEvent(context, &err));
    MAKE(next_gate, clCreateUserEvent(context, &err));

    const size_t n = N;
    cl_int k = 3, status;
    OK(clSetKernelArg(scale, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(scale, 1, sizeof k, &k));
    OK(clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 1, &gate, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof first, first, 0, NULL, &first_read));
    k = 7;
    OK(clSetKernelArg(scale, 1, sizeof k, &k));
    OK(clEnqueueNDRangeKernel(later, scale, 1, NULL, &n, NULL, 1, &next_gate, NULL));
    OK(clEnqueueReadBuffer(later, buffer, CL_FALSE, 0, sizeof second, second, 0, NULL,
                           &second_read));
    OK(clSetEventCallback(first_read, CL_COMPLETE, on_read, next_gate)); // takes over next_gate
    OK(clFlush(queue));
    OK(clFlush(later));

    usleep(50000);
    OK(clGetEventInfo(first_read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    EXPECT(status == CL_QUEUED || status == CL_SUBMITTED, "a held-back read has status %d", status);
    SAME("callbacks while held back", 0, calls, 0);

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &second_read));
    OK(clFinish(queue));
    SAME("callbacks", 0, calls, 1);
    for (int i = 0; i < N; i++) {
        SAME("data seen by the callback", i, seen[i], 3 * i - 149);
        SAME("data after both kernels", i, second[i], 21 * i - 1042);
    }
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(first_read));
    OK(clReleaseEvent(second_read));
    OK(clReleaseMemObject(buffer));
    return pass();
}

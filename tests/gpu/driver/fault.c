/* SPDX-License-Identifier: MIT */
/* A kernel that faults. It is a program of its own: under MPS it would end other clients too. */
#include "tests/gpu/driver/harness.h"

static void tell(CUstream stream, CUresult status, void *out)
{
    (void)stream;
    __atomic_store_n((int *)out, status, __ATOMIC_RELEASE);
}

CASE(fault_is_sticky)
{
    CUdeviceptr number = device_new(sizeof(int));
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUevent event = event_new(0);
    CUfunction fault = kernel("fault"), empty = kernel("empty");
    static int told;
    Gate *gate = gate_close(NULL);
    int value;

    spoil_process();
    OK(cuLaunchKernel(fault, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    OK(cuEventRecord(event, NULL));
    OK(cuStreamAddCallback(NULL, tell, &told, 0));
    gate_open(gate);
    GIVES(ILLEGAL_ADDRESS, cuStreamSynchronize(NULL));
    GIVES(ILLEGAL_ADDRESS, cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    GIVES(ILLEGAL_ADDRESS, cuEventQuery(event));
    GIVES(ILLEGAL_ADDRESS, cuStreamQuery(stream));
    GIVES(ILLEGAL_ADDRESS, cuMemcpyDtoH(&value, number, sizeof value));
    GIVES(ILLEGAL_ADDRESS, cuMemAlloc(&number, 4));
    GIVES(ILLEGAL_ADDRESS, cuCtxSynchronize());
    OK(cuDeviceGetCount(&value));
    await(&told);
    EQUAL(told, CUDA_ERROR_ILLEGAL_ADDRESS);
}

CASE(fault_spares_the_next_process)
{
    check_fill(kernel("fill"));
}

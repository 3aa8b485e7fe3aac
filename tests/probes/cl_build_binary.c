// SPDX-License-Identifier: MIT
// Checks that a compile error gives a failed status and a log naming the mistake, and that a
// program built from several strings with options still computes correctly after a trip through its
// binary.
#define NAME "cl_build_binary"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/probes/check.h"

int main(void)
{
    begin();
    open_device();
    cl_program broken, original, restored;
    const char *bad = "__kernel void f(__global int *v) { v[0] = never_declared; }";
    MAKE(broken, clCreateProgramWithSource(context, 1, &bad, NULL, &err));
    RETURNS(clBuildProgram(broken, 1, &device, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    cl_build_status state;
    size_t size = 0;
    OK(clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_STATUS, sizeof state, &state, NULL));
    RETURNS(state, CL_BUILD_ERROR);
    OK(clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = calloc(size + 1, 1);
    OK(clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    EXPECT(strstr(log, "never_declared"), "the %zu-byte build log does not name the mistake", size);
    OK(clReleaseProgram(broken));

    // The first string is cut short by its length; the second ends at its terminator.
    const char *parts[] = {
        "int poly(int x) { return x * x * FACTOR - x; }\n@not source@",
        "__kernel void table(__global int *v) { int i = get_global_id(0); v[i] = poly(i); }"};
    const size_t lengths[] = {strcspn(parts[0], "@"), 0};
    MAKE(original, clCreateProgramWithSource(context, 2, parts, lengths, &err));
    OK(clBuildProgram(original, 1, &device, "-D FACTOR=13", NULL, NULL));
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    EXPECT(size > 0, "the program binary is empty");
    unsigned char *binary = calloc(size, 1);
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    OK(clReleaseProgram(original));

    cl_int loaded = -1;
    MAKE(restored, clCreateProgramWithBinary(context, 1, &device, &size,
                                             (const unsigned char **)&binary, &loaded, &err));
    OK(loaded);
    memset(binary, 0, size);
    OK(clBuildProgram(restored, 1, &device, "", NULL, NULL));
    clCreateKernel(restored, "absent", &err);
    RETURNS(err, CL_INVALID_KERNEL_NAME);

    int got[1000];
    const size_t n = 1000;
    cl_kernel table;
    cl_mem buffer;
    MAKE(table, clCreateKernel(restored, "table", &err));
    MAKE(buffer, clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof got, NULL, &err));
    OK(clSetKernelArg(table, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, table, 1, NULL, &n, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL));
    for (int i = 0; i < 1000; i++)
        SAME("table", i, got[i], i * (13 * i - 1));
    free(log);
    free(binary);
    return pass();
}

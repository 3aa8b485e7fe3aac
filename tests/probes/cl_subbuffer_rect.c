// SPDX-License-Identifier: MIT
// Checks that a sub-buffer and its parent share storage, and that rectangular writes, copies and
// reads honour origins and pitches while leaving every byte outside the region alone.
#define NAME "cl_subbuffer_rect"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/probes/check.h"

enum {
    ROW = 128,
    SLICE = 32 * ROW,
    SIZE = 4 * SLICE,
    HOST_ROW = 50,
    HOST_SLICE = 12 * HOST_ROW
};
static unsigned char model[SIZE], got[SIZE], host[4 * HOST_SLICE], back[4 * HOST_SLICE],
    want[4 * HOST_SLICE];
static const size_t region[3] = {33, 7, 2};

static void copy_box(unsigned char *dst, const size_t *d, size_t drow, size_t dslice,
                     const unsigned char *src, const size_t *s, size_t srow, size_t sslice)
{
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy(dst + (d[2] + z) * dslice + (d[1] + y) * drow + d[0],
                   src + (s[2] + z) * sslice + (s[1] + y) * srow + s[0], region[0]);
}

int main(void)
{
    begin();
    open_device();
    cl_kernel bump = build_kernel("__kernel void bump(__global uchar *v) { size_t i = "
                                  "get_global_id(0); v[i] += (uchar)(1 + i % 3); }",
                                  "bump");
    for (int i = 0; i < SIZE; i++)
        model[i] = i % 251;
    for (size_t i = 0; i < sizeof host; i++)
        host[i] = i * 7 % 241, back[i] = want[i] = 0xee;
    cl_mem parent, sub, other;
    const cl_buffer_region part = {SLICE, 2 * SLICE};
    MAKE(parent,
         clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, SIZE, model, &err));
    MAKE(other, clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, &err));
    MAKE(sub,
         clCreateSubBuffer(parent, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &part, &err));

    // Write through the parent, compute through the sub-buffer, read through both.
    const size_t in_parent[3] = {19, 5, 1}, in_host[3] = {3, 2, 1}, in_other[3] = {1, 1, 1},
                 in_back[3] = {9, 4, 2};
    OK(clEnqueueWriteBufferRect(queue, parent, CL_FALSE, in_parent, in_host, region, ROW, SLICE,
                                HOST_ROW, HOST_SLICE, host, 0, NULL, NULL));
    copy_box(model, in_parent, ROW, SLICE, host, in_host, HOST_ROW, HOST_SLICE);
    OK(clSetKernelArg(bump, 0, sizeof sub, &sub));
    OK(clEnqueueNDRangeKernel(queue, bump, 1, NULL, &part.size, NULL, 0, NULL, NULL));
    for (size_t i = 0; i < part.size; i++)
        model[part.origin + i] += 1 + i % 3;
    OK(clEnqueueReadBuffer(queue, parent, CL_TRUE, 0, SIZE, got, 0, NULL, NULL));
    for (int i = 0; i < SIZE; i++)
        SAME("parent", i, got[i], model[i]);
    OK(clEnqueueReadBuffer(queue, sub, CL_TRUE, 100, 5000, got, 0, NULL, NULL));
    for (int i = 0; i < 5000; i++)
        SAME("sub-buffer", i, got[i], model[SLICE + 100 + i]);

    OK(clEnqueueCopyBufferRect(queue, parent, other, in_parent, in_other, region, ROW, SLICE, 40,
                               400, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(queue, other, CL_TRUE, in_other, in_back, region, 40, 400, HOST_ROW,
                               HOST_SLICE, back, 0, NULL, NULL));
    copy_box(want, in_back, HOST_ROW, HOST_SLICE, model, in_parent, ROW, SLICE);
    for (size_t i = 0; i < sizeof back; i++)
        SAME("rectangle and padding", i, back[i], want[i]);

    // The sub-buffer keeps the storage alive after the parent's handle is released.
    OK(clReleaseMemObject(parent));
    OK(clEnqueueReadBuffer(queue, sub, CL_TRUE, 0, part.size, got, 0, NULL, NULL));
    for (size_t i = 0; i < part.size; i++)
        SAME("sub-buffer after release", i, got[i], model[SLICE + i]);
    OK(clReleaseMemObject(sub));
    OK(clReleaseMemObject(other));
    return pass();
}

/* SPDX-License-Identifier: MIT */
/* Buffers: transfers, copies and mappings. */
#include "cases.h"

enum {
    N = 1000,
    BYTES = N * sizeof(cl_int)
};

CASE(transfers_of_every_size_arrive)
{
    const size_t counts[] = {1, 63, 65, 32768, 32769, 300001, 4194304, 9000001};
    size_t most = counts[COUNT_OF(counts) - 1];
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, (most + 1) * sizeof(cl_int), NULL);
    cl_int *from = sequence(most + 2 * COUNT_OF(counts), 0);
    cl_int *to = sequence(most + 1, 0);

    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        size_t count = counts[i / 2];
        cl_bool blocks = i % 2;

        to[count] = -5;
        OK(clEnqueueWriteBuffer(queue, buffer, blocks, 4, count * 4, from + i, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, blocks, 4, count * 4, to, NO_EVENTS));
        if (!blocks)
            OK(clFinish(queue));
        EXPECT_SERIES(to, count, (cl_int)i, 1);
        SAME(to[count], -5);
    }
    OK(clReleaseMemObject(buffer));
}

CASE(a_large_buffer_starts_with_its_data)
{
    enum {
        COUNT = 10000001
    };
    cl_int *values = sequence(COUNT, 3);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY,
                         COUNT * sizeof *values, values);

    memset(values, 0, COUNT * sizeof *values);
    EXPECT_SERIES(read_back(buffer, COUNT), COUNT, 3, 1);
    OK(clReleaseMemObject(buffer));
}

CASE(thousands_of_small_transfers_keep_their_order)
{
    enum {
        COUNT = 3000
    };
    cl_mem buffer = buffer_of(1, 0);
    cl_int *from = sequence(COUNT, 100);
    cl_int *to = sequence(COUNT, 0);

    for (int i = 0; i < COUNT; i++) {
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &from[i], NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &to[i], NO_EVENTS));
    }
    OK(clFinish(queue));
    EXPECT_SERIES(to, COUNT, 100, 1);
}

CASE(fills_and_copies_stay_in_their_range)
{
    cl_mem from = buffer_of(N, 0);
    cl_mem to = buffer_of(N, 5000);

    /* The second round no longer waits for the host's verdict. */
    for (cl_int round = 1; round <= 2; round++) {
        OK(clEnqueueFillBuffer(queue, from, &(cl_int2){{round, round}}, 8, 80, 160, NO_EVENTS));
        OK(clEnqueueCopyBuffer(queue, from, to, 40, 400, 400, NO_EVENTS));

        const cl_int *values = read_back(to, N);
        EXPECT_SERIES(values, 100, 5000, 1);
        EXPECT_SERIES(values + 100, 10, 10, 1);
        EXPECT_SERIES(values + 110, 40, round, 0);
        EXPECT_SERIES(values + 150, 50, 60, 1);
        EXPECT_SERIES(values + 200, N - 200, 5200, 1);
    }
    OK(clEnqueueMigrateMemObjects(queue, 1, &to, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    SAME(read_back(to, N)[110], 2);
}

CASE(bad_transfers_fail_at_their_call)
{
    cl_mem buffer = buffer_of(N, 0);
    cl_mem other = buffer_of(N, 0);
    cl_int *values = read_back(buffer, N);
    cl_event none = NULL;

    read_back(other, N);
    SAME(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 4, BYTES, values, NO_EVENTS),
         CL_INVALID_VALUE);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, NULL, NO_EVENTS), CL_INVALID_VALUE);
    SAME(clEnqueueReadBuffer(queue, NULL, CL_FALSE, 0, 4, values, NO_EVENTS),
         CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, values, 1, NULL, NULL),
         CL_INVALID_EVENT_WAIT_LIST);
    cl_int status = clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, values, 1, &none, NULL);
    EXPECT(status == CL_INVALID_EVENT_WAIT_LIST || status == CL_INVALID_EVENT /* NVIDIA's */);
    SAME(clEnqueueCopyBuffer(queue, buffer, other, 4, 0, BYTES, NO_EVENTS), CL_INVALID_VALUE);
    SAME(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 40, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    SAME(clEnqueueFillBuffer(queue, buffer, values, 3, 0, 9, NO_EVENTS), CL_INVALID_VALUE);
    SAME(clEnqueueUnmapMemObject(queue, buffer, values, NO_EVENTS), CL_INVALID_VALUE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4,
            NULL);
}

CASE(limits_on_the_hosts_access_hold)
{
    cl_int *values = sequence(N, 0);
    cl_mem buffer =
        MAKE(clCreateBuffer, context, CL_MEM_HOST_WRITE_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, values);
    cl_mem copy = buffer_of(N, -N);

    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, values, NO_EVENTS),
         CL_INVALID_OPERATION);
    REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4,
            NO_EVENTS);

    cl_int *mapped =
        MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS);
    mapped[0] = 77;
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, BYTES, NO_EVENTS));
    values = read_back(copy, N);
    SAME(values[0], 77);
    EXPECT_SERIES(values + 1, N - 1, 1, 1);
}

CASE(mappings_carry_data_both_ways)
{
    cl_mem buffer = buffer_of(N, 0);
    cl_kernel kernel = scale_kernel(buffer, 2);
    cl_event event;
    cl_int *low = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                       400, NO_EVENTS);
    cl_int *high = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                        400, BYTES - 400, NO_EVENTS);

    SAME(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 2);
    for (int i = 0; i < N; i++)
        if (i < 100)
            low[i] += 10;
        else
            high[i - 100] = i + 10;
    OK(clEnqueueUnmapMemObject(queue, buffer, low, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, buffer, high, NO_EVENTS));
    run_kernel(kernel, N);

    cl_int *all =
        MAKE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, &event);
    OK(clWaitForEvents(1, &event));
    SAME(INFO(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE),
         CL_COMMAND_MAP_BUFFER);
    EXPECT_SERIES(all, N, 21, 2);
    OK(clEnqueueUnmapMemObject(queue, buffer, all, NO_EVENTS));
}

CASE(a_host_pointer_is_current_while_mapped)
{
    size_t align = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    cl_int *values = sequence(N, 0);
    cl_int *inner = values + align / 4;
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, values);
    cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                       &(cl_buffer_region){align, 40});

    SAME(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR), inner);
    SAME(INFO(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), buffer);
    SAME(INFO(size_t, clGetMemObjectInfo, part, CL_MEM_OFFSET), align);
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){8}, 4, 0, BYTES, NO_EVENTS));
    SAME(
        MAKE(clEnqueueMapBuffer, queue, part, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 4, 8, NO_EVENTS),
        inner + 1);
    SAME(inner[2], 8);
    inner[1] = 55;
    OK(clEnqueueUnmapMemObject(queue, part, inner + 1, NO_EVENTS));
    SAME(read_back(buffer, N)[align / 4 + 1], 55);
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(buffer));
}

CASE(mapped_memory_feeds_other_transfers)
{
    cl_mem pinned = MAKE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, 2 * BYTES, NULL);
    cl_mem first = buffer_of(N, 3);
    cl_mem second = buffer_of(N, 0);
    cl_int *mapped = MAKE(clEnqueueMapBuffer, queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                          2 * BYTES, NO_EVENTS);

    OK(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, BYTES, mapped + N, NO_EVENTS));
    OK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, BYTES, mapped + N, NO_EVENTS));
    EXPECT_SERIES(read_back(second, N), N, 3, 1);
    EXPECT_SERIES(mapped + N, N, 3, 1);
    OK(clEnqueueUnmapMemObject(queue, pinned, mapped, NO_EVENTS));
}

CASE(a_rectangle_leaves_the_gaps_alone)
{
    const size_t region[] = {8, 3, 2};
    cl_mem buffer = buffer_of(N, 0);
    cl_int *values = sequence(100, -100);

    OK(clEnqueueReadBufferRect(queue, buffer, CL_FALSE, (size_t[]){4, 1, 1}, (size_t[]){8, 0, 1},
                               region, 40, 400, 20, 80, values, NO_EVENTS));
    OK(clFinish(queue));
    for (int i = 0; i < 100; i++) {
        int x = i % 5 - 2;
        int y = i % 20 / 5;
        int z = i / 20 - 1;
        bool inside = x >= 0 && x < 2 && y < 3 && z >= 0 && z < 2;

        SAME(values[i], inside ? 111 + x + 10 * y + 100 * z : i - 100);
    }
    SAME(clEnqueueReadBufferRect(queue, buffer, CL_FALSE, (size_t[]){0, 0, 9}, (size_t[]){0, 0, 0},
                                 region, 40, 400, 0, 0, values, NO_EVENTS),
         CL_INVALID_VALUE);
}

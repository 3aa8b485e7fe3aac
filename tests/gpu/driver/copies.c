/* SPDX-License-Identifier: MIT */
/* Linear copies and memsets: what arrives, what is left alone, and when host memory is touched. */
#include <sys/mman.h>

#include "tests/gpu/driver/buffer.h"

#define LARGEST (5 * MIB + 5)
#define GUARD 67
#define ROOM (LARGEST + 2 * GUARD)

/* With a stream, uses the asynchronous form. */
typedef CUresult (*Copy)(Buffer to, Buffer from, size_t size, CUstream stream);

static CUresult copy_any(Buffer to, Buffer from, size_t size, CUstream stream)
{
    return stream ? cuMemcpyAsync(to.address + GUARD, from.address + 1, size, stream)
                  : cuMemcpy(to.address + GUARD, from.address + 1, size);
}

static CUresult copy_directed(Buffer to, Buffer from, size_t size, CUstream stream)
{
    CUdeviceptr target = to.address + GUARD, source = from.address + 1;

    if (from.kind < MANAGED && to.kind >= MANAGED)
        return stream ? cuMemcpyHtoDAsync(target, from.host + 1, size, stream)
                      : cuMemcpyHtoD(target, from.host + 1, size);
    if (to.kind < MANAGED && from.kind >= MANAGED)
        return stream ? cuMemcpyDtoHAsync(to.host + GUARD, source, size, stream)
                      : cuMemcpyDtoH(to.host + GUARD, source, size);
    return stream ? cuMemcpyDtoDAsync(target, source, size, stream)
                  : cuMemcpyDtoD(target, source, size);
}

static void copy_each_size(Copy copy, Buffer to, Buffer from, CUstream stream)
{
    static const size_t sizes[] = {0, 1, 7, 4096, 64 * KIB + 1, 300001, LARGEST};
    static uint8_t expected[ROOM];
    static unsigned seed;

    for (size_t i = 0; i < LENGTH(sizes); i++) {
        size_t size = sizes[i], room = size + 2 * GUARD;
        const uint8_t *data = noise(++seed);

        note("%zu bytes from %s to %s", size, from.name, to.name);
        buffer_write(from, data, room);
        buffer_write(to, memcpy(expected, noise(++seed), room), room);
        memcpy(expected + GUARD, data + 1, size);
        OK(copy(to, from, size, stream));
        if (stream || to.kind >= MANAGED)
            OK(cuStreamSynchronize(stream));
        buffer_check(to, expected, room);
    }
}

static void copy_each_pair(Copy copy, CUstream stream)
{
    Buffer sources[N_KINDS];

    for (Kind kind = 0; kind < N_KINDS; kind++)
        sources[kind] = buffer_new(kind, ROOM);
    for (Kind kind = 0; kind < N_KINDS; kind++) {
        Buffer to = buffer_new(kind, ROOM);

        for (Kind from = 0; from < N_KINDS; from++)
            if (copy == copy_any || from >= MANAGED || kind >= MANAGED)
                copy_each_size(copy, to, sources[from], stream);
        buffer_free(to, ROOM);
    }
    for (Kind kind = 0; kind < N_KINDS; kind++)
        buffer_free(sources[kind], ROOM);
}

CASE(copy_directed)
{
    copy_each_pair(copy_directed, NULL);
}

CASE(copy_directed_async)
{
    copy_each_pair(copy_directed, stream_new(CU_STREAM_NON_BLOCKING));
}

CASE(copy_by_address)
{
    copy_each_pair(copy_any, NULL);
}

CASE(copy_by_address_async)
{
    copy_each_pair(copy_any, stream_new(CU_STREAM_NON_BLOCKING));
}

CASE(copy_much_pageable_memory)
{
    enum {
        PIECES = 9,
        PIECE = 11 * MIB + 13,
        SIZE = PIECES * PIECE
    };
    uint8_t *data = pageable_new(SIZE);
    CUdeviceptr device = device_new(SIZE);

    for (unsigned i = 0; i < PIECES; i++)
        memcpy(data + i * PIECE, noise(i), PIECE);
    OK(cuMemcpyHtoD(device, data, SIZE));
    memset(data, 0, SIZE);
    OK(cuMemcpyDtoH(data, device, SIZE));
    for (unsigned i = 0; i < PIECES; i++)
        SAME_BYTES(data + i * PIECE, noise(i), PIECE);
    OK(cuMemFree(device));
    munmap(data, SIZE);
}

/* Staging space must not be used again while a busy stream has yet to read it. */
CASE(copy_reads_pageable_memory_at_the_call)
{
    static const size_t pieces[] = {4, 3000, 100 * KIB, 3 * MIB};
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);

    for (size_t p = 0; p < LENGTH(pieces); p++) {
        size_t piece = pieces[p], count = piece < MIB ? 150 : 5;
        Buffer device = buffer_new(DEVICE, count * piece);
        uint8_t *reused = pageable_new(piece);

        note("pieces of %zu bytes", piece);
        LAUNCH("spin", 1, 1, stream, &(int){30});
        for (size_t at = 0; at < count * piece; at += piece)
            OK(cuMemcpyHtoDAsync(device.address + at, memcpy(reused, noise(1) + at, piece), piece,
                                 stream));
        OK(cuStreamSynchronize(stream));
        buffer_check(device, noise(1), count * piece);
    }
}

CASE(copy_to_pageable_memory_is_complete_at_return)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr number = device_new(sizeof(int));
    int seen = 0;

    LAUNCH("spin", 1, 1, stream, &(int){20});
    append_digit(stream, number, 7);
    OK(cuMemcpyDtoHAsync(&seen, number, sizeof seen, stream));
    EQUAL(seen, 7);
}

static void check_copies_in_stream_order(Kind kind)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr first = device_new(sizeof(int)), second = device_new(sizeof(int));
    Buffer buffer = buffer_new(kind, 4096);
    int *host = (int *)buffer.host;
    Gate *gate = gate_close(stream);

    OK(cuMemcpyHtoDAsync(first, &host[0], sizeof(int), stream));
    append_digit(stream, first, 2);
    OK(cuMemcpyDtoHAsync(&host[1], first, sizeof(int), stream));
    OK(cuMemcpyHtoDAsync(second, &host[1], sizeof(int), stream));
    host[0] = 1;
    EQUAL(host[1], 0);
    gate_open(gate);
    OK(cuStreamSynchronize(stream));
    EQUAL(host[1], 12);
    EQUAL(read_int(second), 12);
    buffer_free(buffer, 4096);
}

CASE(copy_touches_pinned_memory_in_stream_order)
{
    check_copies_in_stream_order(PINNED);
}

CASE(copy_touches_registered_memory_in_stream_order)
{
    check_copies_in_stream_order(REGISTERED);
}

CASE(copy_from_pinned_memory_is_complete_at_return)
{
    CUdeviceptr number = device_new(sizeof(int));
    int *pinned = pinned_new(sizeof *pinned);

    *pinned = 1;
    LAUNCH("spin", 1, 1, NULL, &(int){20});
    OK(cuMemcpyHtoD(number, pinned, sizeof *pinned));
    *pinned = 2;
    EQUAL(read_int(number), 1);
}

CASE(copy_by_a_registered_device_pointer_is_complete_at_return)
{
    CUdeviceptr number = device_new(sizeof(int)), alias;
    int *host = pageable_new(MIB);

    OK(cuMemHostRegister(host, MIB, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuMemHostGetDevicePointer(&alias, host, 0));
    *host = 1;
    LAUNCH("spin", 1, 1, NULL, &(int){50});
    OK(cuMemcpy(number, alias, sizeof *host));
    *host = 2;
    LAUNCH("spin", 1, 1, NULL, &(int){50});
    OK(cuMemcpy(alias, number, sizeof *host));
    EQUAL(*host, 1);
    OK(cuMemHostUnregister(host));
}

CASE(copy_batches)
{
    CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    Buffer in = buffer_new(PINNED, 3000), device = buffer_new(DEVICE, 3000);
    CUdeviceptr to[] = {device.address, device.address + 1000};
    CUdeviceptr from[] = {in.address, in.address + 1000};
    CUstream stream = stream_new(0);

    buffer_write(in, noise(1), 3000);
    OK(cuMemcpyBatchAsync(to, from, (size_t[]){1000, 2000}, 2, &in_order, &(size_t){0}, 1, stream));
    OK(cuStreamSynchronize(stream));
    buffer_check(device, noise(1), 3000);
}

CASE(copy_errors)
{
    CUdeviceptr device = device_new(2 * MIB);
    void *host = pageable_new(4 * MIB);

    GIVES(INVALID_VALUE, cuMemcpyHtoD(0, host, 4));
    GIVES(INVALID_VALUE, cuMemcpyDtoH(host, 0, 4));
    GIVES(INVALID_VALUE, cuMemcpyDtoH(NULL, device, 4));
    GIVES(INVALID_VALUE, cuMemcpyHtoD(device + 1, host, 2 * MIB));
    GIVES(INVALID_VALUE, cuMemcpyDtoH(host, device, 4 * MIB));
    GIVES(INVALID_VALUE, cuMemcpyHtoDAsync(device + 2 * MIB - 1, host, 2, NULL));
    GIVES(INVALID_VALUE, cuMemsetD8(device, 0, 2 * MIB + 1));
    GIVES(INVALID_VALUE, cuMemsetD32(device + 1, 0, 1));
}

static CUresult fill_row(CUdeviceptr to, size_t unit, unsigned value, size_t count, CUstream stream)
{
    if (unit == 1)
        return stream ? cuMemsetD8Async(to, value, count, stream) : cuMemsetD8(to, value, count);
    if (unit == 2)
        return stream ? cuMemsetD16Async(to, value, count, stream) : cuMemsetD16(to, value, count);
    return stream ? cuMemsetD32Async(to, value, count, stream) : cuMemsetD32(to, value, count);
}

enum {
    PITCH = 512,
    WIDTH = 33,
    HEIGHT = 5,
    PLANE = PITCH * (HEIGHT + 1)
};

static CUresult fill_rows(CUdeviceptr to, size_t unit, unsigned value, CUstream stream)
{
    if (unit == 1)
        return stream ? cuMemsetD2D8Async(to, PITCH, value, WIDTH, HEIGHT, stream)
                      : cuMemsetD2D8(to, PITCH, value, WIDTH, HEIGHT);
    if (unit == 2)
        return stream ? cuMemsetD2D16Async(to, PITCH, value, WIDTH, HEIGHT, stream)
                      : cuMemsetD2D16(to, PITCH, value, WIDTH, HEIGHT);
    return stream ? cuMemsetD2D32Async(to, PITCH, value, WIDTH, HEIGHT, stream)
                  : cuMemsetD2D32(to, PITCH, value, WIDTH, HEIGHT);
}

/* The synchronous forms are complete at return when they fill pinned memory. */
static void check_memsets(Buffer buffer, CUstream stream)
{
    const unsigned value = 0x04030201;
    uint8_t expected[PLANE];

    for (size_t unit = 1; unit <= 4; unit *= 2) {
        note("units of %zu bytes in %s memory", unit, buffer.name);
        buffer_write(buffer, memcpy(expected, noise(unit), PLANE), PLANE);
        for (size_t i = 0; i < WIDTH * (HEIGHT + 1); i++)
            memcpy(expected + i / WIDTH * PITCH + (1 + i % WIDTH) * unit, &value, unit);
        OK(fill_row(buffer.address + unit, unit, value, WIDTH, stream));
        OK(fill_rows(buffer.address + PITCH + unit, unit, value, stream));
        if (stream || buffer.kind == MANAGED)
            OK(cuStreamSynchronize(stream));
        buffer_check(buffer, expected, PLANE);
    }
}

CASE(copy_past_an_allocation_touches_nothing)
{
    CUdeviceptr device = device_new(2 * MIB);
    uint8_t *host = pageable_new(4 * MIB);

    GIVES(INVALID_VALUE, cuMemcpyHtoD(device, noise(1), 4 * MIB));
    EQUAL(read_int(device), 0);
    OK(cuMemsetD8(device, 7, 2 * MIB));
    GIVES(INVALID_VALUE, cuMemcpyDtoH(host, device, 4 * MIB));
    EQUAL(host[0], 0);
}

CASE(copy_memsets)
{
    static const Kind kinds[] = {DEVICE, PINNED, MANAGED};

    for (size_t i = 0; i < LENGTH(kinds); i++) {
        check_memsets(buffer_new(kinds[i], PLANE), NULL);
        check_memsets(buffer_new(kinds[i], PLANE), stream_new(CU_STREAM_NON_BLOCKING));
    }
}

/* SPDX-License-Identifier: MIT */
/* Device, pinned, mapped, registered and managed memory, and what a pointer tells. */
#include <sys/mman.h>

#include "tests/gpu/driver/buffer.h"

#define PAGE 4096

/* Answers are at most 8 bytes, and little-endian. */
static uint64_t attribute(CUpointer_attribute which, CUdeviceptr address)
{
    uint64_t value = 0;

    OK(cuPointerGetAttribute(&value, which, address));
    return value;
}

/* The host and a kernel take turns on one int. */
static void check_shared(int *host, CUdeviceptr device)
{
    *host = 1;
    append_digit(NULL, device, 2);
    OK(cuStreamSynchronize(NULL));
    *host = *host * 10 + 3;
    append_digit(NULL, device, 4);
    OK(cuCtxSynchronize());
    EQUAL(*host, 1234);
}

static CUdeviceptr device_pointer(void *host)
{
    CUdeviceptr address;

    OK(cuMemHostGetDevicePointer(&address, host, 0));
    return address;
}

CASE(memory_allocations)
{
    CUdeviceptr address = device_new(1000), start;
    size_t size, pitch, available, total;

    EQUAL(address % 256, 0);
    OK(cuMemGetAddressRange(&start, &size, address + 999));
    CHECK(start == address && size == 1000);
    OK(cuMemFree(address));
    GIVES(INVALID_VALUE, cuMemFree(address));
    OK(cuMemAllocPitch(&address, &pitch, 100, 7, 4));
    CHECK(pitch >= 100 && pitch % 32 == 0);
    OK(cuMemsetD8(address, 1, 7 * pitch));
    OK(cuMemFree(address));
    OK(cuMemGetInfo(&available, &total));
    CHECK(available > 0 && available <= total);
}

CASE(memory_errors)
{
    CUdeviceptr address = device_new(1000);
    int on_stack;

    GIVES(INVALID_VALUE, cuMemFree(address + 256));
    GIVES(INVALID_VALUE, cuMemFreeHost(&on_stack));
    GIVES(INVALID_VALUE, cuMemAlloc(&address, 0));
    GIVES(INVALID_VALUE, cuMemAlloc(NULL, 4));
    GIVES(INVALID_VALUE, cuMemAllocManaged(&address, 4, 0));
    GIVES(INVALID_VALUE, cuMemHostGetDevicePointer(&address, &on_stack, 0));
    GIVES(OUT_OF_MEMORY, cuMemAlloc(&address, (size_t)1 << 42));
    OK(cuMemFree(0));
}

CASE(memory_device_addresses_are_never_the_hosts)
{
    CUdeviceptr addresses[2] = {device_new(2 * MIB)};

    OK(cuMemAllocAsync(&addresses[1], 2 * MIB, NULL));
    for (size_t i = 0; i < LENGTH(addresses); i++)
        CHECK(mmap((void *)(addresses[i] & -PAGE), PAGE, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED);
}

CASE(memory_pinned_is_mapped)
{
    unsigned flags;
    int *host;

    OK(cuMemHostAlloc((void **)&host, 3 * PAGE, CU_MEMHOSTALLOC_DEVICEMAP));
    OK(cuMemHostGetFlags(&flags, host + 1));
    CHECK(flags & CU_MEMHOSTALLOC_DEVICEMAP);
    EQUAL(device_pointer(host + PAGE / 2), (CUdeviceptr)(host + PAGE / 2));
    check_shared(host + 5, (CUdeviceptr)(host + 5));
    OK(cuMemFreeHost(host));
    GIVES(INVALID_VALUE, cuMemFreeHost(host));
    OK(cuMemAllocHost((void **)&host, sizeof *host));
    check_shared(host, device_pointer(host));
}

CASE(memory_many_small_pinned_buffers)
{
    int *buffers[1500];

    for (int i = 0; i < (int)LENGTH(buffers); i++) {
        buffers[i] = pinned_new(sizeof(int) + i);
        OK(cuMemsetD32Async((CUdeviceptr)buffers[i], i, 1, NULL));
    }
    OK(cuCtxSynchronize());
    for (int i = 0; i < (int)LENGTH(buffers); i++) {
        EQUAL(*buffers[i], i);
        OK(cuMemFreeHost(buffers[i]));
    }
}

CASE(memory_free_waits_for_its_users)
{
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    int *in = pinned_new(sizeof *in), *out = pinned_new(sizeof *out);
    CUdeviceptr device = device_new(sizeof(int));

    *in = 5;
    LAUNCH("spin", 1, 1, stream, &(int){30});
    OK(cuMemcpyHtoDAsync(device, in, sizeof *in, stream));
    OK(cuMemcpyDtoHAsync(out, device, sizeof *out, stream));
    OK(cuMemFreeHost(in));
    pinned_new(sizeof *in);
    OK(cuStreamSynchronize(stream));
    EQUAL(*out, 5);
}

CASE(memory_registration_errors)
{
    char *memory = pageable_new(4 * PAGE);

    OK(cuMemHostRegister(memory, 2 * PAGE, 0));
    GIVES(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(memory + PAGE, 2 * PAGE, 0));
    GIVES(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(memory + 3 * PAGE));
    GIVES(INVALID_VALUE, cuMemHostRegister(memory + 3 * PAGE, 0, 0));
    OK(cuMemHostUnregister(memory));
    GIVES(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(memory));
}

/* Its contents, and its neighbours', last through the mapping and the unregistering. */
static void check_registered_is_mapped(uint8_t *memory, size_t margin, size_t size)
{
    size_t all = size + 2 * margin;
    int *host = (int *)(memory + margin), first;

    memcpy(memory, noise(1), all);
    first = *host;
    OK(cuMemHostRegister(host, size, CU_MEMHOSTREGISTER_DEVICEMAP));
    EQUAL(read_int(device_pointer(host)), first);
    check_shared(host, device_pointer(host));
    OK(cuMemHostUnregister(host));
    EQUAL(*host, 1234);
    *host = first;
    SAME_BYTES(memory, noise(1), all);
}

CASE(memory_registered_pages_are_mapped)
{
    check_registered_is_mapped(pageable_new(5 * PAGE), PAGE, 3 * PAGE);
}

CASE(memory_registered_heap_is_mapped)
{
    uint8_t *memory = malloc(MIB + 200);

    check_registered_is_mapped(memory, 100, MIB);
    free(memory);
}

CASE(memory_managed)
{
    const CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    Buffer managed = buffer_new(MANAGED, MIB);
    CUstream stream = stream_new(0);

    check_shared((int *)managed.host, managed.address);
    OK(cuMemAdvise(managed.address, MIB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, gpu));
    OK(cuMemPrefetchAsync(managed.address, MIB, gpu, 0, stream));
    OK(cuStreamAttachMemAsync(stream, managed.address, 0, CU_MEM_ATTACH_GLOBAL));
    OK(cuStreamSynchronize(stream));
    check_shared((int *)(managed.host + MIB) - 1, managed.address + MIB - sizeof(int));
    buffer_free(managed, MIB);
}

CASE(memory_managed_remembers_advice)
{
    const CUmemLocation anywhere = {CU_MEM_LOCATION_TYPE_HOST, 0};
    CUdeviceptr managed = buffer_new(MANAGED, MIB).address;
    int value = -1;

    OK(cuMemAdvise(managed, MIB, CU_MEM_ADVISE_SET_READ_MOSTLY, anywhere));
    OK(cuMemRangeGetAttribute(&value, sizeof value, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed,
                              MIB));
    EQUAL(value, 1);
    GIVES(INVALID_VALUE,
          cuMemAdvise(device_new(MIB), MIB, CU_MEM_ADVISE_SET_READ_MOSTLY, anywhere));
}

CASE(memory_pointer_attributes)
{
    for (Kind kind = PINNED; kind < N_KINDS; kind++) {
        Buffer buffer = buffer_new(kind, 2 * MIB);
        CUdeviceptr inside = buffer.address + 100;

        note("%s memory", buffer.name);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, inside),
              kind >= MANAGED ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, inside), kind == MANAGED);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_CONTEXT, inside), (uintptr_t)primary);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, inside), 0);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, inside), buffer.address);
        EQUAL(attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, inside), 2 * MIB);
        if (kind != REGISTERED)
            EQUAL(attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, inside), inside);
        if (kind != DEVICE)
            EQUAL(attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, inside), inside);
        buffer_free(buffer, 2 * MIB);
    }
}

CASE(memory_several_pointer_attributes)
{
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT,
                                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    CUdeviceptr device = device_new(4), pointer;
    unsigned type[2] = {9, 9};
    CUcontext context;
    void *answers[] = {type, &context, &pointer};

    OK(cuPointerGetAttributes(LENGTH(which), which, answers, device));
    CHECK(type[0] == CU_MEMORYTYPE_DEVICE && type[1] == 9);
    CHECK(context == primary && pointer == device);
    OK(cuPointerGetAttributes(LENGTH(which), which, answers, (CUdeviceptr)&device));
    CHECK(type[0] == 0 && context == NULL);
    GIVES(INVALID_VALUE, cuPointerGetAttribute(type, which[0], (CUdeviceptr)&device));

    OK(cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
    EQUAL(attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), 1);
    CHECK(attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, device) !=
          attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, device_new(4)));
}

CASE(managed_copies_do_not_block_their_caller)
{
    CUstream held = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr from, to;

    OK(cuMemAllocManaged(&from, MIB, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocManaged(&to, MIB, CU_MEM_ATTACH_GLOBAL));
    memcpy((void *)from, noise(4), MIB);

    Gate *gate = gate_close(held);
    OK(cuMemcpyAsync(to, from, MIB, held));
    gate_open(gate);
    OK(cuStreamSynchronize(held));
    SAME_BYTES((void *)to, noise(4), MIB);
}

/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>

#include "tests/gpu/driver/buffer.h"

Buffer buffer_new(Kind kind, size_t size)
{
    static const char *const names[] = {"pageable", "pinned", "registered", "managed", "device"};
    CUdeviceptr address;

    if (kind == DEVICE)
        return (Buffer){kind, names[kind], device_new(size), NULL};
    if (kind == MANAGED)
        OK(cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL));
    else
        address = (CUdeviceptr)(kind == PINNED ? pinned_new(size) : pageable_new(size));
    if (kind == REGISTERED)
        OK(cuMemHostRegister((void *)address, size, 0));
    return (Buffer){kind, names[kind], address, (uint8_t *)address};
}

void buffer_free(Buffer buffer, size_t size)
{
    if (buffer.kind == REGISTERED)
        OK(cuMemHostUnregister(buffer.host));
    if (buffer.kind == PINNED)
        OK(cuMemFreeHost(buffer.host));
    else if (buffer.kind >= MANAGED)
        OK(cuMemFree(buffer.address));
    else
        munmap(buffer.host, size);
}

void buffer_write(Buffer buffer, const void *data, size_t size)
{
    if (buffer.host) {
        memcpy(buffer.host, data, size);
        return;
    }
    OK(cuMemcpyHtoD(buffer.address, data, size));
    OK(cuStreamSynchronize(NULL));
}

void buffer_check(Buffer buffer, const void *expected, size_t size)
{
    void *fetched;

    if (buffer.host) {
        SAME_BYTES(buffer.host, expected, size);
        return;
    }
    fetched = malloc(size);
    OK(cuMemcpyDtoH(fetched, buffer.address, size));
    SAME_BYTES(fetched, expected, size);
    free(fetched);
}

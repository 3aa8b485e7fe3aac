/* SPDX-License-Identifier: MIT */
/* Memory and events that processes share. A handle names a memfd of the exporting process. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake/fake.h"

#define MAGIC UINT64_C(0x4350492d454b4146)

typedef struct Export {
    uint64_t magic;
    uint64_t size;
    int pid;
    int fd;
} Export;

/* Moves memory into a memfd, at the same address. */
static CUresult share(void *start, size_t size, int *fd)
{
    *fd = memfd_create("shared", MFD_CLOEXEC);
    REQUIRE(write(*fd, start, size) == (ssize_t)size, OUT_OF_MEMORY);
    REQUIRE(mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, *fd, 0) == start,
            MAP_FAILED);
    return CUDA_SUCCESS;
}

static CUresult write_handle(char handle[CU_IPC_HANDLE_SIZE], int fd, size_t size)
{
    Export export = {MAGIC, size, getpid(), fd};

    memset(handle, 0, CU_IPC_HANDLE_SIZE);
    memcpy(handle, &export, sizeof export);
    return CUDA_SUCCESS;
}

static CUresult open_handle(const char handle[CU_IPC_HANDLE_SIZE], void **start, size_t *size)
{
    g_autofree char *path = NULL;
    Export export;
    int fd;

    memcpy(&export, handle, sizeof export);
    VALID(export.magic == MAGIC);
    REQUIRE(export.pid != getpid(), INVALID_CONTEXT);
    path = g_strdup_printf("/proc/%d/fd/%d", export.pid, export.fd);
    fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(fd >= 0, INVALID_HANDLE);
    *size = export.size;
    *start = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return *start == MAP_FAILED ? CUDA_ERROR_MAP_FAILED : CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    Region *region;

    ENTER_CONTEXT();
    context_drain(context);
    region = region_at(address);
    VALID(handle && region && region->memory == MEMORY_DEVICE);
    if (region->shared_fd < 0)
        TRY(share(as_pointer(region->start), region->size, &region->shared_fd));
    return write_handle(handle->reserved, region->shared_fd, region->size);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    void *start;
    size_t size;

    ENTER_CONTEXT();
    VALID(out && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    TRY(open_handle(handle.reserved, &start, &size));
    return ANSWER(out, region_add((CUdeviceptr)start, size, MEMORY_IMPORTED, context)->start);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr start)
{
    ENTER_CONTEXT();
    context_drain(context);
    VALID(region_starting(start, MEMORY_IMPORTED));
    region_remove(region_at(start));
    return CUDA_SUCCESS;
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
    ENTER();
    HANDLE(event, KIND_EVENT);
    VALID(handle);
    REQUIRE(event->flags & CU_EVENT_INTERPROCESS, INVALID_HANDLE);
    if (!event->shared) {
        SharedEvent *page =
            mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        TRY(share(page, sizeof *page, &event->shared_fd));
        work_wait(event->work);
        event->shared = page;
    }
    return write_handle(handle->reserved, event->shared_fd, sizeof *event->shared);
}

CUresult cuIpcOpenEventHandle(CUevent *out, CUipcEventHandle handle)
{
    void *start;
    size_t size;

    ENTER_CONTEXT();
    TRY(open_handle(handle.reserved, &start, &size));
    TRY(cuEventCreate(out, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    (*out)->shared = start;
    return CUDA_SUCCESS;
}

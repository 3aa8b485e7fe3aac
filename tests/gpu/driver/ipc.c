/* SPDX-License-Identifier: MIT */
/* Memory and an event that two processes share. The handles travel on standard input. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

typedef struct Handles {
    CUipcMemHandle memory;
    CUipcEventHandle event;
} Handles;

/* The number will be 1 once the event is done. */
static CUdeviceptr offer(int fd)
{
    CUevent event = event_new(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
    CUdeviceptr number = device_new(2 * MIB);
    Handles handles;

    OK(cuIpcGetMemHandle(&handles.memory, number));
    OK(cuIpcGetEventHandle(&handles.event, event));
    LAUNCH("spin", 1, 1, NULL, &(int){100});
    append_digit(NULL, number, 1);
    OK(cuEventRecord(event, NULL));
    MUST(write(fd, &handles, sizeof handles) == sizeof handles);
    return number;
}

static Handles receive(void)
{
    Handles handles;

    fixture_set_up();
    MUST(fread(&handles, sizeof handles, 1, stdin) == 1);
    return handles;
}

ROLE(ipc_offer)
{
    fixture_set_up();
    offer(STDOUT_FILENO);
    EQUAL(getchar(), EOF);
    OK(cuCtxSynchronize());
}

ROLE(ipc_accept)
{
    Handles handles = receive();
    CUdeviceptr number;
    CUevent event;
    int value;

    OK(cuIpcOpenMemHandle(&number, handles.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    OK(cuIpcOpenEventHandle(&event, handles.event));
    OK(cuStreamWaitEvent(NULL, event, 0));
    append_digit(NULL, number, 2);
    OK(cuMemcpy((CUdeviceptr)&value, number, sizeof value));
    EQUAL(value, 12);
    OK(cuIpcCloseMemHandle(number));
    OK(cuEventDestroy(event));
}

ROLE(ipc_be_refused)
{
    Handles handles = receive();
    CUdeviceptr number;
    CUevent event;

    CHECK(cuIpcOpenMemHandle(&number, handles.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    CHECK(cuIpcOpenEventHandle(&event, handles.event));
    check_fill(kernel("fill"));
}

CASE(ipc_between_two_processes)
{
    int ends[2], status;
    CUdeviceptr number;
    pid_t child;

    MUST(pipe(ends) == 0);
    number = offer(ends[1]);
    child = fork();
    if (child == 0) {
        dup2(ends[0], STDIN_FILENO);
        execl("/proc/self/exe", "driver-cases", "ipc_accept", NULL);
        _exit(EXIT_FAILURE);
    }
    MUST(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
    EQUAL(read_int(number), 12);
}

CASE(ipc_errors)
{
    CUipcMemHandle handle;
    CUdeviceptr address;

    GIVES(INVALID_VALUE, cuIpcGetMemHandle(&handle, (CUdeviceptr)&address));
    OK(cuIpcGetMemHandle(&handle, device_new(2 * MIB)));
    GIVES(INVALID_CONTEXT,
          cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
}

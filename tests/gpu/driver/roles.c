/* SPDX-License-Identifier: MIT */
/* The guest's side of the tests that only make sense through vgpu. test_driver.py plays the host.
 */
#include <fatbinary_section.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void *wait_in_vain(void *stream)
{
    OK(cuCtxSetCurrent(primary));
    say_ready();
    CHECK(cuStreamSynchronize(stream) != CUDA_SUCCESS);
    return NULL;
}

/* The stream never moves, so this is for the simulated driver alone. */
ROLE(lose_the_worker)
{
    CUdeviceptr never;
    CUfunction empty;
    CUstream stream;
    pthread_t other;
    int *pinned;

    fixture_set_up();
    empty = kernel("empty");
    stream = stream_new(CU_STREAM_NON_BLOCKING);
    never = device_new(sizeof(int));
    pinned = pinned_new(sizeof *pinned);
    *pinned = 7;
    OK(cuStreamWaitValue32(stream, never, 1, CU_STREAM_WAIT_VALUE_EQ));
    MUST(pthread_create(&other, NULL, wait_in_vain, stream) == 0);
    wait_in_vain(stream);
    pthread_join(other, NULL);

    EQUAL(*pinned, 7);
    CHECK(cuMemAlloc(&never, 4) != CUDA_SUCCESS);
    CHECK(cuMemcpyHtoD(never, noise(1), 4 * MIB) != CUDA_SUCCESS);
    CHECK(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) != CUDA_SUCCESS);
    CHECK(cuCtxSynchronize() != CUDA_SUCCESS);
}

ROLE(work_before_and_after)
{
    fixture_set_up();
    check_fill(kernel("fill"));
    say_ready();
    EQUAL(getchar(), EOF);
    check_fill(kernel("fill"));
}

ROLE(call_in_a_forked_child)
{
    CUdeviceptr number;
    pid_t child;
    int status;

    fixture_set_up();
    number = device_new(sizeof(int));
    child = fork();
    if (child == 0)
        exit(cuMemsetD32(number, 9, 1) != CUDA_ERROR_NOT_INITIALIZED ||
             cuInit(0) != CUDA_ERROR_NOT_INITIALIZED);
    MUST(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
    EQUAL(read_int(number), 0);
}

ROLE(call_what_vgpu_lacks)
{
    fixture_set_up();
    GIVES(NOT_SUPPORTED, cuGraphicsUnregisterResource(NULL));
    GIVES(NOT_SUPPORTED, cuGraphicsUnregisterResource(NULL));
    check_fill(kernel("fill"));
}

ROLE(call_what_the_host_lacks)
{
    fixture_set_up();
    GIVES(NOT_SUPPORTED, cuCtxResetPersistingL2Cache());
    check_fill(kernel("fill"));
}

ROLE(ask_for_an_export_table)
{
    const void *table = NULL;

    OK(cuInit(0));
    CHECK(cuGetExportTable(&table, &(CUuuid){0}) != CUDA_SUCCESS);
    CHECK(cuGetExportTable(&table, &(CUuuid){0}) != CUDA_SUCCESS);
    CHECK(table == NULL);
}

ROLE(hide_a_wrapper_among_prelinked_parts)
{
    __fatBinC_Wrapper_t inner = {FATBINC_MAGIC, FATBINC_VERSION, NULL, NULL};
    __fatBinC_Wrapper_t outer = {FATBINC_MAGIC, FATBINC_LINK_VERSION, NULL, NULL};
    CUmodule loaded;

    fixture_set_up();
    outer.data = (const void *)fatbin.start;
    outer.filename_or_fatbins = (void *[]){(void *)fatbin.start, NULL};
    OK(cuModuleLoadData(&loaded, &outer));
    outer.filename_or_fatbins = (void *[]){&inner, NULL};
    GIVES(INVALID_IMAGE, cuModuleLoadData(&loaded, &outer));
}

ROLE(fail_to_start)
{
    int count;

    GIVES(NO_DEVICE, cuInit(0));
    GIVES(NO_DEVICE, cuInit(0));
    GIVES(NOT_INITIALIZED, cuDeviceGetCount(&count));
}

/* SPDX-License-Identifier: MIT */
/*
 * NVML's connection. It opens at the first nvmlInit(), and stays open.
 *
 * A forked child is still initialized, and its first call opens a connection of its own. The device
 * handles that it inherited stay good, because every worker names the devices alike.
 */
#include <pthread.h>

#include "guest-driver/link/link.h"
#include "nvml-policy.h"
#include "nvml-remote.h"

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static unsigned initializations;

static void take_turn(void)
{
    pthread_mutex_lock(&turn);
}

static void pass_turn(void)
{
    pthread_mutex_unlock(&turn);
}

__attribute__((constructor)) static void fork_between_calls(void)
{
    pthread_atfork(take_turn, pass_turn, pass_turn);
}

static nvmlReturn_t connect_to_worker(void)
{
    vgpu_link_start_afresh();
    if (vgpu_link_open(VGPU_API_NVML))
        return NVML_SUCCESS;
    return vgpu_link_state == VGPU_LINK_LOST ? NVML_ERROR_GPU_IS_LOST
                                             : NVML_ERROR_DRIVER_NOT_LOADED;
}

int32_t vgpu_policy_gate(void)
{
    take_turn();

    nvmlReturn_t status = initializations ? connect_to_worker() : NVML_ERROR_UNINITIALIZED;
    if (status)
        pass_turn();
    return status;
}

int32_t vgpu_policy_result(int32_t status, bool sync)
{
    (void)sync;
    pass_turn();
    switch (status) {
    case VGPU_STATUS_LOST:
        return NVML_ERROR_GPU_IS_LOST;
    case VGPU_STATUS_BAD_HANDLE:
    case VGPU_STATUS_BAD_VALUE:
        return NVML_ERROR_INVALID_ARGUMENT;
    case VGPU_STATUS_NO_MEMORY:
        return NVML_ERROR_MEMORY;
    case VGPU_STATUS_UNSUPPORTED:
        return NVML_ERROR_FUNCTION_NOT_FOUND;
    default:
        return status;
    }
}

nvmlReturn_t nvmlInit_v2(void)
{
    take_turn();

    nvmlReturn_t status = connect_to_worker();
    initializations += !status;
    pass_turn();
    return status;
}

nvmlReturn_t nvmlInit(void)
{
    return nvmlInit_v2();
}

/* The flags say how to attach to the GPUs, which the worker has done. */
nvmlReturn_t nvmlInitWithFlags(unsigned int flags)
{
    (void)flags;
    return nvmlInit_v2();
}

nvmlReturn_t nvmlShutdown(void)
{
    take_turn();

    nvmlReturn_t status = initializations ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
    initializations -= !status;
    pass_turn();
    return status;
}

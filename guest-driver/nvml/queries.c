/* SPDX-License-Identifier: MIT */
/* The queries that the guest answers, or puts into the caller's version of a structure. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "nvml-remote.h"

/* What NVML says of a process's MIG instances when the GPU has none. */
#define NO_INSTANCE 0xFFFFFFFFu
/* A structure's version holds its size. */
#define SIZE_IN_VERSION 0xFFFFFFu

typedef enum Listing {
    COMPUTE,
    MPS_COMPUTE,
    GRAPHICS, /* none of vgpu's APIs is for graphics */
} Listing;

/* Each version of nvmlProcessInfo_t extends the one before. */
static nvmlReturn_t list(nvmlDevice_t device, Listing listing, unsigned *count, void *infos,
                         size_t info_size)
{
    VgpuNvmlProcesses all;
    nvmlReturn_t status = remote_vgpuNvmlListProcesses(device, &all);
    unsigned found = 0;

    if (status)
        return status;
    if (!count || (*count && !infos))
        return NVML_ERROR_INVALID_ARGUMENT;

    for (const VgpuNvmlProcess *process = all.each; process < all.each + all.count; process++) {
        nvmlProcessInfo_t info = {process->pid, process->memory, NO_INSTANCE, NO_INSTANCE};

        if (listing == GRAPHICS || (listing == MPS_COMPUTE && !process->under_mps))
            continue;
        if (found < *count)
            memcpy((char *)infos + found * info_size, &info, info_size);
        found++;
    }
    status = found > *count ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
    *count = found;
    return status;
}

#define LIST(function, Info, listing)                                                              \
    nvmlReturn_t function(nvmlDevice_t device, unsigned int *infoCount, Info infos[])              \
    {                                                                                              \
        return list(device, listing, infoCount, infos, sizeof *infos);                             \
    }

#define LIST_IN_EVERY_VERSION(function, listing)                                                   \
    LIST(function, nvmlProcessInfo_v1_t, listing)                                                  \
    LIST(function##_v2, nvmlProcessInfo_v2_t, listing)                                             \
    LIST(function##_v3, nvmlProcessInfo_t, listing)

LIST_IN_EVERY_VERSION(nvmlDeviceGetComputeRunningProcesses, COMPUTE)
LIST_IN_EVERY_VERSION(nvmlDeviceGetMPSComputeRunningProcesses, MPS_COMPUTE)
LIST_IN_EVERY_VERSION(nvmlDeviceGetGraphicsRunningProcesses, GRAPHICS)

nvmlReturn_t nvmlSystemGetProcessName(unsigned int pid, char *name, unsigned int length)
{
    char path[sizeof "/proc/4294967295/cmdline"];

    if (!name || !length)
        return NVML_ERROR_INVALID_ARGUMENT;
    (void)snprintf(path, sizeof path, "/proc/%u/cmdline", pid);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NVML_ERROR_NOT_FOUND;

    ssize_t size = read(fd, name, length - 1);
    close(fd);
    if (size < 0)
        return NVML_ERROR_NOT_FOUND;
    name[size] = '\0';
    return NVML_SUCCESS;
}

/* Whatever the host's GPU is part of, a guest cannot share memory over a fabric. */
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *gpuFabricInfo)
{
    unsigned index;
    nvmlReturn_t status = remote_nvmlDeviceGetIndex(device, &index);

    if (status)
        return status;
    if (!gpuFabricInfo)
        return NVML_ERROR_INVALID_ARGUMENT;

    nvmlGpuFabricInfoV_t none = {.version = gpuFabricInfo->version,
                                 .state = NVML_GPU_FABRIC_STATE_NOT_SUPPORTED};
    if (none.version != nvmlGpuFabricInfo_v2 && none.version != nvmlGpuFabricInfo_v3)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memcpy(gpuFabricInfo, &none, none.version & SIZE_IN_VERSION);
    return NVML_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* The tenant's own processes and memory, picked out of what the host's NVML lists. */
#include "nvml-dispatch.h"

#define UNKNOWN_SIZE ((unsigned long long)NVML_VALUE_NOT_AVAILABLE)

/* The first version is the one that every driver has. */
typedef nvmlReturn_t (*ListFunc)(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *infos);

static nvmlReturn_t read_list(ListFunc list, nvmlDevice_t device, GArray *infos)
{
    unsigned count = 0;
    nvmlReturn_t status;

    do {
        /* With room for processes that start meanwhile. */
        count = g_array_set_size(infos, count + 64)->len;
        status = list(device, &count, &g_array_index(infos, nvmlProcessInfo_v1_t, 0));
    } while (status == NVML_ERROR_INSUFFICIENT_SIZE);
    g_array_set_size(infos, status ? 0 : count);
    return status;
}

/* A process that uses both CUDA and OpenCL has two workers. */
static void add(VgpuNvmlProcesses *processes, VgpuNvmlProcess found)
{
    VgpuNvmlProcess *same = processes->each, *end = same + processes->count;

    while (same < end && same->pid != found.pid)
        same++;
    if (same < end) {
        if (!g_uint64_checked_add((guint64 *)&same->memory, same->memory, found.memory))
            same->memory = UNKNOWN_SIZE;
        same->under_mps |= found.under_mps;
    } else if (processes->count < VGPU_NVML_MAX_PROCESSES) {
        processes->each[processes->count++] = found;
    }
}

/* Some drivers have a client of MPS in both of their lists. */
static nvmlReturn_t add_own(ListFunc list, nvmlDevice_t device, gboolean under_mps,
                            GHashTable *seen, VgpuNvmlProcesses *processes)
{
    g_autoptr(GArray) infos = g_array_new(FALSE, FALSE, sizeof(nvmlProcessInfo_v1_t));
    nvmlReturn_t status = list ? read_list(list, device, infos) : NVML_ERROR_NOT_SUPPORTED;

    for (guint i = 0; i < infos->len; i++) {
        const nvmlProcessInfo_v1_t *info = &g_array_index(infos, nvmlProcessInfo_v1_t, i);
        uint32_t guest_pid;

        if (vgpu_roster_find(info->pid, &guest_pid) &&
            g_hash_table_add(seen, GUINT_TO_POINTER(info->pid)))
            add(processes, (VgpuNvmlProcess){info->usedGpuMemory, guest_pid, under_mps});
    }
    return status;
}

nvmlReturn_t host_vgpuNvmlListProcesses(nvmlDevice_t device, VgpuNvmlProcesses *processes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    if (!processes)
        return NVML_ERROR_INVALID_ARGUMENT;
    /* Before Volta this fails, and only MPS's server is listed, which is no tenant's. */
    add_own(nvml_host.nvmlDeviceGetMPSComputeRunningProcesses, device, TRUE, seen, processes);
    return add_own(nvml_host.nvmlDeviceGetComputeRunningProcesses, device, FALSE, seen, processes);
}

static nvmlReturn_t count_own_memory(nvmlDevice_t device, unsigned long long usable,
                                     unsigned long long *used, unsigned long long *left)
{
    VgpuNvmlProcesses processes = {0};
    nvmlReturn_t status = host_vgpuNvmlListProcesses(device, &processes);

    *used = 0;
    for (unsigned i = 0; i < processes.count; i++)
        if (processes.each[i].memory != UNKNOWN_SIZE)
            *used = MIN(*used + processes.each[i].memory, usable);
    *left = usable - *used;
    return status;
}

nvmlReturn_t host_nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    nvmlReturn_t status = nvml_host.nvmlDeviceGetMemoryInfo(device, memory);

    return status ? status : count_own_memory(device, memory->total, &memory->used, &memory->free);
}

nvmlReturn_t host_nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    if (!nvml_host.nvmlDeviceGetMemoryInfo_v2)
        return NVML_ERROR_FUNCTION_NOT_FOUND;
    if (!memory)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;

    nvmlReturn_t status = nvml_host.nvmlDeviceGetMemoryInfo_v2(device, memory);
    if (status)
        return status;
    return count_own_memory(device, memory->total - memory->reserved, &memory->used, &memory->free);
}

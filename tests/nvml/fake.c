/* SPDX-License-Identifier: MIT */
/*
 * A host's NVML with three GPUs. The file $VGPU_FAKE_PROCESSES lists what runs on the first, a line
 * for each: a pid, its MiB, and "mps" for a client of MPS.
 */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <glib.h>
#include <nvml.h>
#include <stdlib.h>
#include <string.h>

#define MIB (1ULL << 20)

static struct nvmlDevice_st {
    const char *name, *uuid, *bus_id;
} gpus[] = {
    {"Fake A", "GPU-aaaa-0", "00000000:0A:00.0"},
    {"Fake B", "GPU-bbbb-1", "00000000:0B:00.0"},
    {"Fake C", "GPU-cccc-2", "00000000:0C:00.0"},
};

static nvmlReturn_t give(const char *text, char *to, unsigned size)
{
    return g_strlcpy(to, text, size) < size ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int length)
{
    return give("580.1", version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *cudaDriverVersion)
{
    *cudaDriverVersion = 13020;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *deviceCount)
{
    *deviceCount = G_N_ELEMENTS(gpus);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
    *device = &gpus[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    for (*device = gpus; *device < gpus + G_N_ELEMENTS(gpus); ++*device)
        if (g_str_equal(uuid, (*device)->uuid) || g_str_equal(uuid, (*device)->bus_id))
            return NVML_SUCCESS;
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device)
{
    return nvmlDeviceGetHandleByUUID(pciBusId, device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length)
{
    return give(device->name, name, length);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length)
{
    return give(device->uuid, uuid, length);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    return give(device->bus_id, pci->busId, sizeof pci->busId);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(G_GNUC_UNUSED nvmlDevice_t device, unsigned int *power)
{
    *power = 71250;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(G_GNUC_UNUSED nvmlDevice_t device,
                                           nvmlUtilization_t *utilization)
{
    *utilization = (nvmlUtilization_t){.gpu = 30, .memory = 20};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(G_GNUC_UNUSED nvmlDevice_t device, nvmlMemory_t *memory)
{
    *memory = (nvmlMemory_t){.total = 8000 * MIB, .used = 7000 * MIB, .free = 1000 * MIB};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(G_GNUC_UNUSED nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    *memory = (nvmlMemory_v2_t){nvmlMemory_v2, 8000 * MIB, 500 * MIB, 1000 * MIB, 6500 * MIB};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(G_GNUC_UNUSED nvmlDevice_t device, int valuesCount,
                                      nvmlFieldValue_t *values)
{
    for (int i = 0; i < valuesCount; i++)
        values[i].value.ullVal = values[i].fieldId + 1000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(G_GNUC_UNUSED nvmlDevice_t device,
                                               G_GNUC_UNUSED unsigned int limit)
{
    abort();
}

static nvmlReturn_t list(nvmlDevice_t device, const char *suffix, unsigned *count,
                         nvmlProcessInfo_v1_t *infos)
{
    const char *path = g_getenv("VGPU_FAKE_PROCESSES");
    g_autofree char *text = NULL;
    gboolean any = device == gpus && path && g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(any ? text : "", "\n", -1);
    unsigned capacity = *count;

    *count = 0;
    for (GStrv line = lines; *line && **line; line++) {
        char *rest;
        unsigned pid = strtoul(*line, &rest, 10);

        if (g_str_has_suffix(*line, suffix) && ++*count <= capacity)
            infos[*count - 1] = (nvmlProcessInfo_v1_t){pid, strtoull(rest, NULL, 10) * MIB};
    }
    return *count > capacity ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned int *infoCount,
                                                  nvmlProcessInfo_v1_t *infos)
{
    return list(device, "", infoCount, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses(nvmlDevice_t device, unsigned int *infoCount,
                                                     nvmlProcessInfo_v1_t *infos)
{
    return list(device, "mps", infoCount, infos);
}

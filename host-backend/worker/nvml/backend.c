/* SPDX-License-Identifier: MIT */
/*
 * The NVML backend, which loads nothing of CUDA, and the GPUs that it shows.
 *
 * NVML ignores CUDA_VISIBLE_DEVICES, but that is how an operator chooses the GPUs to share, and
 * programs expect the two APIs to count the same ones.
 */
#include <dlfcn.h>

#include "host-backend/worker/handles.h"
#include "nvml-dispatch.h"

static GPtrArray *shared; /* of nvmlDevice_t */

static gboolean is_named(nvmlDevice_t device, unsigned index, const char *name)
{
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];

    if (!g_str_has_prefix(name, "GPU-"))
        return g_ascii_string_to_unsigned(name, 10, index, index, NULL, NULL);
    return !nvml_host.nvmlDeviceGetUUID(device, uuid, sizeof uuid) && g_str_has_prefix(uuid, name);
}

/* Shares the GPU with that index or start of a UUID, or with NULL all that the worker may open. */
static gboolean share(const char *name)
{
    unsigned count = 0;
    nvmlDevice_t device;

    nvml_host.nvmlDeviceGetCount_v2(&count);
    for (unsigned index = 0; index < count; index++) {
        if (nvml_host.nvmlDeviceGetHandleByIndex_v2(index, &device) ||
            g_ptr_array_find(shared, device, NULL) || (name && !is_named(device, index, name)))
            continue;
        g_ptr_array_add(shared, device);
        /* Named now, a device has the same handle in every worker, and so in a forked guest. */
        vgpu_handle_name(VGPU_KIND_nvmlDevice_t, (uintptr_t)device, 0);
        if (name)
            return TRUE;
    }
    return FALSE;
}

static void choose_devices(void)
{
    const char *visible = g_getenv("CUDA_VISIBLE_DEVICES");

    shared = g_ptr_array_new();
    if (!visible) {
        share(NULL);
        return;
    }

    /* As in CUDA, the list ends at the first name that fits no GPU. */
    g_auto(GStrv) names = g_strsplit(visible, ",", -1);
    for (GStrv name = names; *name && share(g_strstrip(*name));)
        name++;
}

static gboolean start(const VgpuWorkerOptions *options, GError **error)
{
    void *library = dlopen(options->library ? options->library : "libnvidia-ml.so.1", RTLD_NOW);

    if (!library || !dlsym(library, "nvmlInit_v2")) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                    "the host has no NVML (%s); install NVIDIA's driver there", dlerror());
        return FALSE;
    }
    vgpu_nvml_load(library);

    nvmlReturn_t status = nvml_host.nvmlInit_v2();
    if (status) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                    "the host's NVML does not start (%s); check it with nvidia-smi there",
                    nvml_host.nvmlErrorString(status));
        return FALSE;
    }
    choose_devices();
    return TRUE;
}

const VgpuBackend vgpu_nvml_backend = {
    .name = "nvml",
    .api = VGPU_API_NVML,
    .blobs = {UINT64_C(52) << 40, UINT64_C(16) << 30},
    .module = &vgpu_nvml_module,
    .start = start,
};

nvmlReturn_t host_nvmlDeviceGetCount_v2(unsigned int *deviceCount)
{
    if (!deviceCount)
        return NVML_ERROR_INVALID_ARGUMENT;
    *deviceCount = shared->len;
    return NVML_SUCCESS;
}

nvmlReturn_t host_nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
    if (!device || index >= shared->len)
        return NVML_ERROR_INVALID_ARGUMENT;
    *device = shared->pdata[index];
    return NVML_SUCCESS;
}

nvmlReturn_t host_nvmlDeviceGetIndex(nvmlDevice_t device, unsigned int *index)
{
    return index && g_ptr_array_find(shared, device, index) ? NVML_SUCCESS
                                                            : NVML_ERROR_INVALID_ARGUMENT;
}

static nvmlReturn_t only_if_shared(nvmlReturn_t status, const nvmlDevice_t *device)
{
    return status || g_ptr_array_find(shared, *device, NULL) ? status : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t host_nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device)
{
    return only_if_shared(nvml_host.nvmlDeviceGetHandleByPciBusId_v2(pciBusId, device), device);
}

nvmlReturn_t host_nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    return only_if_shared(nvml_host.nvmlDeviceGetHandleByUUID(uuid, device), device);
}

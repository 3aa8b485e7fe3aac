/* SPDX-License-Identifier: MIT */
/* Starting and stopping the host's CUDA driver, and the driver's calls back into the worker. */
#include "host-backend/worker/cuda/backend.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>

#include "host-backend/worker/cuda/libraries.h"

#define TIB (UINT64_C(1) << 40)
/* The driver takes most addresses from mmap(), and so from just below whatever is mapped. */
#define MAPPED_START (64 * TIB)
#define MAPPED_END (80 * TIB)
/* Pools and reservations come from low addresses that it picks itself. */
#define LOW_START (UINT64_C(8) << 30)
#define LOW_END (16 * TIB)

static bool is_mps_client(void)
{
    return g_getenv("CUDA_MPS_PIPE_DIRECTORY") != NULL;
}

/* Fills every gap above the range that the guest reserves. */
static gboolean steer_addresses(GError **error)
{
    void *top = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (top != MAP_FAILED && (uintptr_t)top > MAPPED_END &&
        vgpu_reserve_gaps((VgpuRange){MAPPED_END, (uintptr_t)top - MAPPED_END}, NULL))
        return TRUE;
    g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_WORKER,
                "the worker cannot lay out its addresses; lift vgpud's limit on address space, "
                "and turn vm.legacy_va_layout off");
    return FALSE;
}

static gboolean start(const VgpuWorkerOptions *options, GError **error)
{
    void *library = dlopen(options->library ? options->library : "libcuda.so.1", RTLD_NOW);
    const char *name = "an unknown error";

    if (!library) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                    "the host has no CUDA driver (%s); install NVIDIA's driver there", dlerror());
        return FALSE;
    }
    vgpu_cuda_load(library);
    vgpu_ipc_start(options->tenant_dir);
    if (!steer_addresses(error))
        return FALSE;

    CUresult status = DRIVER(cuInit, 0);
    if (status) {
        DRIVER(cuGetErrorName, status, &name);
        g_set_error(error, VGPU_WORKER_ERROR,
                    is_mps_client() ? VGPU_ERROR_MPS : VGPU_ERROR_NO_DEVICE,
                    "the host's CUDA driver does not start (%s); check it with nvidia-smi", name);
    }
    return !status;
}

/* A client that exits in mid-kernel can wedge the MPS server, and so harm other tenants. */
static void stop(void)
{
    g_autoptr(GList) contexts = is_mps_client() ? vgpu_handle_objects(VGPU_KIND_CUcontext) : NULL;

    vgpu_ipc_stop();
    for (GList *each = contexts; each; each = each->next)
        if (DRIVER(cuCtxSetCurrent, each->data) == CUDA_SUCCESS)
            DRIVER(cuCtxSynchronize);
}

const VgpuBackend vgpu_cuda_backend = {
    .name = "cuda",
    .api = VGPU_API_CUDA,
    .blobs = {48 * TIB, 4 * TIB},
    .devices = {{LOW_START, LOW_END - LOW_START}, {MAPPED_START, MAPPED_END - MAPPED_START}},
    .module = &vgpu_cuda_module,
    .find_module = vgpu_library_find,
    .start = start,
    .choose_devices = vgpu_choose_devices,
    .stop = stop,
};

CUresult host_vgpuCreateContext(CUcontext *context, const CUexecAffinityParam *affinity,
                                int n_affinity, unsigned flags, CUdevice device)
{
    CUresult status = affinity ? DRIVER(cuCtxCreate_v3, context, (CUexecAffinityParam *)affinity,
                                        n_affinity, flags, device)
                               : DRIVER(cuCtxCreate_v2, context, flags, device);

    return status ? status : DRIVER(cuCtxPopCurrent_v2, context);
}

CUresult vgpu_return_bytes(void *to, size_t capacity, size_t *size, const void *from, size_t length)
{
    if (to && length)
        memcpy(to, from, MIN(length, capacity));
    if (size)
        *size = length;
    return CUDA_SUCCESS;
}

CUresult host_vgpuErrorString(CUresult error, char *text, size_t capacity)
{
    const char *found;
    CUresult status = DRIVER(cuGetErrorString, error, &found);

    return status ? status : vgpu_return_bytes(text, capacity, NULL, found, strlen(found));
}

static void relay(void *cookie, CUresult status, gboolean wait)
{
    VgpuCallbackMessage message = {(uintptr_t)cookie, status};

    vgpu_callback_send(&message, sizeof message, wait);
}

void vgpu_relay_host_function(void *cookie)
{
    relay(cookie, CUDA_SUCCESS, TRUE);
}

void vgpu_relay_stream_callback(CUstream stream G_GNUC_UNUSED, CUresult status, void *cookie)
{
    relay(cookie, status, TRUE);
}

void vgpu_relay_destructor(void *cookie)
{
    relay(cookie, CUDA_SUCCESS, FALSE);
}

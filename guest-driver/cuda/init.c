/* SPDX-License-Identifier: MIT */
/* Initialization, and the calls that work before it. */
#include <dlfcn.h>

#include "guest-driver/cuda/exports.h"

CUresult cuInit(unsigned int Flags)
{
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!vgpu_link_open(VGPU_API_CUDA) && vgpu_link_state == VGPU_LINK_REFUSED)
        return CUDA_ERROR_NO_DEVICE;
    return vgpu_require_link();
}

/* It does not connect: a program may ask before it forks. */
CUresult cuDriverGetVersion(int *driverVersion)
{
    int host = CUDA_VERSION;

    if (!driverVersion)
        return CUDA_ERROR_INVALID_VALUE;
    if (vgpu_link_state == VGPU_LINK_OPEN)
        TRY(remote_cuDriverGetVersion(&host));
    *driverVersion = host < CUDA_VERSION ? host : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    if (!pStr)
        return CUDA_ERROR_INVALID_VALUE;
    *pStr = vgpu_error_name(error);
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* These are the codes that a program can get while there is no driver to describe them. */
static const char *describe_alone(CUresult error)
{
    switch (error) {
    case CUDA_SUCCESS:
        return "no error";
    case CUDA_ERROR_NOT_INITIALIZED:
        return "not initialized in this process";
    case CUDA_ERROR_NO_DEVICE:
        return "vgpu has no CUDA device for this process";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return "the device is busy, or vgpu's worker is gone";
    default:
        return vgpu_error_name(error);
    }
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    static _Atomic(const char *) known[CUDA_ERROR_UNKNOWN + 1];
    char text[512] = "";

    TRY(cuGetErrorName(error, pStr));
    if (!known[error] && remote_vgpuErrorString(error, text, sizeof text - 1) == CUDA_SUCCESS)
        known[error] = vgpu_intern(text, strlen(text) + 1);
    *pStr = known[error] ? known[error] : describe_alone(error);
    return CUDA_SUCCESS;
}

/* NVIDIA's libraries that stay the guest's own. No rebuilding would help them. */
static struct {
    const char *file_prefix;
    const char *loss; /* NULL if it works just as well without a table */
    atomic_bool said;
} askers[] = {
    {"libnvrtc", .loss = NULL},
    {"libnvJitLink", .loss = NULL},
    {"libnvvm", .loss = NULL},
    {"libcupti", .loss = "CUPTI is not supported, so profilers see only the CPU"},
    {"libnccl", .loss = "NCCL is not supported; for torch.distributed, use the gloo backend"},
    {"libcufile", .loss = "cuFile is not supported; read and write through host memory"},
    {"libcusparseLt", .loss = "cuSPARSELt is not supported; use dense matrices or cuSPARSE"},
    {"libnvshmem", .loss = "NVSHMEM is not supported"},
};

static void explain_missing_table(const void *caller)
{
    static atomic_bool said;
    Dl_info object;
    const char *file = dladdr(caller, &object) ? basename(object.dli_fname) : "this program";

    for (size_t i = 0; i < sizeof askers / sizeof *askers; i++) {
        if (strncmp(file, askers[i].file_prefix, strlen(askers[i].file_prefix)) != 0)
            continue;
        if (askers[i].loss && !atomic_exchange(&askers[i].said, true))
            vgpu_report("%s", askers[i].loss);
        return;
    }
    if (!atomic_exchange(&said, true))
        vgpu_report("%s has NVIDIA's CUDA runtime linked in statically, or otherwise needs the "
                    "driver's private tables (cuGetExportTable); rebuild it under `vgpu run`, or "
                    "with `nvcc -cudart=shared`",
                    file);
}

CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    (void)pExportTableId;
    if (ppExportTable)
        *ppExportTable = NULL;
    explain_missing_table(__builtin_return_address(0));
    return CUDA_ERROR_NOT_SUPPORTED;
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const VgpuEntryPoint *)entry)->name);
}

static CUdriverProcAddressQueryResult resolve(const char *symbol, int version, bool per_thread,
                                              void **function)
{
    const VgpuEntryPoint *end = vgpu_entry_points + vgpu_n_entry_points, *best = NULL;
    const VgpuEntryPoint *entry =
        bsearch(symbol, vgpu_entry_points, vgpu_n_entry_points, sizeof *entry, compare_name);

    if (!entry)
        return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    while (entry > vgpu_entry_points && !compare_name(symbol, entry - 1))
        entry--;
    for (; entry < end && !compare_name(symbol, entry); entry++)
        if (entry->since <= version && (per_thread || !entry->per_thread))
            best = entry;
    if (!best)
        return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    *function = best->function;
    return CU_GET_PROC_ADDRESS_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus)
{
    if (!symbol || !pfn || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    *pfn = NULL;

    CUdriverProcAddressQueryResult result =
        resolve(symbol, cudaVersion, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, pfn);
    if (symbolStatus)
        *symbolStatus = result;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags)
{
    TRY(cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL));
    return *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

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

/* NVIDIA's compilers ask for a table too, and work just as well when they get none. */
static bool manages_without(const void *caller)
{
    Dl_info object;

    return dladdr(caller, &object) &&
           (strstr(object.dli_fname, "libnvrtc") || strstr(object.dli_fname, "libnvJitLink") ||
            strstr(object.dli_fname, "libnvvm"));
}

CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    static atomic_bool said;

    (void)pExportTableId;
    if (ppExportTable)
        *ppExportTable = NULL;
    if (!manages_without(__builtin_return_address(0)) && !atomic_exchange(&said, true))
        vgpu_report("this program has NVIDIA's CUDA runtime linked in statically, or another "
                    "library that needs the driver's private tables (cuGetExportTable); rebuild "
                    "it under `vgpu run`, or with `nvcc -cudart=shared`");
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

/* SPDX-License-Identifier: MIT */
/* cuGetProcAddress, and the few per-thread and older forms that are used. */
#define __CUDA_API_VERSION_INTERNAL
#include <dlfcn.h>

#include "tests/fake/fake.h"

#define NEWEST_SUFFIX 4

static CUstream own(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}

CUresult cuStreamQuery_ptsz(CUstream stream)
{
    return cuStreamQuery(own(stream));
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(own(stream));
}

CUresult cuMemsetD32Async_ptsz(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    return cuMemsetD32Async(to, value, count, own(stream));
}

CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t size)
{
    TRY(cuMemcpyDtoHAsync_v2(to, from, size, CU_STREAM_PER_THREAD));
    return cuStreamSynchronize(CU_STREAM_PER_THREAD);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                             void **arguments, void **extra)
{
    return cuLaunchKernel(function, grid_x, grid_y, grid_z, x, y, z, shared, own(stream), arguments,
                          extra);
}

static void *find_newest(const char *symbol, const char *suffix)
{
    Dl_info self;
    void *library, *found = NULL;

    dladdr(builtins, &self);
    library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    for (int version = NEWEST_SUFFIX; version > 0 && !found; version--) {
        g_autofree char *name = version > 1 ? g_strdup_printf("%s_v%d%s", symbol, version, suffix)
                                            : g_strconcat(symbol, suffix, NULL);

        found = dlsym(library, name);
    }
    dlclose(library);
    return found;
}

/* Gives the newest form of a function, whichever version is asked for. */
CUresult cuGetProcAddress_v2(const char *symbol, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *result)
{
    static const char *const suffixes[] = {"_ptsz", "_ptds", ""};
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

    VALID(symbol && out && version <= CUDA_VERSION);
    VALID(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    *out = NULL;
    for (size_t i = per_thread ? 0 : 2; i < G_N_ELEMENTS(suffixes) && !*out; i++)
        *out = find_newest(symbol, suffixes[i]);
    ANSWER_IF_ASKED(result,
                    *out ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    return cuCtxCreate_v4(out, NULL, flags, device);
}

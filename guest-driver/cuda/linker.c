/* SPDX-License-Identifier: MIT */
/* The driver's linker. A link's logs and its result live in the guest until it is destroyed. */
#include "guest-driver/cuda/jit.h"

typedef struct Link {
    VgpuJitOptions given;
    CUjit_option options[VGPU_MAX_JIT_OPTIONS];
    void *image;
} Link;

static Link *find(CUlinkState state)
{
    uint64_t handle = (uintptr_t)state;

    return vgpu_handle_alive(VGPU_KIND_CUlinkState, handle) ? (Link *)*vgpu_handle_data(handle)
                                                            : NULL;
}

/* Brings the link's logs up to date after a call that gave `status`, and returns that. */
static CUresult fetch_logs(CUlinkState state, const Link *link, CUresult status)
{
    VgpuJit *jit = link->given.count ? malloc(sizeof *jit) : NULL;

    if (jit && remote_vgpuLinkRead(state, jit, NULL, 0) == CUDA_SUCCESS)
        vgpu_jit_unpack(&link->given, jit);
    else
        free(jit);
    return status;
}

CUresult cuLinkCreate_v2(unsigned int numOptions, CUjit_option *options, void **optionValues,
                         CUlinkState *stateOut)
{
    VgpuJitOptions given = {numOptions, options, optionValues, 0, 0};
    VgpuJit *jit;

    if (!stateOut)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_jit_pack(&given, &jit));
    CUresult status = remote_vgpuLinkCreate(stateOut, jit);
    free(jit);
    TRY(status);

    Link *link = vgpu_handle_storage((uintptr_t)*stateOut, sizeof *link);
    if (!link) {
        remote_cuLinkDestroy(*stateOut);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *link = (Link){.given = given};
    for (unsigned i = 0; i < numOptions; i++)
        link->options[i] = options[i];
    link->given.options = link->options;
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                          const char *name, unsigned int numOptions, CUjit_option *options,
                          void **optionValues)
{
    VgpuJitOptions given = {numOptions, options, optionValues, 0, 0};
    const Link *link = find(state);
    VgpuJit *jit;

    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(vgpu_jit_pack(&given, &jit));

    CUresult status = remote_vgpuLinkAdd(state, type, data, size, name, jit);
    vgpu_jit_unpack(&given, jit);
    return fetch_logs(state, link, status);
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path,
                          unsigned int numOptions, CUjit_option *options, void **optionValues)
{
    void *data;
    size_t size;

    TRY(vgpu_read_file(path, &data, &size));

    CUresult status = cuLinkAddData_v2(state, type, data, size + (type == CU_JIT_INPUT_PTX), path,
                                       numOptions, options, optionValues);
    free(data);
    return status;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    Link *link = find(state);
    size_t size = 0;

    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(fetch_logs(state, link, remote_vgpuLinkComplete(state, &size)));
    free(link->image);
    link->image = calloc(size + 1, 1);
    if (!link->image)
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(remote_vgpuLinkRead(state, NULL, link->image, size));
    if (cubinOut)
        *cubinOut = link->image;
    if (sizeOut)
        *sizeOut = size;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    const Link *link = find(state);

    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;

    void *image = link->image;
    TRY(remote_cuLinkDestroy(state));
    free(image);
    return CUDA_SUCCESS;
}

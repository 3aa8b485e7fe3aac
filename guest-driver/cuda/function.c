/* SPDX-License-Identifier: MIT */
#include "guest-driver/cuda/function.h"

_Atomic uint32_t vgpu_function_epoch;

static CUresult ask(uint64_t handle, VgpuFunction **function)
{
    VgpuFunctionInfo info = {.n_params = 32};

    for (;;) {
        uint32_t capacity = info.n_params;
        VgpuFunction *found = calloc(1, sizeof *found + capacity * sizeof(VgpuParam));

        if (!found)
            return CUDA_ERROR_OUT_OF_MEMORY;

        CUresult status = remote_vgpuDescribeFunction(handle, &info, found->params, capacity);
        if (!status && info.n_params <= capacity) {
            found->needs_cluster = info.needs_cluster;
            found->argument_bytes = info.argument_bytes;
            found->n_params = info.n_params;
            *function = found;
            return CUDA_SUCCESS;
        }
        free(found);
        TRY(status);
    }
}

CUresult vgpu_function_describe(uint64_t handle, VgpuFunction **function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t epoch = vgpu_function_epoch;
    VgpuFunction *fresh;

    TRY(ask(handle, &fresh));

    LOCKED(&lock);
    VgpuFunction *old = *vgpu_handle_data(handle);
    /* Other threads may be launching the same kernel, so its record stays where it is. */
    bool same = old && old->n_params == fresh->n_params &&
                !memcmp(old->params, fresh->params, fresh->n_params * sizeof(VgpuParam));

    *function = same ? old : fresh;
    for (int i = 0; i < VGPU_SHAPES; i++)
        (*function)->shapes[i] = 0;
    (*function)->needs_cluster = fresh->needs_cluster;
    (*function)->epoch = epoch;
    *vgpu_handle_data(handle) = *function;
    free(same ? fresh : old);
    return CUDA_SUCCESS;
}

static CUresult find_in_extra(const VgpuFunction *function, void **extra, void *buffer)
{
    const size_t *size = NULL;
    const void *given = NULL;
    size_t needed = function->argument_bytes;

    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            given = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (needed && (!given || !size || !*size))
        return CUDA_ERROR_INVALID_VALUE;
    memset(buffer, 0, needed);
    if (needed)
        memcpy(buffer, given, *size < needed ? *size : needed);
    return CUDA_SUCCESS;
}

CUresult vgpu_arguments_pack(const VgpuFunction *function, void **list, void **extra, void *buffer)
{
    if (extra)
        return list ? CUDA_ERROR_INVALID_VALUE : find_in_extra(function, extra, buffer);
    for (uint32_t i = 0; i < function->n_params; i++) {
        VgpuParam param = function->params[i];
        char *to = (char *)buffer + param.offset;

        if (!list || !list[i])
            return CUDA_ERROR_INVALID_VALUE;
        /* Most parameters are pointers and ints, which need no call. */
        if (param.size == 8)
            memcpy(to, list[i], 8);
        else if (param.size == 4)
            memcpy(to, list[i], 4);
        else
            memcpy(to, list[i], param.size);
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    size_t size;

    if (!name || !hfunc)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(remote_vgpuFunctionName((uintptr_t)hfunc, NULL, 0, &size));

    char *text = malloc(size);
    CUresult status = text ? remote_vgpuFunctionName((uintptr_t)hfunc, text, size, NULL)
                           : CUDA_ERROR_OUT_OF_MEMORY;
    if (!status && !(*name = vgpu_intern(text, size)))
        status = CUDA_ERROR_OUT_OF_MEMORY;
    free(text);
    return status;
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc)
{
    return cuFuncGetName(name, (CUfunction)hfunc);
}

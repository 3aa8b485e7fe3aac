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

/* More shared memory, or another carve-out, never makes the driver refuse what it has accepted. */
static void note_change(CUfunction_attribute attribute, int before, int after)
{
    bool harmless =
        attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ||
        (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && after > before);

    if (after != before && !harmless)
        vgpu_functions_forget();
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    int before = INT32_MAX;

    remote_cuFuncGetAttribute(&before, attrib, hfunc);
    TRY(remote_cuFuncSetAttribute(hfunc, attrib, value));
    note_change(attrib, before, value);
    return CUDA_SUCCESS;
}

CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev)
{
    int before = INT32_MAX;

    remote_cuKernelGetAttribute(&before, attrib, kernel, dev);
    TRY(remote_cuKernelSetAttribute(attrib, val, kernel, dev));
    note_change(attrib, before, val);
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

/* The program's function says how much shared memory a block needs, so the search runs here. */
static CUresult search_block_size(int *grid, int *best_block, CUfunction function,
                                  CUoccupancyB2DSize shared_bytes_for, int limit, unsigned flags)
{
    int most, warp, processors, best_threads = 0;
    CUdevice device;

    TRY(cuCtxGetDevice(&device));
    TRY(cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
    TRY(cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    TRY(vgpu_handle_kind((uintptr_t)function) == VGPU_KIND_CUkernel
            ? remote_cuKernelGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                          (CUkernel)function, device)
            : remote_cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));

    *grid = *best_block = 0;
    for (int block = limit && limit < most ? limit : most, blocks; block > 0;
         block = (block - 1) / warp * warp) {
        TRY(remote_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            &blocks, function, block, shared_bytes_for(block), flags));
        if (blocks * block > best_threads) {
            best_threads = blocks * block;
            *best_block = block;
            *grid = blocks * processors;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize,
                                                   CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit,
                                                   unsigned int flags)
{
    if (blockSizeToDynamicSMemSize && minGridSize && blockSize && blockSizeLimit >= 0)
        return search_block_size(minGridSize, blockSize, func, blockSizeToDynamicSMemSize,
                                 blockSizeLimit, flags);
    return remote_cuOccupancyMaxPotentialBlockSizeWithFlags(minGridSize, blockSize, func, NULL,
                                                            dynamicSMemSize, blockSizeLimit, flags);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit)
{
    return cuOccupancyMaxPotentialBlockSizeWithFlags(minGridSize, blockSize, func,
                                                     blockSizeToDynamicSMemSize, dynamicSMemSize,
                                                     blockSizeLimit, CU_OCCUPANCY_DEFAULT);
}

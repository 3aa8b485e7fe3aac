/* SPDX-License-Identifier: MIT */
/*
 * A kernel's attributes and occupancy. Programs ask for these, and set them again, before every
 * launch, so the answers are remembered until something changes.
 */
#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/signature.h"

typedef enum Question {
    FUNCTION_OF_KERNEL = 1,
    ATTRIBUTE,
    ATTRIBUTE_IS_SET,
    ACTIVE_BLOCKS,
} Question;

static _Atomic uint32_t settings_epoch;

static uint64_t key_of(Question question, const void *function, uint64_t first, uint64_t second)
{
    uint64_t key = vgpu_mix((uint64_t)vgpu_function_epoch << 32 | settings_epoch, question);

    key = vgpu_mix(vgpu_mix(key, (uintptr_t)vgpu_current), (uintptr_t)function);
    return vgpu_mix(vgpu_mix(key, first), second);
}

static void read_word(VgpuReader *reply, void *word)
{
    *(uint64_t *)word = vgpu_get_u64(reply);
}

static bool recall(uint64_t key, void *answer, size_t size)
{
    uint64_t word;

    if (!answer || !vgpu_current || !vgpu_current->healthy || vgpu_require_link() ||
        !vgpu_memo_recall(key, read_word, &word))
        return false;
    memcpy(answer, &word, size);
    return true;
}

static CUresult remember(uint64_t key, const void *answer, size_t size, CUresult status)
{
    uint64_t word = 0;

    if (!status && answer) {
        VgpuReader reply = vgpu_cursor(memcpy(&word, answer, size), sizeof word);

        vgpu_memo_keep(key, &reply);
    }
    return status;
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    uint64_t key = key_of(FUNCTION_OF_KERNEL, kernel, 0, 0);

    if (recall(key, pFunc, sizeof *pFunc))
        return CUDA_SUCCESS;
    return remember(key, pFunc, sizeof *pFunc, remote_cuKernelGetFunction(pFunc, kernel));
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    uint64_t key = key_of(ATTRIBUTE, hfunc, attrib, 0);

    if (recall(key, pi, sizeof *pi))
        return CUDA_SUCCESS;
    return remember(key, pi, sizeof *pi, remote_cuFuncGetAttribute(pi, attrib, hfunc));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func,
                                                              int blockSize, size_t dynamicSMemSize,
                                                              unsigned int flags)
{
    uint64_t key =
        key_of(ACTIVE_BLOCKS, func, (uint64_t)flags << 32 | (uint32_t)blockSize, dynamicSMemSize);

    if (recall(key, numBlocks, sizeof *numBlocks))
        return CUDA_SUCCESS;
    return remember(key, numBlocks, sizeof *numBlocks,
                    remote_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                        numBlocks, func, blockSize, dynamicSMemSize, flags));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        numBlocks, func, blockSize, dynamicSMemSize, CU_OCCUPANCY_DEFAULT);
}

/* More shared memory, or another carve-out, never makes the driver refuse what it has accepted. */
static void note_change(CUfunction_attribute attribute, int before, int after)
{
    bool harmless =
        attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ||
        (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && after > before);

    if (after != before)
        settings_epoch++;
    if (after != before && !harmless)
        vgpu_functions_forget();
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    int before = INT32_MAX;

    if (recall(key_of(ATTRIBUTE_IS_SET, hfunc, attrib, (uint32_t)value), &before, sizeof before))
        return CUDA_SUCCESS;
    cuFuncGetAttribute(&before, attrib, hfunc);
    TRY(remote_cuFuncSetAttribute(hfunc, attrib, value));
    note_change(attrib, before, value);
    return remember(key_of(ATTRIBUTE_IS_SET, hfunc, attrib, (uint32_t)value), &value, sizeof value,
                    CUDA_SUCCESS);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev)
{
    int before = INT32_MAX;

    remote_cuKernelGetAttribute(&before, attrib, kernel, dev);
    TRY(remote_cuKernelSetAttribute(attrib, val, kernel, dev));
    note_change(attrib, before, val);
    return CUDA_SUCCESS;
}

/* The split between cache and shared memory bears on occupancy. */
static CUresult after_cache_change(CUresult status)
{
    settings_epoch++;
    return status;
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    return after_cache_change(remote_cuFuncSetCacheConfig(hfunc, config));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice dev)
{
    return after_cache_change(remote_cuKernelSetCacheConfig(kernel, config, dev));
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    return after_cache_change(remote_cuCtxSetCacheConfig(config));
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
        TRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, function, block,
                                                                 shared_bytes_for(block), flags));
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

/* SPDX-License-Identifier: MIT */
/* What functions and kernels say about themselves, and their occupancy. */
#include "tests/fake/fake.h"
#include "tests/gpu/kernels.h"

#define INHERITED INT_MIN
#define MAX_RESIDENT_BLOCKS 32
#define WARP 32

CUfunction function_new(Kind kind, const Builtin *builtin, void *owner)
{
    CUfunction function = object_new(kind, sizeof *function, owner);

    function->builtin = builtin;
    for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++)
        function->attributes[i] = INHERITED;
    return function;
}

/* What is set for a function wins over what is set for its kernel. */
int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    static const int defaults[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = THREADS_PER_BLOCK,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 16,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = SHARED_BYTES,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
    };

    if (function->attributes[attribute] != INHERITED)
        return function->attributes[attribute];
    if (function->kernel)
        return function_attribute(function->kernel, attribute);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK &&
        g_str_equal(function->builtin->name, "narrow"))
        return NARROW_THREADS;
    return defaults[attribute];
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function,
                              Kind kind, CUdevice device)
{
    ENTER();
    HANDLE(function, kind);
    DEVICE(device);
    VALID(attribute < CU_FUNC_ATTRIBUTE_MAX);
    return ANSWER(value, function_attribute(function, attribute));
}

static CUresult set_attribute(int value, CUfunction_attribute attribute, CUfunction function,
                              Kind kind, CUdevice device)
{
    int old;

    ENTER();
    TRY(get_attribute(&old, attribute, function, kind, device));
    VALID(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        VALID(value >= -1 && value <= 100);
    else
        VALID(value >= 0 && value <= SHARED_BYTES_OPT_IN);
    function->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

static CUresult get_name(const char **name, CUfunction function, Kind kind)
{
    ENTER();
    HANDLE(function, kind);
    return ANSWER(name, function->builtin->name);
}

static CUresult get_param(CUfunction function, Kind kind, size_t index, size_t *offset,
                          size_t *size)
{
    ENTER();
    HANDLE(function, kind);
    VALID(index < MAX_PARAMS && function->builtin->params[index].size);
    ANSWER_IF_ASKED(size, function->builtin->params[index].size);
    return ANSWER(offset, function->builtin->params[index].offset);
}

static CUresult check_cache_config(CUfunction function, Kind kind, CUfunc_cache config)
{
    ENTER();
    HANDLE(function, kind);
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    return get_attribute(value, attribute, function, KIND_FUNCTION, 0);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    return get_attribute(value, attribute, (CUfunction)kernel, KIND_KERNEL, device);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    return set_attribute(value, attribute, function, KIND_FUNCTION, 0);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device)
{
    return set_attribute(value, attribute, (CUfunction)kernel, KIND_KERNEL, device);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return get_name(name, function, KIND_FUNCTION);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return get_name(name, (CUfunction)kernel, KIND_KERNEL);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return get_param(function, KIND_FUNCTION, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return get_param((CUfunction)kernel, KIND_KERNEL, index, offset, size);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    return check_cache_config(function, KIND_FUNCTION, config);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    DEVICE(device);
    return check_cache_config((CUfunction)kernel, KIND_KERNEL, config);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    ENTER();
    HANDLE(function, KIND_FUNCTION);
    return ANSWER(module, function->object.owner);
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    ENTER();
    HANDLE(kernel, KIND_KERNEL);
    return ANSWER(library, ((CUfunction)kernel)->object.owner);
}

CUresult cuFuncLoad(CUfunction function)
{
    ENTER();
    HANDLE(function, KIND_FUNCTION);
    return CUDA_SUCCESS;
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    TRY(cuFuncLoad(function));
    return ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                              int threads, size_t shared,
                                                              unsigned flags)
{
    int by_threads, by_memory = (int)(SHARED_BYTES_PER_MULTIPROCESSOR / (shared + 1024));

    ENTER_CONTEXT();
    TRY(function_resolve(&function, context));
    VALID(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    by_threads = THREADS_PER_MULTIPROCESSOR / WARP / ((threads + WARP - 1) / WARP);
    if (threads > function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK))
        by_threads = 0;
    return ANSWER(blocks, MIN(MAX_RESIDENT_BLOCKS, MIN(by_threads, by_memory)));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared)
{
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared,
                                                                0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *threads, CUfunction function,
                                                   CUoccupancyB2DSize shared_for, size_t shared,
                                                   int limit, unsigned flags)
{
    int most, best = 0;

    ENTER_CONTEXT();
    TRY(function_resolve(&function, context));
    VALID(grid && threads && limit >= 0);
    most = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    *grid = *threads = 0;
    for (int size = limit ? MIN(limit, most) : most; size > 0; size = (size - 1) / WARP * WARP) {
        int blocks;

        TRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            &blocks, function, size, shared_for ? shared_for(size) : shared, flags));
        if (blocks * size > best) {
            best = blocks * size;
            *grid = blocks * MULTIPROCESSORS;
            *threads = size;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t shared, int limit)
{
    return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, function, shared_for, shared,
                                                     limit, 0);
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                            const CUlaunchConfig *config)
{
    ENTER_CONTEXT();
    TRY(function_resolve(&function, context));
    VALID(config && config->blockDimX);
    return ANSWER(size, MAX_CLUSTER);
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config)
{
    VALID(config);
    TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        clusters, function, (int)(config->blockDimX * config->blockDimY * config->blockDimZ),
        config->sharedMemBytes));
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        int size = (int)(value->clusterDim.x * value->clusterDim.y * value->clusterDim.z);

        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && size > 0)
            return ANSWER(clusters, *clusters * MULTIPROCESSORS / size);
    }
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

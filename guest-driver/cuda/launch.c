/* SPDX-License-Identifier: MIT */
/*
 * Launching a kernel.
 *
 * A launch that the driver would refuse must fail at once, but the driver's rules are many and its
 * own. So the first launch of a kernel with a given shape waits for the driver's answer, and later
 * ones with that shape, and no more shared memory, are posted.
 */
#include <alloca.h>

#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/signature.h"

/* A shape is a hash in the upper bits, and the most shared memory accepted with it in the lower. */
#define SHARED_MASK ((UINT64_C(1) << 20) - 1)
/* The same on every GPU from Kepler on. */
#define MAX_GRID_X INT32_MAX
#define MAX_GRID_YZ UINT16_MAX

static bool launches_block;

__attribute__((constructor)) static void read_environment(void)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");

    launches_block = blocking && *blocking == '1';
}

static uint64_t mix_dims(uint64_t hash, const uint32_t dims[3])
{
    return vgpu_mix(vgpu_mix(hash, (uint64_t)dims[0] << 32 | dims[1]), dims[2]);
}

/* The rest of an attribute's value is often not initialized. */
static uint64_t mix_attribute(uint64_t hash, const CUlaunchAttribute *attribute,
                              const VgpuLaunch *launch)
{
    uint32_t words[3];

    memcpy(words, &attribute->value, sizeof words);
    hash = vgpu_mix(hash, attribute->id);
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
        return mix_dims(mix_dims(hash, words), launch->grid);
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        return words[0] ? mix_dims(hash, launch->grid) : hash;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        return vgpu_mix(hash, attribute->value.accessPolicyWindow.num_bytes);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
        return vgpu_mix(hash, (uint16_t)words[0]);
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
        return hash;
    default:
        return vgpu_mix(hash, words[0]);
    }
}

static uint64_t hash_shape(const VgpuFunction *function, const VgpuLaunch *launch,
                           const CUlaunchAttribute *attributes, uint32_t n_attributes)
{
    uint64_t hash = mix_dims((uintptr_t)vgpu_current, launch->block);

    if (function->needs_cluster || launch->form == VGPU_LAUNCH_COOPERATIVE)
        hash = mix_dims(hash + launch->form, launch->grid);
    for (uint32_t i = 0; i < n_attributes; i++)
        hash = mix_attribute(hash, &attributes[i], launch);
    return hash & ~SHARED_MASK;
}

static bool was_accepted(const VgpuFunction *function, const VgpuLaunch *launch, uint64_t hash)
{
    if (launch->grid[0] - 1 >= MAX_GRID_X || launch->grid[1] - 1 >= MAX_GRID_YZ ||
        launch->grid[2] - 1 >= MAX_GRID_YZ)
        return false;
    for (int i = 0; i < VGPU_SHAPES; i++) {
        uint64_t shape = atomic_load_explicit(&function->shapes[i], memory_order_relaxed);

        if ((shape & ~SHARED_MASK) == hash && launch->shared_bytes <= (shape & SHARED_MASK))
            return true;
    }
    return false;
}

static CUresult launch_kernel(const VgpuLaunch *launch, void **list, void **extra,
                              const CUlaunchAttribute *attributes, uint32_t n_attributes)
{
    VgpuFunction *function;

    TRY(vgpu_require_link());
    TRY(vgpu_function_find(vgpu_pointer(launch->function), &function));

    uint32_t size = function->argument_bytes;
    void *arguments = alloca(size + 1);
    TRY(vgpu_arguments_pack(function, list, extra, arguments));

    uint64_t hash = hash_shape(function, launch, attributes, n_attributes);
    if (was_accepted(function, launch, hash)) {
        TRY(post_vgpuLaunch(launch, arguments, size, attributes, n_attributes));
    } else {
        TRY(remote_vgpuLaunch(launch, arguments, size, attributes, n_attributes));
        if (launch->shared_bytes <= SHARED_MASK)
            function->shapes[function->next_shape++ % VGPU_SHAPES] = hash | launch->shared_bytes;
    }
    return launches_block && !vgpu_active_captures ? remote_cuStreamSynchronize(launch->stream)
                                                   : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    VgpuLaunch launch = {
        .function = (uintptr_t)f,
        .stream = hStream,
        .grid = {gridDimX, gridDimY, gridDimZ},
        .block = {blockDimX, blockDimY, blockDimZ},
        .shared_bytes = sharedMemBytes,
        .form = VGPU_LAUNCH_PLAIN,
    };

    return launch_kernel(&launch, kernelParams, extra, NULL, 0);
}

static VgpuLaunch configured(CUfunction function, const CUlaunchConfig *config, VgpuLaunchForm form)
{
    return (VgpuLaunch){
        .function = (uintptr_t)function,
        .stream = config->hStream,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .shared_bytes = config->sharedMemBytes,
        .form = form,
    };
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                                   unsigned int gridDimZ, unsigned int blockDimX,
                                   unsigned int blockDimY, unsigned int blockDimZ,
                                   unsigned int sharedMemBytes, CUstream hStream,
                                   void **kernelParams)
{
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    VgpuLaunch launch = configured(f, &config, VGPU_LAUNCH_COOPERATIVE);

    return launch_kernel(&launch, kernelParams, NULL, NULL, 0);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    if (!config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
            config->attrs[i].value.deviceUpdatableKernelNode.deviceUpdatable)
            REFUSE("capturing a device-updatable kernel node");

    VgpuLaunch launch = configured(f, config, VGPU_LAUNCH_WITH_ATTRIBUTES);
    return launch_kernel(&launch, kernelParams, extra, config->attrs, config->numAttrs);
}

static CUresult cluster_occupancy(int *result, bool largest, CUfunction function,
                                  const CUlaunchConfig *config)
{
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuLaunch launch = configured(function, config, VGPU_LAUNCH_WITH_ATTRIBUTES);
    return remote_vgpuClusterOccupancy(result, largest, &launch, config->attrs, config->numAttrs);
}

CUresult cuOccupancyMaxPotentialClusterSize(int *clusterSize, CUfunction func,
                                            const CUlaunchConfig *config)
{
    return cluster_occupancy(clusterSize, true, func, config);
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func,
                                      const CUlaunchConfig *config)
{
    return cluster_occupancy(numClusters, false, func, config);
}

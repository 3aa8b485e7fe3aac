/* SPDX-License-Identifier: MIT */
/*
 * Launches. A <<<>>> pushes its configuration, evaluates the arguments, pops it and launches;
 * after a kernel's first use, that takes no lock and allocates nothing.
 */
#include "guest-driver/cudart/nvcc.h"

#include <limits.h>
#include <stdlib.h>

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute) &&
                   RT_SAME_FIELD(cudaLaunchAttribute, id, CUlaunchAttribute, id) &&
                   RT_SAME_FIELD(cudaLaunchAttribute, val, CUlaunchAttribute, value),
               "launch attributes pass as they are");

typedef struct Configuration {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
    struct Configuration *outer; /* of the launch whose argument makes this one */
    bool pushed;
} Configuration;

static RT_THREAD_LOCAL Configuration innermost;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    Configuration *outer = NULL;

    if (innermost.pushed) {
        outer = malloc(sizeof(*outer));
        if (!outer)
            return rt_fail(cudaErrorMemoryAllocation);
        *outer = innermost;
    }
    innermost = (Configuration){grid, block, shared, stream, outer, true};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream)
{
    Configuration *outer = innermost.outer;

    if (!innermost.pushed)
        return rt_fail(cudaErrorMissingConfiguration);
    *grid = innermost.grid;
    *block = innermost.block;
    *shared = innermost.shared;
    *(cudaStream_t *)stream = innermost.stream;
    innermost.pushed = false;
    if (outer) {
        innermost = *outer;
        free(outer);
    }
    return cudaSuccess;
}

/*
 * nvcc's code keeps the answer for good, even a failed one, and only gives it to the two calls
 * below. The host function serves as that handle, and leaves each failure to its launch.
 */
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host)
{
    *kernel = (cudaKernel_t)host;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                               size_t shared, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, args, shared, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                                    size_t shared, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, args, shared, rt_per_thread(stream));
}

/* The driver counts shared memory in 32 bits: too much must stay too much. */
static unsigned shared_bytes(size_t bytes)
{
    return bytes > INT_MAX ? INT_MAX : bytes;
}

static bool fits(dim3 size, const int limit[3])
{
    return size.x && size.y && size.z && size.x <= (unsigned)limit[0] &&
           size.y <= (unsigned)limit[1] && size.z <= (unsigned)limit[2];
}

/* CUDA 12 has an error of its own for a grid or a block that the device cannot take. */
static RtStatus launched(RtStatus status, dim3 grid, dim3 block)
{
    struct cudaDeviceProp device;

    if (!RT_CUDA_12 || status != cudaErrorInvalidValue ||
        rt_cudaGetDeviceProperties(&device, rt_thread.device))
        return status;
    bool possible = fits(grid, device.maxGridSize) && fits(block, device.maxThreadsDim) &&
                    block.x * block.y * block.z <= (unsigned)device.maxThreadsPerBlock;
    return possible ? status : cudaErrorInvalidConfiguration;
}

RtStatus rt_cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    CUkernel kernel;

    RT_TRY(rt_kernel(func, &kernel));
    RtStatus status =
        cuLaunchKernel((CUfunction)kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
                       blockDim.z, shared_bytes(sharedMem), stream, args, NULL);
    return launched(status, gridDim, blockDim);
}

RtStatus rt_cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    CUkernel kernel;

    RT_TRY(rt_kernel(func, &kernel));
    RtStatus status =
        cuLaunchCooperativeKernel((CUfunction)kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x,
                                  blockDim.y, blockDim.z, shared_bytes(sharedMem), stream, args);
    return launched(status, gridDim, blockDim);
}

static RtStatus convert_config(const cudaLaunchConfig_t *config, CUlaunchConfig *converted)
{
    if (!config)
        return cudaErrorInvalidValue;
    *converted = (CUlaunchConfig){
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = shared_bytes(config->dynamicSmemBytes),
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    return cudaSuccess;
}

RtStatus rt_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args,
                                bool per_thread)
{
    CUlaunchConfig converted;
    CUkernel kernel;

    RT_TRY(convert_config(config, &converted));
    RT_TRY(rt_kernel(func, &kernel));
    if (per_thread)
        converted.hStream = rt_per_thread(converted.hStream);
    RtStatus status = cuLaunchKernelEx(&converted, (CUfunction)kernel, args, NULL);
    return launched(status, config->gridDim, config->blockDim);
}

RtStatus rt_cudaOccupancyMaxPotentialClusterSize(int *clusterSize, const void *func,
                                                 const cudaLaunchConfig_t *launchConfig)
{
    CUlaunchConfig converted;
    CUfunction function;

    RT_TRY(convert_config(launchConfig, &converted) ?: rt_function(func, &function));
    return cuOccupancyMaxPotentialClusterSize(clusterSize, function, &converted);
}

RtStatus rt_cudaOccupancyMaxActiveClusters(int *numClusters, const void *func,
                                           const cudaLaunchConfig_t *launchConfig)
{
    CUlaunchConfig converted;
    CUfunction function;

    RT_TRY(convert_config(launchConfig, &converted) ?: rt_function(func, &function));
    return cuOccupancyMaxActiveClusters(numClusters, function, &converted);
}

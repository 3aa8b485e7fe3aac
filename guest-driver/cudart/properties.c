/* SPDX-License-Identifier: MIT */
/* Gathers the driver's attributes into the runtime's structures. */
#include "guest-driver/cudart/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Where an attribute goes: an int or a size_t of a structure. */
typedef struct {
    unsigned short offset, size, attribute;
} Field;

#define FIELD(type, field, attribute)                                                              \
    {                                                                                              \
        offsetof(type, field), sizeof(((type *)0)->field), attribute                               \
    }
#define PROPERTY(field, name) FIELD(struct cudaDeviceProp, field, CU_DEVICE_ATTRIBUTE_##name)
#define FUNCTION(field, name) FIELD(struct cudaFuncAttributes, field, CU_FUNC_ATTRIBUTE_##name)

static const Field device_fields[] = {
    PROPERTY(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
    PROPERTY(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
    PROPERTY(warpSize, WARP_SIZE),
    PROPERTY(memPitch, MAX_PITCH),
    PROPERTY(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    PROPERTY(maxThreadsDim[0], MAX_BLOCK_DIM_X),
    PROPERTY(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
    PROPERTY(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
    PROPERTY(maxGridSize[0], MAX_GRID_DIM_X),
    PROPERTY(maxGridSize[1], MAX_GRID_DIM_Y),
    PROPERTY(maxGridSize[2], MAX_GRID_DIM_Z),
    PROPERTY(totalConstMem, TOTAL_CONSTANT_MEMORY),
    PROPERTY(major, COMPUTE_CAPABILITY_MAJOR),
    PROPERTY(minor, COMPUTE_CAPABILITY_MINOR),
    PROPERTY(textureAlignment, TEXTURE_ALIGNMENT),
    PROPERTY(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT),
    PROPERTY(multiProcessorCount, MULTIPROCESSOR_COUNT),
    PROPERTY(integrated, INTEGRATED),
    PROPERTY(canMapHostMemory, CAN_MAP_HOST_MEMORY),
    PROPERTY(maxTexture1D, MAXIMUM_TEXTURE1D_WIDTH),
    PROPERTY(maxTexture1DMipmap, MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH),
    PROPERTY(maxTexture2D[0], MAXIMUM_TEXTURE2D_WIDTH),
    PROPERTY(maxTexture2D[1], MAXIMUM_TEXTURE2D_HEIGHT),
    PROPERTY(maxTexture2DMipmap[0], MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH),
    PROPERTY(maxTexture2DMipmap[1], MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT),
    PROPERTY(maxTexture2DLinear[0], MAXIMUM_TEXTURE2D_LINEAR_WIDTH),
    PROPERTY(maxTexture2DLinear[1], MAXIMUM_TEXTURE2D_LINEAR_HEIGHT),
    PROPERTY(maxTexture2DLinear[2], MAXIMUM_TEXTURE2D_LINEAR_PITCH),
    PROPERTY(maxTexture2DGather[0], MAXIMUM_TEXTURE2D_GATHER_WIDTH),
    PROPERTY(maxTexture2DGather[1], MAXIMUM_TEXTURE2D_GATHER_HEIGHT),
    PROPERTY(maxTexture3D[0], MAXIMUM_TEXTURE3D_WIDTH),
    PROPERTY(maxTexture3D[1], MAXIMUM_TEXTURE3D_HEIGHT),
    PROPERTY(maxTexture3D[2], MAXIMUM_TEXTURE3D_DEPTH),
    PROPERTY(maxTexture3DAlt[0], MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE),
    PROPERTY(maxTexture3DAlt[1], MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE),
    PROPERTY(maxTexture3DAlt[2], MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE),
    PROPERTY(maxTextureCubemap, MAXIMUM_TEXTURECUBEMAP_WIDTH),
    PROPERTY(maxTexture1DLayered[0], MAXIMUM_TEXTURE1D_LAYERED_WIDTH),
    PROPERTY(maxTexture1DLayered[1], MAXIMUM_TEXTURE1D_LAYERED_LAYERS),
    PROPERTY(maxTexture2DLayered[0], MAXIMUM_TEXTURE2D_LAYERED_WIDTH),
    PROPERTY(maxTexture2DLayered[1], MAXIMUM_TEXTURE2D_LAYERED_HEIGHT),
    PROPERTY(maxTexture2DLayered[2], MAXIMUM_TEXTURE2D_LAYERED_LAYERS),
    PROPERTY(maxTextureCubemapLayered[0], MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH),
    PROPERTY(maxTextureCubemapLayered[1], MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS),
    PROPERTY(maxSurface1D, MAXIMUM_SURFACE1D_WIDTH),
    PROPERTY(maxSurface2D[0], MAXIMUM_SURFACE2D_WIDTH),
    PROPERTY(maxSurface2D[1], MAXIMUM_SURFACE2D_HEIGHT),
    PROPERTY(maxSurface3D[0], MAXIMUM_SURFACE3D_WIDTH),
    PROPERTY(maxSurface3D[1], MAXIMUM_SURFACE3D_HEIGHT),
    PROPERTY(maxSurface3D[2], MAXIMUM_SURFACE3D_DEPTH),
    PROPERTY(maxSurface1DLayered[0], MAXIMUM_SURFACE1D_LAYERED_WIDTH),
    PROPERTY(maxSurface1DLayered[1], MAXIMUM_SURFACE1D_LAYERED_LAYERS),
    PROPERTY(maxSurface2DLayered[0], MAXIMUM_SURFACE2D_LAYERED_WIDTH),
    PROPERTY(maxSurface2DLayered[1], MAXIMUM_SURFACE2D_LAYERED_HEIGHT),
    PROPERTY(maxSurface2DLayered[2], MAXIMUM_SURFACE2D_LAYERED_LAYERS),
    PROPERTY(maxSurfaceCubemap, MAXIMUM_SURFACECUBEMAP_WIDTH),
    PROPERTY(maxSurfaceCubemapLayered[0], MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH),
    PROPERTY(maxSurfaceCubemapLayered[1], MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS),
    PROPERTY(surfaceAlignment, SURFACE_ALIGNMENT),
    PROPERTY(concurrentKernels, CONCURRENT_KERNELS),
    PROPERTY(ECCEnabled, ECC_ENABLED),
    PROPERTY(pciBusID, PCI_BUS_ID),
    PROPERTY(pciDeviceID, PCI_DEVICE_ID),
    PROPERTY(pciDomainID, PCI_DOMAIN_ID),
    PROPERTY(tccDriver, TCC_DRIVER),
    PROPERTY(asyncEngineCount, ASYNC_ENGINE_COUNT),
    PROPERTY(unifiedAddressing, UNIFIED_ADDRESSING),
    PROPERTY(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH),
    PROPERTY(l2CacheSize, L2_CACHE_SIZE),
    PROPERTY(persistingL2CacheMaxSize, MAX_PERSISTING_L2_CACHE_SIZE),
    PROPERTY(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
    PROPERTY(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED),
    PROPERTY(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED),
    PROPERTY(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED),
    PROPERTY(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    PROPERTY(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    PROPERTY(managedMemory, MANAGED_MEMORY),
    PROPERTY(isMultiGpuBoard, MULTI_GPU_BOARD),
    PROPERTY(multiGpuBoardGroupID, MULTI_GPU_BOARD_GROUP_ID),
    PROPERTY(hostNativeAtomicSupported, HOST_NATIVE_ATOMIC_SUPPORTED),
    PROPERTY(pageableMemoryAccess, PAGEABLE_MEMORY_ACCESS),
    PROPERTY(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS),
    PROPERTY(computePreemptionSupported, COMPUTE_PREEMPTION_SUPPORTED),
    PROPERTY(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM),
    PROPERTY(cooperativeLaunch, COOPERATIVE_LAUNCH),
    PROPERTY(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    PROPERTY(pageableMemoryAccessUsesHostPageTables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
    PROPERTY(directManagedMemAccessFromHost, DIRECT_MANAGED_MEM_ACCESS_FROM_HOST),
    PROPERTY(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    PROPERTY(accessPolicyMaxWindowSize, MAX_ACCESS_POLICY_WINDOW_SIZE),
    PROPERTY(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK),
    PROPERTY(hostRegisterSupported, HOST_REGISTER_SUPPORTED),
    PROPERTY(sparseCudaArraySupported, SPARSE_CUDA_ARRAY_SUPPORTED),
    PROPERTY(hostRegisterReadOnlySupported, READ_ONLY_HOST_REGISTER_SUPPORTED),
    PROPERTY(timelineSemaphoreInteropSupported, TIMELINE_SEMAPHORE_INTEROP_SUPPORTED),
    PROPERTY(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    PROPERTY(gpuDirectRDMASupported, GPU_DIRECT_RDMA_SUPPORTED),
    PROPERTY(gpuDirectRDMAFlushWritesOptions, GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS),
    PROPERTY(gpuDirectRDMAWritesOrdering, GPU_DIRECT_RDMA_WRITES_ORDERING),
    PROPERTY(memoryPoolSupportedHandleTypes, MEMPOOL_SUPPORTED_HANDLE_TYPES),
    PROPERTY(deferredMappingCudaArraySupported, DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED),
    PROPERTY(ipcEventSupported, IPC_EVENT_SUPPORTED),
    PROPERTY(clusterLaunch, CLUSTER_LAUNCH),
    PROPERTY(unifiedFunctionPointers, UNIFIED_FUNCTION_POINTERS),
#if RT_CUDA_12
    PROPERTY(clockRate, CLOCK_RATE),
    PROPERTY(memoryClockRate, MEMORY_CLOCK_RATE),
    PROPERTY(deviceOverlap, GPU_OVERLAP),
    PROPERTY(kernelExecTimeoutEnabled, KERNEL_EXEC_TIMEOUT),
    PROPERTY(computeMode, COMPUTE_MODE),
    PROPERTY(maxTexture1DLinear, MAXIMUM_TEXTURE1D_LINEAR_WIDTH),
    PROPERTY(singleToDoublePrecisionPerfRatio, SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
/* cooperativeMultiDeviceLaunch stays zero, since that launch is refused. */
#else
    PROPERTY(deviceNumaConfig, NUMA_CONFIG),
    PROPERTY(deviceNumaId, NUMA_ID),
    PROPERTY(mpsEnabled, MPS_ENABLED),
    PROPERTY(hostNumaId, HOST_NUMA_ID),
    PROPERTY(gpuPciDeviceID, GPU_PCI_DEVICE_ID),
    PROPERTY(gpuPciSubsystemID, GPU_PCI_SUBSYSTEM_ID),
    PROPERTY(hostNumaMultinodeIpcSupported, HOST_NUMA_MULTINODE_IPC_SUPPORTED),
#endif
};

static const Field function_fields[] = {
    FUNCTION(sharedSizeBytes, SHARED_SIZE_BYTES),
    FUNCTION(constSizeBytes, CONST_SIZE_BYTES),
    FUNCTION(localSizeBytes, LOCAL_SIZE_BYTES),
    FUNCTION(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FUNCTION(numRegs, NUM_REGS),
    FUNCTION(ptxVersion, PTX_VERSION),
    FUNCTION(binaryVersion, BINARY_VERSION),
    FUNCTION(cacheModeCA, CACHE_MODE_CA),
    FUNCTION(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
    FUNCTION(preferredShmemCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT),
    FUNCTION(clusterDimMustBeSet, CLUSTER_SIZE_MUST_BE_SET),
    FUNCTION(requiredClusterWidth, REQUIRED_CLUSTER_WIDTH),
    FUNCTION(requiredClusterHeight, REQUIRED_CLUSTER_HEIGHT),
    FUNCTION(requiredClusterDepth, REQUIRED_CLUSTER_DEPTH),
    FUNCTION(clusterSchedulingPolicyPreference, CLUSTER_SCHEDULING_POLICY_PREFERENCE),
    FUNCTION(nonPortableClusterSizeAllowed, NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
};

/* Stores the answer to one query. An attribute that is newer than the driver stays zero. */
static RtStatus store(void *structure, const Field *field, CUresult answered, const int *value)
{
    void *place = (char *)structure + field->offset;

    if (answered)
        return answered == CUDA_ERROR_INVALID_VALUE ? cudaSuccess : (RtStatus)answered;
    if (field->size == sizeof(size_t))
        *(size_t *)place = (unsigned)*value;
    else
        *(int *)place = *value;
    return cudaSuccess;
}

RtStatus rt_cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    CUfunction function;
    int value;

    if (!attr)
        return cudaErrorInvalidValue;
    RT_TRY(rt_function(func, &function));
    *attr = (struct cudaFuncAttributes){0};
    for (const Field *f = function_fields; f < function_fields + RT_LENGTH(function_fields); f++)
        RT_TRY(store(attr, f, cuFuncGetAttribute(&value, f->attribute, function), &value));
    return cudaSuccess;
}

static RtStatus query_properties(struct cudaDeviceProp *prop, int device)
{
    int value;

    *prop = (struct cudaDeviceProp){0};
    RT_TRY(cuDeviceGetName(prop->name, sizeof(prop->name), device));
    RT_TRY(cuDeviceGetUuid_v2(&prop->uuid, device));
    RT_TRY(cuDeviceTotalMem(&prop->totalGlobalMem, device));
    for (const Field *f = device_fields; f < device_fields + RT_LENGTH(device_fields); f++)
        RT_TRY(store(prop, f, cuDeviceGetAttribute(&value, f->attribute, device), &value));
    return cudaSuccess;
}

static RtStatus cached_properties(struct cudaDeviceProp *prop, int device)
{
    static struct {
        struct cudaDeviceProp prop;
        bool known;
    } * cache;

    cache = cache ?: calloc(rt_device_count, sizeof(*cache));
    if (!cache)
        return cudaErrorMemoryAllocation;
    if (!cache[device].known)
        RT_TRY(query_properties(&cache[device].prop, device));
    cache[device].known = true;
    *prop = cache[device].prop;
    return cudaSuccess;
}

RtStatus rt_cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    if (!prop)
        return cudaErrorInvalidValue;
    RT_TRY(rt_check_device(device));
    pthread_mutex_lock(&lock);
    RtStatus status = cached_properties(prop, device);
    pthread_mutex_unlock(&lock);
    return status;
}

/* How many of the wishes the device meets. A field that was left zero is met by every device. */
static int score(const struct cudaDeviceProp *has, const struct cudaDeviceProp *wanted)
{
    return !strncmp(has->name, wanted->name, sizeof(has->name)) + (has->major >= wanted->major) +
           (has->major > wanted->major ||
            (has->major == wanted->major && has->minor >= wanted->minor)) +
           (has->totalGlobalMem >= wanted->totalGlobalMem) +
           (has->multiProcessorCount >= wanted->multiProcessorCount);
}

RtStatus rt_cudaChooseDevice(int *device, const struct cudaDeviceProp *prop)
{
    struct cudaDeviceProp has;
    int best = -1;

    if (!device || !prop)
        return cudaErrorInvalidValue;
    for (int i = 0; i < rt_device_count; i++) {
        RT_TRY(rt_cudaGetDeviceProperties(&has, i));
        if (score(&has, prop) > best) {
            best = score(&has, prop);
            *device = i;
        }
    }
    return cudaSuccess;
}

/* SPDX-License-Identifier: MIT */
/* Describing and launching kernels. Arguments arrive packed as the kernel reads them. */
#include "host-backend/worker/cuda/backend.h"

/* Launches on other threads read layouts without a lock, so none is ever freed. */
static const VgpuLayout *intern(const VgpuLayout *layout)
{
    static GMutex lock;
    static GHashTable *known;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    g_autoptr(GBytes) bytes =
        g_bytes_new(layout, sizeof *layout + layout->info.n_params * sizeof(VgpuParam));

    if (!known)
        known = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    if (!g_hash_table_contains(known, bytes))
        g_hash_table_add(known, g_bytes_ref(bytes));
    return g_bytes_get_data(g_hash_table_lookup(known, bytes), NULL);
}

static bool needs_cluster(void *function, bool is_kernel)
{
    const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    CUdevice device = 0;
    int width = 0;

    if (!is_kernel)
        DRIVER(cuFuncGetAttribute, &width, attribute, function);
    else if (DRIVER(cuCtxGetDevice, &device) == CUDA_SUCCESS)
        DRIVER(cuKernelGetAttribute, &width, attribute, function, device);
    return width > 0;
}

CUresult vgpu_layout_read(void *function, bool is_kernel, const VgpuLayout **layout)
{
    VgpuLayout *found = vgpu_scratch(1, sizeof *found + VGPU_MAX_PARAMS * sizeof(VgpuParam));

    if (!found)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (VgpuFunctionInfo *info = &found->info;; info->n_params++) {
        size_t index = info->n_params, offset, size;
        CUresult status = is_kernel ? DRIVER(cuKernelGetParamInfo, function, index, &offset, &size)
                                    : DRIVER(cuFuncGetParamInfo, function, index, &offset, &size);

        /* The driver tells the count in no other way. */
        if (status == CUDA_ERROR_INVALID_VALUE)
            break;
        if (status)
            return status;
        if (index == VGPU_MAX_PARAMS || offset + size > VGPU_MAX_ARGUMENT_BYTES)
            return CUDA_ERROR_NOT_SUPPORTED;
        found->params[index] = (VgpuParam){(uint16_t)offset, (uint16_t)size};
        info->argument_bytes = MAX(info->argument_bytes, (uint32_t)(offset + size));
    }
    found->info.needs_cluster = needs_cluster(function, is_kernel);
    *layout = intern(found);
    return CUDA_SUCCESS;
}

void **vgpu_layout_unpack(const VgpuLayout *layout, const void *arguments, size_t size)
{
    void **list = vgpu_scratch(layout->info.n_params, sizeof *list);

    if (!list || (arguments ? size : 0) < layout->info.argument_bytes)
        return NULL;
    for (uint32_t i = 0; i < layout->info.n_params; i++)
        list[i] = (char *)arguments + layout->params[i].offset;
    return list;
}

static bool is_kernel(uint64_t function)
{
    return vgpu_handle_kind(function) == VGPU_KIND_CUkernel;
}

static VgpuHandleEntry *find(uint64_t function)
{
    return vgpu_handle_entry(is_kernel(function) ? VGPU_KIND_CUkernel : VGPU_KIND_CUfunction,
                             function);
}

CUresult host_vgpuDescribeFunction(uint64_t function, VgpuFunctionInfo *info, VgpuParam *params,
                                   uint32_t capacity)
{
    VgpuHandleEntry *entry = find(function);
    const VgpuLayout *layout;

    if (!entry || !info)
        return CUDA_ERROR_INVALID_HANDLE;

    CUresult status = vgpu_layout_read(vgpu_pointer(entry->object), is_kernel(function), &layout);
    if (status)
        return status;
    entry->data = layout;
    *info = layout->info;
    return vgpu_return_bytes(params, capacity * sizeof *params, NULL, layout->params,
                             info->n_params * sizeof *params);
}

CUresult host_vgpuFunctionName(uint64_t function, char *text, size_t capacity, size_t *size)
{
    const VgpuHandleEntry *entry = find(function);
    const char *name;

    if (!entry)
        return CUDA_ERROR_INVALID_HANDLE;

    void *object = vgpu_pointer(entry->object);
    CUresult status = is_kernel(function) ? DRIVER(cuKernelGetName, &name, object)
                                          : DRIVER(cuFuncGetName, &name, object);
    return status ? status : vgpu_return_bytes(text, capacity, size, name, strlen(name) + 1);
}

static CUlaunchConfig configure(const VgpuLaunch *launch, const CUlaunchAttribute *attributes,
                                uint32_t n_attributes)
{
    return (CUlaunchConfig){
        launch->grid[0],      launch->grid[1],
        launch->grid[2],      launch->block[0],
        launch->block[1],     launch->block[2],
        launch->shared_bytes, launch->stream,
        (void *)attributes,   attributes ? n_attributes : 0,
    };
}

CUresult host_vgpuLaunch(const VgpuLaunch *launch, const void *arguments, uint32_t size,
                         const CUlaunchAttribute *attributes, uint32_t n_attributes)
{
    const VgpuHandleEntry *entry = launch ? find(launch->function) : NULL;
    const VgpuLayout *layout = entry ? entry->data : NULL;

    if (!layout)
        return CUDA_ERROR_INVALID_HANDLE;

    CUfunction function = vgpu_pointer(entry->object);
    const uint32_t *grid = launch->grid, *block = launch->block;
    void **list = vgpu_layout_unpack(layout, arguments, size);
    if (!list)
        return CUDA_ERROR_INVALID_VALUE;

    if (launch->form == VGPU_LAUNCH_PLAIN)
        return DRIVER(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1],
                      block[2], launch->shared_bytes, launch->stream, list, NULL);
    if (launch->form == VGPU_LAUNCH_COOPERATIVE)
        return DRIVER(cuLaunchCooperativeKernel, function, grid[0], grid[1], grid[2], block[0],
                      block[1], block[2], launch->shared_bytes, launch->stream, list);

    CUlaunchConfig config = configure(launch, attributes, n_attributes);
    return DRIVER(cuLaunchKernelEx, &config, function, list, NULL);
}

CUresult host_vgpuClusterOccupancy(int *result, uint32_t largest, const VgpuLaunch *launch,
                                   const CUlaunchAttribute *attributes, uint32_t n_attributes)
{
    const VgpuHandleEntry *entry = launch ? find(launch->function) : NULL;

    if (!entry)
        return CUDA_ERROR_INVALID_HANDLE;

    CUfunction function = vgpu_pointer(entry->object);
    CUlaunchConfig config = configure(launch, attributes, n_attributes);
    return largest ? DRIVER(cuOccupancyMaxPotentialClusterSize, result, function, &config)
                   : DRIVER(cuOccupancyMaxActiveClusters, result, function, &config);
}

/* SPDX-License-Identifier: MIT */
/* Kernel launches: their arguments, and the shapes that a device takes. */
#include "tests/fake/fake.h"

static size_t arguments_size(const Builtin *builtin)
{
    size_t size = 0;

    for (const Param *param = builtin->params; param->size; param++)
        size = param->offset + param->size;
    return size;
}

/* The value of one key of `extra`, or NULL. */
static void *extra_value(void **extra, const void *key)
{
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == key)
            return extra[1];
    return NULL;
}

static CUresult check_arguments(const CUDA_KERNEL_NODE_PARAMS_v3 *launch)
{
    size_t needed = arguments_size(launch->func->builtin);

    VALID(!launch->kernelParams || !launch->extra);
    if (needed && launch->extra) {
        const size_t *size = extra_value(launch->extra, CU_LAUNCH_PARAM_BUFFER_SIZE);

        VALID(size && extra_value(launch->extra, CU_LAUNCH_PARAM_BUFFER_POINTER));
        REQUIRE(*size == needed, LAUNCH_OUT_OF_RESOURCES);
    }
    VALID(!needed || launch->kernelParams || launch->extra);
    return CUDA_SUCCESS;
}

static bool fits(unsigned extent, CUdevice_attribute limit)
{
    int most = 0;

    cuDeviceGetAttribute(&most, limit, 0);
    return extent > 0 && extent <= (unsigned)most;
}

/* Leaves the function of this context in `func`. */
CUresult launch_check(CUDA_KERNEL_NODE_PARAMS_v3 *launch, CUcontext context)
{
    int threads = (int)(launch->blockDimX * launch->blockDimY * launch->blockDimZ);

    if (!launch->func) {
        launch->func = (CUfunction)launch->kern;
        context = launch->ctx ? launch->ctx : context;
    }
    TRY(function_resolve(&launch->func, context));
    VALID(fits(launch->gridDimX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) &&
          fits(launch->gridDimY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y) &&
          fits(launch->gridDimZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z) &&
          fits(launch->blockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) &&
          fits(launch->blockDimY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y) &&
          fits(launch->blockDimZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
    VALID(threads <= function_attribute(launch->func, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    VALID(launch->sharedMemBytes <=
          (unsigned)function_attribute(launch->func,
                                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
    return check_arguments(launch);
}

void launch_keep_arguments(Operation *operation)
{
    CUDA_KERNEL_NODE_PARAMS_v3 *launch = &operation->params.kernel;
    const Builtin *builtin = launch->func->builtin;
    const char *packed =
        launch->extra ? extra_value(launch->extra, CU_LAUNCH_PARAM_BUFFER_POINTER) : NULL;

    operation->storage = g_malloc0(arguments_size(builtin));
    for (unsigned i = 0; builtin->params[i].size; i++) {
        const Param *param = &builtin->params[i];

        operation->arguments[i] =
            memcpy((char *)operation->storage + param->offset,
                   packed ? packed + param->offset : launch->kernelParams[i], param->size);
    }
    launch->kernelParams = operation->arguments;
    launch->extra = NULL;
}

static CUresult check_cooperative(const CUlaunchConfig *config, CUfunction function)
{
    uint64_t blocks = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
    int threads = (int)(config->blockDimX * config->blockDimY * config->blockDimZ);
    int resident;

    TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, threads,
                                                    config->sharedMemBytes));
    REQUIRE(blocks <= (uint64_t)resident * MULTIPROCESSORS, COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

static CUresult check_attribute(const CUlaunchAttribute *attribute, const CUlaunchConfig *config,
                                CUfunction function)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    unsigned x = value->clusterDim.x, y = value->clusterDim.y, z = value->clusterDim.z;

    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        return value->cooperative ? check_cooperative(config, function) : CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        REQUIRE(x && y && z && x * y * z <= MAX_CLUSTER && config->gridDimX % x == 0 &&
                    config->gridDimY % y == 0 && config->gridDimZ % z == 0,
                INVALID_CLUSTER_SIZE);
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        HANDLE(value->launchCompletionEvent.event, KIND_EVENT);
        return CUDA_SUCCESS;
    default:
        VALID(attribute->id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING);
        return CUDA_SUCCESS;
    }
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    CUstream stream = config ? config->hStream : NULL;

    ENTER_STREAM(stream);
    VALID(config && (config->attrs || !config->numAttrs));
    TRY(function_resolve(&function, stream->context));
    REQUIRE(function->context == stream->context, INVALID_HANDLE);
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(check_attribute(&config->attrs[i], config, function));
    params.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){function,
                                                 config->gridDimX,
                                                 config->gridDimY,
                                                 config->gridDimZ,
                                                 config->blockDimX,
                                                 config->blockDimY,
                                                 config->blockDimZ,
                                                 config->sharedMemBytes,
                                                 arguments,
                                                 extra,
                                                 NULL,
                                                 NULL};
    return stream_submit(stream, &params);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, stream, NULL, 0};

    return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                   unsigned shared, CUstream stream, void **arguments)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x, grid_y, grid_z, x, y, z, shared, stream, &cooperative, 1};

    return cuLaunchKernelEx(&config, function, arguments, NULL);
}

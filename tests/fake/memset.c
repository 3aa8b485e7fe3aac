/* SPDX-License-Identifier: MIT */
/* Memsets. The forms without a stream wait only when they fill host or managed memory. */
#include "tests/fake/fake.h"

CUresult memset_check(const CUDA_MEMSET_NODE_PARAMS_v2 *fill)
{
    size_t unit = fill->elementSize, row = fill->width * unit;

    VALID(unit == 1 || unit == 2 || unit == 4);
    VALID(fill->width && fill->height && fill->dst % unit == 0);
    VALID(fill->height == 1 || (fill->pitch >= row && fill->pitch % unit == 0));
    VALID(device_reaches(fill->dst, (fill->height - 1) * fill->pitch + row));
    return CUDA_SUCCESS;
}

CUresult memset_run(const CUDA_MEMSET_NODE_PARAMS_v2 *fill)
{
    size_t size = fill->width * fill->elementSize;

    REQUIRE(memset_check(fill) == CUDA_SUCCESS, ILLEGAL_ADDRESS);
    driver_unlock();
    for (size_t y = 0; y < fill->height; y++) {
        uint8_t *row = as_pointer(fill->dst + y * fill->pitch);

        memcpy(row, &fill->value, fill->elementSize);
        for (size_t done = fill->elementSize; done < size; done *= 2)
            memcpy(row + done, row, MIN(done, size - done));
    }
    driver_lock();
    return CUDA_SUCCESS;
}

static CUresult submit(CUDA_MEMSET_NODE_PARAMS_v2 fill, CUstream stream, bool synchronous)
{
    const Region *region;

    ENTER_STREAM(stream);
    if (!fill.width || !fill.height)
        return CUDA_SUCCESS;
    TRY(stream_submit(stream,
                      &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = fill}));
    region = region_at(fill.dst);
    if (synchronous && (region_is_host(region) || region->memory == MEMORY_MANAGED))
        return stream_finish(stream);
    return CUDA_SUCCESS;
}

#define FILL(pitch, height)                                                                        \
    ((CUDA_MEMSET_NODE_PARAMS_v2){to, pitch, value, sizeof value, width, height, NULL})

#define MEMSETS(bits, type)                                                                        \
    CUresult cuMemsetD##bits(CUdeviceptr to, type value, size_t width)                             \
    {                                                                                              \
        return submit(FILL(0, 1), NULL, true);                                                     \
    }                                                                                              \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t width, CUstream stream)     \
    {                                                                                              \
        return submit(FILL(0, 1), stream, false);                                                  \
    }                                                                                              \
    CUresult cuMemsetD2D##bits(CUdeviceptr to, size_t pitch, type value, size_t width,             \
                               size_t height)                                                      \
    {                                                                                              \
        return submit(FILL(pitch, height), NULL, true);                                            \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,      \
                                      size_t height, CUstream stream)                              \
    {                                                                                              \
        return submit(FILL(pitch, height), stream, false);                                         \
    }

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

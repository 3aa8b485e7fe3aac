/* SPDX-License-Identifier: MIT */
/* The tables of the quasirandom generators, to which cuRAND gives only pointers. */
#include "curand-dispatch.h"

#define FIND(function, ...)                                                                        \
    (curand_host.function ? (int32_t)curand_host.function(__VA_ARGS__) : VGPU_STATUS_UNSUPPORTED)

static int32_t find_table(VgpuRandTable table, curandDirectionVectorSet_t set, void *start)
{
    switch (table) {
    case VGPU_RAND_VECTORS_32:
        return FIND(curandGetDirectionVectors32, start, set);
    case VGPU_RAND_VECTORS_64:
        return FIND(curandGetDirectionVectors64, start, set);
    case VGPU_RAND_CONSTANTS_32:
        return FIND(curandGetScrambleConstants32, start);
    case VGPU_RAND_CONSTANTS_64:
        return FIND(curandGetScrambleConstants64, start);
    default:
        return VGPU_STATUS_BAD_VALUE;
    }
}

curandStatus_t host_vgpuRandReadTable(VgpuRandTable table, curandDirectionVectorSet_t set,
                                      void *contents)
{
    void *start = NULL;
    int32_t status = find_table(table, set, &start);

    if (!status && contents)
        memcpy(contents, start, vgpu_curand_table_size(table));
    return (curandStatus_t)status;
}

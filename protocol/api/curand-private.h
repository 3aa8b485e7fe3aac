/* SPDX-License-Identifier: MIT */
/* What curand.api needs beyond NVIDIA's headers. */
#pragma once

#include <curand.h>
#include <stddef.h>

/* Each of cuRAND's tables has an entry for this many dimensions. */
#define VGPU_CURAND_DIMENSIONS ((size_t)20000)

typedef enum VgpuRandTable {
    VGPU_RAND_VECTORS_32,
    VGPU_RAND_VECTORS_64,
    VGPU_RAND_CONSTANTS_32,
    VGPU_RAND_CONSTANTS_64,
    VGPU_RAND_TABLES,
} VgpuRandTable;

static inline size_t vgpu_curand_table_size(VgpuRandTable table)
{
    switch (table) {
    case VGPU_RAND_VECTORS_32:
        return VGPU_CURAND_DIMENSIONS * sizeof(curandDirectionVectors32_t);
    case VGPU_RAND_VECTORS_64:
        return VGPU_CURAND_DIMENSIONS * sizeof(curandDirectionVectors64_t);
    case VGPU_RAND_CONSTANTS_32:
        return VGPU_CURAND_DIMENSIONS * sizeof(unsigned int);
    case VGPU_RAND_CONSTANTS_64:
        return VGPU_CURAND_DIMENSIONS * sizeof(unsigned long long);
    default:
        return 0;
    }
}

/* Copies a table that cuRAND only points to. `set` chooses among direction vectors. */
curandStatus_t vgpuRandReadTable(VgpuRandTable table, curandDirectionVectorSet_t set,
                                 void *contents);

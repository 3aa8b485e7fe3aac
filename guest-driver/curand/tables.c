/* SPDX-License-Identifier: MIT */
/* The tables of the quasirandom generators. Each is fetched once, and lasts as cuRAND's own do. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "curand-remote.h"

#define FIRST_SET CURAND_DIRECTION_VECTORS_32_JOEKUO6
#define LAST_SET CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6

static curandStatus_t fetch(VgpuRandTable table, curandDirectionVectorSet_t set,
                            _Atomic(void *) *kept)
{
    void *contents = malloc(vgpu_curand_table_size(table));
    void *none = NULL;

    if (!contents)
        return CURAND_STATUS_ALLOCATION_FAILED;

    curandStatus_t status = remote_vgpuRandReadTable(table, set, contents);
    if (status || !atomic_compare_exchange_strong(kept, &none, contents))
        free(contents);
    return status;
}

static curandStatus_t point_to(VgpuRandTable table, curandDirectionVectorSet_t set, void *pointer)
{
    static _Atomic(void *) tables[VGPU_RAND_TABLES][LAST_SET - FIRST_SET + 1];

    if (set < FIRST_SET || set > LAST_SET)
        return CURAND_STATUS_OUT_OF_RANGE;

    _Atomic(void *) *kept = &tables[table][set - FIRST_SET];
    curandStatus_t status = *kept ? CURAND_STATUS_SUCCESS : fetch(table, set, kept);
    void *contents = *kept;

    if (!status)
        memcpy(pointer, &contents, sizeof contents);
    return status;
}

curandStatus_t curandGetDirectionVectors32(curandDirectionVectors32_t *vectors[],
                                           curandDirectionVectorSet_t set)
{
    return point_to(VGPU_RAND_VECTORS_32, set, vectors);
}

curandStatus_t curandGetDirectionVectors64(curandDirectionVectors64_t *vectors[],
                                           curandDirectionVectorSet_t set)
{
    return point_to(VGPU_RAND_VECTORS_64, set, vectors);
}

curandStatus_t curandGetScrambleConstants32(unsigned int **constants)
{
    return point_to(VGPU_RAND_CONSTANTS_32, FIRST_SET, constants);
}

curandStatus_t curandGetScrambleConstants64(unsigned long long **constants)
{
    return point_to(VGPU_RAND_CONSTANTS_64, FIRST_SET, constants);
}

/* SPDX-License-Identifier: MIT */
/* VgpuCopy, which stands for all of CUDA's copies, to and from the driver's own descriptions. */
#pragma once

#include "protocol/address.h"
#include "protocol/api/cuda-private.h"

/* The fields that CUDA_MEMCPY2D and the 3D structures share, for the `side` src or dst. */
#define VGPU_END_FROM_DRIVER(p, side)                                                              \
    .type = (p)->side##MemoryType, .x = (p)->side##XInBytes, .y = (p)->side##Y,                    \
    .pitch = (p)->side##Pitch,                                                                     \
    .array = (p)->side##MemoryType == CU_MEMORYTYPE_ARRAY ? (p)->side##Array : NULL,               \
    .address = (p)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(p)->side##Host            \
                                                           : (p)->side##Device

#define VGPU_END_FROM_DRIVER_3D(p, side)                                                           \
    VGPU_END_FROM_DRIVER(p, side), .z = (p)->side##Z, .level = (p)->side##LOD,                     \
                                   .height = (p)->side##Height

#define VGPU_END_TO_DRIVER(end, side)                                                              \
    .side##MemoryType = (end).type, .side##XInBytes = (end).x, .side##Y = (end).y,                 \
    .side##Pitch = (end).pitch, .side##Array = (end).array,                                        \
    .side##Host = (end).type == CU_MEMORYTYPE_HOST ? vgpu_pointer((end).address) : NULL,           \
    .side##Device = (end).type == CU_MEMORYTYPE_HOST ? 0 : (end).address

#define VGPU_END_TO_DRIVER_3D(end, side)                                                           \
    VGPU_END_TO_DRIVER(end, side), .side##Z = (end).z, .side##LOD = (end).level,                   \
                                   .side##Height = (end).height

static inline VgpuCopy vgpu_copy_from_3d(const CUDA_MEMCPY3D *p)
{
    return (VgpuCopy){
        .from = {VGPU_END_FROM_DRIVER_3D(p, src)},
        .to = {VGPU_END_FROM_DRIVER_3D(p, dst)},
        .width = p->WidthInBytes,
        .height = p->Height,
        .depth = p->Depth,
        .form = VGPU_COPY_3D,
    };
}

static inline CUDA_MEMCPY3D vgpu_copy_to_3d(const VgpuCopy *copy)
{
    return (CUDA_MEMCPY3D){
        VGPU_END_TO_DRIVER_3D(copy->from, src),
        VGPU_END_TO_DRIVER_3D(copy->to, dst),
        .WidthInBytes = copy->width,
        .Height = copy->height,
        .Depth = copy->depth,
    };
}

static inline bool vgpu_copy_is_empty(const VgpuCopy *copy)
{
    return !copy->width || !copy->height || !copy->depth;
}

/* Where a byte of the end lies, from its address. False on overflow. */
static inline bool vgpu_copy_offset(const VgpuCopyEnd *end, uint64_t x, uint64_t y, uint64_t z,
                                    uint64_t *offset)
{
    return !(__builtin_add_overflow(end->x, x, &x) || __builtin_add_overflow(end->y, y, &y) ||
             __builtin_add_overflow(end->z, z, &z) || __builtin_mul_overflow(z, end->height, &z) ||
             __builtin_add_overflow(y, z, &y) || __builtin_mul_overflow(y, end->pitch, &y) ||
             __builtin_add_overflow(x, y, offset));
}

/*
 * The bytes between the first and the last that a copy, not empty, touches at an end that is not
 * an array. False if the copy's rows or slices would overlap there.
 */
static inline bool vgpu_copy_span(const VgpuCopy *copy, const VgpuCopyEnd *end, VgpuRange *span)
{
    uint64_t first, limit;

    if (((copy->height > 1 || copy->depth > 1) && end->pitch < copy->width) ||
        (copy->depth > 1 && end->height < copy->height) ||
        !vgpu_copy_offset(end, 0, 0, 0, &first) ||
        !vgpu_copy_offset(end, copy->width, copy->height - 1, copy->depth - 1, &limit) ||
        limit > UINT64_MAX - end->address)
        return false;
    *span = (VgpuRange){end->address + first, limit - first};
    return true;
}

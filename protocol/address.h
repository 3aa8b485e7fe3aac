/* SPDX-License-Identifier: MIT */
/* Keeping address ranges free, so that guest and worker can agree on what lies where. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol/wire.h"

static inline void *vgpu_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline bool vgpu_range_holds(VgpuRange range, uint64_t address, uint64_t size)
{
    return address - range.start < range.size && size <= range.size - (address - range.start);
}

/* Reserves a range that must be wholly free. On failure errno says why. */
bool vgpu_reserve(VgpuRange range);

/* Turns whatever is mapped in the range back into a reservation. */
void vgpu_reserve_again(VgpuRange range);

typedef struct VgpuMapping {
    VgpuRange range;
    bool private_data; /* readable, writable and not shared */
    bool stack;        /* the main thread's */
} VgpuMapping;

/* Visits, in order, the parts of this process's mappings inside the range, until told false. */
bool vgpu_for_each_mapping(VgpuRange range, bool (*visit)(const VgpuMapping *, void *), void *data);

/* Reserves what is free in the range, and tells `taken`, which may be NULL, about the rest. */
bool vgpu_reserve_gaps(VgpuRange range, void (*taken)(VgpuRange));

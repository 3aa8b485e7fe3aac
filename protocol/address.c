/* SPDX-License-Identifier: MIT */
#include "protocol/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool map_nothing(VgpuRange range, int placement)
{
    void *start = vgpu_pointer(range.start);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement;

    if (range.size == 0)
        return true;
    if (mmap(start, range.size, PROT_NONE, flags, -1, 0) != start)
        return false;
    madvise(start, range.size, MADV_DONTDUMP);
    return true;
}

bool vgpu_reserve(VgpuRange range)
{
    return map_nothing(range, MAP_FIXED_NOREPLACE);
}

void vgpu_reserve_again(VgpuRange range)
{
    map_nothing(range, MAP_FIXED);
}

bool vgpu_for_each_mapping(VgpuRange range, bool (*visit)(const VgpuMapping *, void *), void *data)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    uint64_t limit = range.start + range.size;
    char *line = NULL;
    size_t capacity = 0;
    bool going = maps != NULL;

    while (going && getline(&line, &capacity, maps) > 0) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);

        start = start > range.start ? start : range.start;
        end = end < limit ? end : limit;
        if (start < end) {
            VgpuMapping mapping = {
                .range = {start, end - start},
                .private_data = strncmp(rest, " rw-p", 5) == 0,
                .stack = strstr(rest, " [stack]") != NULL,
            };
            going = visit(&mapping, data);
        }
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    return going;
}

typedef struct GapWalk {
    uint64_t next;
    void (*taken)(VgpuRange);
} GapWalk;

static bool reserve_gap_before(const VgpuMapping *mapping, void *data)
{
    GapWalk *walk = data;
    uint64_t start = mapping->range.start;
    uint64_t end = start + mapping->range.size;

    if (start > walk->next && !vgpu_reserve((VgpuRange){walk->next, start - walk->next}))
        return false;
    if (walk->taken)
        walk->taken(mapping->range);
    walk->next = end > walk->next ? end : walk->next;
    return true;
}

bool vgpu_reserve_gaps(VgpuRange range, void (*taken)(VgpuRange))
{
    GapWalk walk = {range.start, taken};

    return vgpu_for_each_mapping(range, reserve_gap_before, &walk) &&
           vgpu_reserve((VgpuRange){walk.next, range.start + range.size - walk.next});
}

/* SPDX-License-Identifier: MIT */
/*
 * The host workspace of the 64-bit functions. What it holds means nothing to the program, so it
 * never travels: a thread's calls share a block here. Work in a stream or a graph may still point
 * into a block that was outgrown, so blocks last as long as the thread. Each is at least twice the
 * one before, which bounds the waste.
 */
#include "cusolver-dispatch.h"

#define SMALLEST_BLOCK 4096

typedef struct Block {
    struct Block *outgrown;
    size_t size;
    void *bytes;
} Block;

static void free_blocks(void *newest)
{
    for (Block *block = newest, *next; block; block = next) {
        next = block->outgrown;
        g_free(block->bytes);
        g_free(block);
    }
}

void *vgpu_solver_workspace(size_t size)
{
    static GPrivate newest = G_PRIVATE_INIT(free_blocks);
    Block *last = g_private_get(&newest);

    if (last && size <= last->size)
        return last->bytes;

    size_t least = last ? 2 * last->size : SMALLEST_BLOCK;
    Block block = {.outgrown = last, .size = MAX(size, least)};

    block.bytes = g_try_malloc(block.size);
    if (block.bytes)
        g_private_set(&newest, g_memdup2(&block, sizeof block));
    return block.bytes;
}

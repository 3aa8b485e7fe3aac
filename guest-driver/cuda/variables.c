/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>

#include "guest-driver/cuda/driver.h"

#define CHUNK ((size_t)32 << 10)

typedef struct Variable {
    VgpuRange range;
    const void *owner;
    CUcontext context;
    struct Variable *next;
    uint8_t agreed[]; /* what both sides last held */
} Variable;

atomic_uint vgpu_n_variables;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Variable *variables;
/* The calls made here pass the policy too, which must not come back. */
static _Thread_local bool busy;

static void for_each_chunk(void (*visit)(Variable *, size_t offset, size_t size))
{
    if (busy)
        return;

    LOCKED(&lock);
    busy = true;
    for (Variable *each = variables; each; each = each->next)
        for (size_t at = 0; at < each->range.size; at += CHUNK)
            visit(each, at, each->range.size - at < CHUNK ? each->range.size - at : CHUNK);
    busy = false;
}

/* Only one thread at a time is here, and the program's stacks may be small. */
static uint8_t chunk[CHUNK];

static void send_chunk(Variable *variable, size_t offset, size_t size)
{
    uint64_t address = variable->range.start + offset;
    uint8_t *agreed = variable->agreed + offset;

    if (memcmp(vgpu_pointer(address), agreed, size) == 0)
        return;
    memcpy(chunk, vgpu_pointer(address), size);
    if (post_vgpuMergeManaged(address, agreed, chunk, size) == CUDA_SUCCESS)
        memcpy(agreed, chunk, size);
}

/* Byte by byte, so that what the program has changed meanwhile stays. */
static void fetch_chunk(Variable *variable, size_t offset, size_t size)
{
    uint64_t address = variable->range.start + offset;
    volatile uint8_t *shadow = vgpu_pointer(address);
    uint8_t *agreed = variable->agreed + offset;

    if (remote_vgpuReadManaged(address, chunk, size) || memcmp(chunk, agreed, size) == 0)
        return;
    for (size_t i = 0; i < size; i++)
        if (chunk[i] != agreed[i])
            shadow[i] = agreed[i] = chunk[i];
}

void vgpu_variables_send(void)
{
    for_each_chunk(send_chunk);
}

void vgpu_variables_fetch(void)
{
    for_each_chunk(fetch_chunk);
}

static bool is_held(CUdeviceptr address, size_t size)
{
    for (const Variable *each = variables; each; each = each->next)
        if (vgpu_range_holds(each->range, address, size))
            return true;
    return false;
}

bool vgpu_variables_hold(CUdeviceptr address, size_t size)
{
    LOCKED(&lock);

    return is_held(address, size);
}

static CUresult add_zeroed(CUdeviceptr address, size_t size, const void *owner, CUcontext context)
{
    uint64_t page = address - address % VGPU_BLOB_ALIGN;
    LOCKED(&lock);

    if (is_held(address, size))
        return CUDA_SUCCESS;
    if (!vgpu_is_device_range(address, size) ||
        mprotect(vgpu_pointer(page), address + size - page, PROT_READ | PROT_WRITE))
        return CUDA_ERROR_OUT_OF_MEMORY;

    Variable *variable = calloc(1, sizeof *variable + size);
    if (!variable)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(vgpu_pointer(address), 0, size);
    *variable = (Variable){{address, size}, owner, context, variables};
    variables = variable;
    vgpu_n_variables++;
    return CUDA_SUCCESS;
}

CUresult vgpu_variable_add(CUdeviceptr address, size_t size, const void *owner, CUcontext context)
{
    TRY(add_zeroed(address, size, owner, context));
    vgpu_variables_fetch();
    return CUDA_SUCCESS;
}

void vgpu_variables_forget(const void *owner)
{
    LOCKED(&lock);

    for (Variable **link = &variables, *variable; (variable = *link);) {
        if (variable->owner == owner || variable->context == owner) {
            *link = variable->next;
            free(variable);
            vgpu_n_variables--;
        } else {
            link = &variable->next;
        }
    }
}

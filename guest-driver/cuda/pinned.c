/* SPDX-License-Identifier: MIT */
/*
 * The allocator of pinned memory. A blob costs a mapping in three processes and a call to pin it,
 * so small allocations share one: a slab of 64 equal cells. A large one is a slab of one cell.
 */
#include <sys/queue.h>

#include "guest-driver/cuda/host-memory.h"

#define SMALLEST_CELL ((size_t)512)
#define LARGEST_SHARED_CELL ((size_t)32 << 10)
#define CELLS 64

struct VgpuSlab {
    char *blob;
    size_t size;
    size_t cell_size;
    uint64_t free_cells; /* a bit each */
    CUcontext context;
    LIST_ENTRY(VgpuSlab) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(SlabList, VgpuSlab) with_room, full;

static void file(VgpuSlab *slab)
{
    struct SlabList *list = slab->free_cells ? &with_room : &full;

    LIST_INSERT_HEAD(list, slab, link);
}

static CUresult pin(void *blob, size_t size, size_t cell_size, VgpuSlab **slab)
{
    const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;

    TRY(remote_cuMemHostRegister_v2(blob, vgpu_round_up(size, VGPU_BLOB_ALIGN), flags));
    *slab = malloc(sizeof **slab);
    if (!*slab) {
        remote_cuMemHostUnregister(blob);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    /* The first cell is the caller's. */
    **slab = (VgpuSlab){
        .blob = blob,
        .size = size,
        .cell_size = cell_size,
        .free_cells = cell_size == size ? 0 : UINT64_MAX - 1,
        .context = vgpu_current->handle,
    };

    LOCKED(&lock);
    file(*slab);
    return CUDA_SUCCESS;
}

CUresult vgpu_pinned_adopt(void *blob, size_t size, VgpuSlab **slab)
{
    return pin(blob, size, size, slab);
}

static CUresult add_slab(size_t size, size_t cell_size, void **memory, VgpuSlab **slab)
{
    *memory = vgpu_blob_new(size);
    if (!*memory) {
        TRY(vgpu_require_link());
        return CUDA_ERROR_OUT_OF_MEMORY;
    }

    CUresult status = pin(*memory, size, cell_size, slab);
    if (status) {
        vgpu_blob_free(*memory, size);
        *memory = NULL;
    }
    return status;
}

static void *take_cell(size_t cell_size, VgpuSlab **found)
{
    LOCKED(&lock);

    for (VgpuSlab *slab = LIST_FIRST(&with_room); slab; slab = LIST_NEXT(slab, link)) {
        if (slab->cell_size != cell_size || slab->context != vgpu_current->handle)
            continue;

        size_t cell = (size_t)__builtin_ctzll(slab->free_cells);
        slab->free_cells &= slab->free_cells - 1;
        LIST_REMOVE(slab, link);
        file(slab);
        *found = slab;
        return slab->blob + cell * cell_size;
    }
    return NULL;
}

CUresult vgpu_pinned_new(size_t size, void **memory, VgpuSlab **slab)
{
    size_t cell_size = SMALLEST_CELL;

    TRY(vgpu_require_context());
    if (size > LARGEST_SHARED_CELL)
        return add_slab(size, size, memory, slab);
    while (cell_size < size)
        cell_size *= 2;
    *memory = take_cell(cell_size, slab);
    return *memory ? CUDA_SUCCESS : add_slab(CELLS * cell_size, cell_size, memory, slab);
}

/* True if the slab is now empty, and no longer listed. */
static bool return_cell(const char *memory, VgpuSlab *slab)
{
    LOCKED(&lock);

    slab->free_cells |= UINT64_C(1) << (size_t)(memory - slab->blob) / slab->cell_size;
    LIST_REMOVE(slab, link);
    if (slab->cell_size == slab->size || slab->free_cells == UINT64_MAX)
        return true;
    file(slab);
    return false;
}

void vgpu_pinned_free(void *memory, VgpuSlab *slab)
{
    if (!return_cell(memory, slab))
        return;

    ERRAND(slab->context);
    remote_cuMemHostUnregister(slab->blob);
    vgpu_blob_free(slab->blob, slab->size);
    free(slab);
}

void vgpu_pinned_keep(VgpuSlab *slab)
{
    LOCKED(&lock);

    slab->context = NULL;
}

static void forget_in(struct SlabList *list, CUcontext context)
{
    for (VgpuSlab *slab = LIST_FIRST(list), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        if (slab->context == context) {
            LIST_REMOVE(slab, link);
            vgpu_blob_free(slab->blob, slab->size);
            free(slab);
        }
    }
}

void vgpu_pinned_forget(CUcontext context)
{
    LOCKED(&lock);

    forget_in(&with_room, context);
    forget_in(&full, context);
}

/* SPDX-License-Identifier: MIT */
/* Copies that touch private memory only when their stream reaches them, in a callback. */
#include <search.h>

#include "guest-driver/cuda/callbacks.h"
#include "guest-driver/cuda/copy.h"
#include "guest-driver/cuda/host-memory.h"

/*
 * A graph, its clones and their executables may run a step at any time, and the guest hears of none
 * of their ends. So a lasting step lives as long as its context, and equal ones are shared.
 */
typedef struct Lasting {
    struct Key {
        uint64_t first_byte, pitch, slice_height;
        uint64_t width, height, depth;
        uint64_t is_source;
        CUcontext context;
    } key;
    void *shadow;
    struct Lasting *next;
} Lasting;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *lasting_tree;
static Lasting *lasting_list;
static atomic_uint n_pending;

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct Key));
}

static CUresult find_shadow(const VgpuCopy *copy, const VgpuCopyEnd *end, void **shadow)
{
    struct Key key = {
        0,           end->pitch,         end->height,         copy->width, copy->height,
        copy->depth, end == &copy->from, vgpu_current->handle};
    VgpuSlab *slab;
    LOCKED(&lock);

    vgpu_copy_offset(end, end->address, 0, 0, &key.first_byte);
    Lasting **found = tfind(&key, &lasting_tree, compare_keys);
    if (found) {
        *shadow = (*found)->shadow;
        return CUDA_SUCCESS;
    }

    ERRAND(key.context);
    TRY(vgpu_pinned_new(copy->width * copy->height * copy->depth, shadow, &slab));
    Lasting *added = malloc(sizeof *added);
    if (added) {
        *added = (Lasting){key, *shadow, lasting_list};
        lasting_list = added;
        tsearch(added, &lasting_tree, compare_keys);
    }
    return CUDA_SUCCESS;
}

void vgpu_ordered_copies_forget(CUcontext context)
{
    LOCKED(&lock);

    for (Lasting **link = &lasting_list, *each; (each = *link);) {
        if (each->key.context == context) {
            *link = each->next;
            tdelete(each, &lasting_tree, compare_keys);
            free(each);
        } else {
            link = &each->next;
        }
    }
}

bool vgpu_ordered_copies_pending(void)
{
    return n_pending || lasting_list;
}

static void run_lasting(void *copy)
{
    vgpu_copy_on_cpu(copy);
}

static void run_once(void *copy)
{
    vgpu_copy_on_cpu(copy);
    free(copy);
    n_pending--;
}

static CUresult make_step(const VgpuCopy *copy, bool lasting, void **cookie)
{
    if (lasting) {
        const void *kept = vgpu_intern(copy, sizeof *copy);

        return kept ? vgpu_callback_lasting(run_lasting, (void *)kept, cookie)
                    : CUDA_ERROR_OUT_OF_MEMORY;
    }

    VgpuCopy *own = malloc(sizeof *own);
    if (!own)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *own = *copy;

    CUresult status = vgpu_callback_once(run_once, own, cookie);
    if (status)
        free(own);
    else
        n_pending++;
    return status;
}

CUresult vgpu_ordered_copy_prepare(const VgpuCopyPlan *plan, bool lasting, VgpuOrderedCopy *steps)
{
    bool uploads = plan->to.kind == VGPU_MEMORY_DEVICE;
    const VgpuAllocation *memory = uploads ? &plan->from : &plan->to;
    const VgpuCopyEnd *own = uploads ? &plan->copy.from : &plan->copy.to;
    VgpuCopy on_cpu = plan->copy;
    VgpuCopyEnd shadow = *own;

    *steps = (VgpuOrderedCopy){0};
    if (!uploads && plan->from.kind != VGPU_MEMORY_DEVICE)
        return make_step(&on_cpu, lasting, &steps->after);

    if (lasting) {
        void *dense;

        TRY(find_shadow(&plan->copy, own, &dense));
        shadow = vgpu_dense_end(&plan->copy, dense);
        shadow.context = own->context;
    } else {
        shadow.address = vgpu_registered_shadow(memory, own->address);
    }
    steps->on_gpu = plan->copy;
    *(uploads ? &steps->on_gpu.from : &steps->on_gpu.to) = shadow;
    *(uploads ? &on_cpu.to : &on_cpu.from) = shadow;
    return make_step(&on_cpu, lasting, uploads ? &steps->before : &steps->after);
}

CUresult vgpu_copy_ordered(const VgpuCopyPlan *plan, CUstream stream, bool captured)
{
    VgpuOrderedCopy steps;

    TRY(vgpu_ordered_copy_prepare(plan, captured, &steps));
    if (steps.before)
        TRY(post_cuLaunchHostFunc(stream, NULL, steps.before));
    if (!vgpu_copy_is_empty(&steps.on_gpu))
        TRY(vgpu_copy_issue(&steps.on_gpu, stream, plan->certain));
    return steps.after ? post_cuLaunchHostFunc(stream, NULL, steps.after) : CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/*
 * Memory of the program's own that it has registered. The host cannot see it, so it gets a pinned
 * shadow for copies to pass through. When its device pointer is wanted, its pages are swapped for
 * a blob with the same contents: the alias.
 */
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "guest-driver/cuda/copy.h"
#include "guest-driver/cuda/host-memory.h"

struct VgpuRegistration {
    VgpuRange pages;
    char *shadow;
    VgpuSlab *shadow_slab;
    _Atomic(char *) alias;
    VgpuSlab *alias_slab;
    void *copy_for_child;
    LIST_ENTRY(VgpuRegistration) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, VgpuRegistration) swapped;

uint64_t vgpu_registered_shadow(const VgpuAllocation *allocation, uint64_t address)
{
    return (uintptr_t)allocation->registration->shadow + (address - allocation->range.start);
}

uint64_t vgpu_registered_alias(const VgpuAllocation *allocation, uint64_t address)
{
    const VgpuRegistration *registration = allocation->registration;
    const char *alias = registration->alias;

    return alias ? (uintptr_t)alias + (address - registration->pages.start) : 0;
}

static bool program_has_one_thread(void)
{
    glob_t names;
    size_t count = 0;

    if (glob("/proc/self/task/*/comm", GLOB_NOSORT, NULL, &names))
        return false;
    for (size_t i = 0; i < names.gl_pathc; i++) {
        FILE *file = fopen(names.gl_pathv[i], "re");
        char name[32] = "";

        count += !file || !fgets(name, sizeof name, file) || strncmp(name, "vgpu-", 5) != 0;
        if (file)
            fclose(file);
    }
    globfree(&names);
    return count == 1;
}

/* Another thread's store to a page would be lost between its copying and its replacement. */
static bool is_undisturbed(const VgpuAllocation *allocation)
{
    return allocation->range.size == allocation->registration->pages.size ||
           program_has_one_thread();
}

typedef struct Survey {
    uint64_t private_bytes;
    uint64_t other_bytes;
} Survey;

static bool count_mapping(const VgpuMapping *mapping, void *data)
{
    Survey *survey = data;

    if (mapping->private_data && !mapping->stack)
        survey->private_bytes += mapping->range.size;
    else
        survey->other_bytes += mapping->range.size;
    return true;
}

static Survey survey(VgpuRange pages)
{
    Survey found = {0};

    vgpu_for_each_mapping(pages, count_mapping, &found);
    return found;
}

static void *private_copy(VgpuRange pages)
{
    void *copy = mmap(NULL, pages.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return copy == MAP_FAILED ? NULL : memcpy(copy, vgpu_pointer(pages.start), pages.size);
}

static bool put_in_place(void *copy, VgpuRange pages)
{
    return copy && mremap(copy, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED,
                          vgpu_pointer(pages.start)) != MAP_FAILED;
}

/* Blobs are not inherited, but a child needs these pages: they may be part of the heap. */
static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    for (VgpuRegistration *each = LIST_FIRST(&swapped); each; each = LIST_NEXT(each, link))
        each->copy_for_child =
            survey(each->pages).other_bytes == each->pages.size ? private_copy(each->pages) : NULL;
}

static void in_parent(void)
{
    for (VgpuRegistration *each = LIST_FIRST(&swapped); each; each = LIST_NEXT(each, link))
        if (each->copy_for_child)
            munmap(each->copy_for_child, each->pages.size);
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    for (VgpuRegistration *each = LIST_FIRST(&swapped); each; each = LIST_NEXT(each, link))
        put_in_place(each->copy_for_child, each->pages);
    LIST_INIT(&swapped);
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

CUresult vgpu_registered_share(const VgpuAllocation *allocation)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    VgpuRegistration *registration = allocation->registration;
    VgpuRange pages = registration->pages;

    if (registration->alias)
        return CUDA_SUCCESS;
    if (survey(pages).private_bytes != pages.size || !is_undisturbed(allocation))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (vgpu_ordered_copies_pending())
        TRY(vgpu_context_synchronize(allocation->context));
    pthread_once(&once, watch_forks);

    LOCKED(&lock);
    ERRAND(allocation->context);
    if (registration->alias)
        return CUDA_SUCCESS;

    char *blob = vgpu_blob_over(vgpu_pointer(pages.start), pages.size);
    if (!blob)
        return CUDA_ERROR_OUT_OF_MEMORY;

    CUresult status = vgpu_pinned_adopt(blob, pages.size, &registration->alias_slab);
    if (status) {
        put_in_place(private_copy(pages), pages);
        vgpu_blob_free(blob, pages.size);
        return status;
    }
    LIST_INSERT_HEAD(&swapped, registration, link);
    registration->alias = blob;
    return CUDA_SUCCESS;
}

bool vgpu_registered_restore(const VgpuAllocation *allocation)
{
    VgpuRegistration *registration = allocation->registration;
    VgpuRange pages = registration->pages;
    LOCKED(&lock);

    if (!registration->alias)
        return true;
    /* Unless the program has unmapped them already. */
    if (survey(pages).other_bytes == pages.size &&
        !(is_undisturbed(allocation) && put_in_place(private_copy(pages), pages))) {
        vgpu_pinned_keep(registration->alias_slab);
        return false;
    }
    LIST_REMOVE(registration, link);
    return true;
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned int Flags)
{
    const unsigned known =
        CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY;
    uint64_t start = (uintptr_t)p, first_page = start - start % VGPU_BLOB_ALIGN;
    VgpuAllocation there = vgpu_allocation_at(start);

    TRY(vgpu_require_context());
    if (Flags & CU_MEMHOSTREGISTER_IOMEMORY)
        REFUSE("registering I/O memory");
    if (there.kind == VGPU_MEMORY_REGISTERED)
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (!p || !bytesize || bytesize > INT64_MAX || Flags & ~known ||
        there.kind != VGPU_MEMORY_PAGEABLE)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuRange pages = {first_page, vgpu_round_up(start + bytesize, VGPU_BLOB_ALIGN) - first_page};
    if (msync(vgpu_pointer(pages.start), pages.size, MS_ASYNC))
        return CUDA_ERROR_INVALID_VALUE; /* not all of it is mapped */

    VgpuAllocation allocation = {
        .range = {start, bytesize},
        .kind = VGPU_MEMORY_REGISTERED,
        .flags = Flags | CU_MEMHOSTREGISTER_DEVICEMAP,
        .context = vgpu_current->handle,
        .registration = calloc(1, sizeof(VgpuRegistration)),
    };
    VgpuRegistration *registration = allocation.registration;
    if (!registration)
        return CUDA_ERROR_OUT_OF_MEMORY;
    registration->pages = pages;

    CUresult status =
        vgpu_pinned_new(bytesize, (void **)&registration->shadow, &registration->shadow_slab);
    if (!status && (status = vgpu_allocation_add(&allocation)))
        vgpu_pinned_free(registration->shadow, registration->shadow_slab);
    if (status)
        free(registration);
    return status;
}

CUresult cuMemHostUnregister(void *p)
{
    VgpuAllocation allocation = vgpu_allocation_at((uintptr_t)p);

    TRY(vgpu_require_link());
    if (allocation.kind != VGPU_MEMORY_REGISTERED)
        return p && !allocation.slab ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED
                                     : CUDA_ERROR_INVALID_VALUE;
    TRY(vgpu_context_synchronize(allocation.context));
    if (!vgpu_allocation_take((uintptr_t)p, VGPU_MEMORY_REGISTERED, &allocation))
        return CUDA_ERROR_INVALID_VALUE;

    VgpuRegistration *registration = allocation.registration;
    vgpu_pinned_free(registration->shadow, registration->shadow_slab);
    if (!vgpu_registered_restore(&allocation))
        return CUDA_SUCCESS;
    if (registration->alias)
        vgpu_pinned_free(registration->alias, registration->alias_slab);
    free(registration);
    return CUDA_SUCCESS;
}

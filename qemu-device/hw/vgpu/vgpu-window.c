/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Virtio vgpu device: the window
 */

#include "qemu/osdep.h"
#include <linux/magic.h>
#include <sys/vfs.h>
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/madvise.h"
#include "qemu/memfd.h"
#include "qemu/queue.h"
#include "standard-headers/linux/virtio_vgpu.h"
#include "vgpu-window.h"

#define HOLE_PROT (PROT_READ | PROT_WRITE)
#define HOLE_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Blobs that overlap compare equal, so one lookup finds any collision. */
static gint vgpu_blob_compare(gconstpointer left, gconstpointer right)
{
    const VGPUBlob *a = left, *b = right;

    if (a->offset + a->size <= b->offset) {
        return -1;
    }
    return a->offset >= b->offset + b->size;
}

static void vgpu_window_advise(void *start, uint64_t size)
{
    qemu_madvise(start, size, QEMU_MADV_DONTFORK);
    qemu_madvise(start, size, QEMU_MADV_DONTDUMP);
}

static void vgpu_window_punch(VGPUWindow *window, uint64_t offset,
                              uint64_t size)
{
    void *start = window->base + offset;

    /* To go on would leave a blob in reach of whoever gets the range next. */
    if (mmap(start, size, HOLE_PROT, HOLE_FLAGS | MAP_FIXED, -1, 0) != start) {
        error_report("virtio-vgpu: cannot clear the window: %s",
                     strerror(errno));
        exit(EXIT_FAILURE);
    }
    vgpu_window_advise(start, size);
}

bool vgpu_window_init(VGPUWindow *window, Error **errp)
{
    void *base;

    if (window->size < VGPU_WINDOW_MIN_SIZE ||
        window->size > VGPU_WINDOW_MAX_SIZE ||
        !QEMU_IS_ALIGNED(window->size, MiB)) {
        error_setg(errp, "'window' must be a multiple of 1M from %" PRId64
                   "M to %" PRId64 "G",
                   VGPU_WINDOW_MIN_SIZE / MiB, VGPU_WINDOW_MAX_SIZE / GiB);
        return false;
    }

    base = mmap(NULL, window->size, HOLE_PROT, HOLE_FLAGS, -1, 0);
    if (base == MAP_FAILED) {
        error_setg_errno(errp, errno, "cannot reserve the window");
        return false;
    }
    vgpu_window_advise(base, window->size);
    window->base = base;
    window->blobs = g_tree_new(vgpu_blob_compare);
    return true;
}

void vgpu_window_finalize(VGPUWindow *window)
{
    if (window->base) {
        munmap(window->base, window->size);
        g_tree_destroy(window->blobs);
    }
}

void vgpu_window_reset(VGPUWindow *window)
{
    assert(!g_tree_nnodes(window->blobs));
    vgpu_window_punch(window, 0, window->size);
}

static bool vgpu_window_holds(VGPUWindow *window, const VGPUBlob *range)
{
    uint64_t align = MAX(VIRTIO_VGPU_BLOB_ALIGN, qemu_real_host_page_size());

    return range->size && QEMU_IS_ALIGNED(range->offset | range->size, align) &&
           range->offset < window->size &&
           range->size <= window->size - range->offset;
}

VGPUBlob *vgpu_window_reserve(VGPUWindow *window, uint64_t offset,
                              uint64_t size, Error **errp)
{
    VGPUBlob range = { .offset = offset, .size = size };
    VGPUBlob *blob;

    if (!vgpu_window_holds(window, &range) ||
        g_tree_lookup(window->blobs, &range)) {
        error_setg(errp, "the guest's driver chose a range of the window "
                   "that is not free");
        return NULL;
    }
    if (g_tree_nnodes(window->blobs) >= VGPU_WINDOW_MAX_BLOBS) {
        error_setg(errp, "this VM has reached its limit of %d shared buffers; "
                   "use fewer and larger ones", VGPU_WINDOW_MAX_BLOBS);
        return NULL;
    }

    blob = g_memdup2(&range, sizeof(range));
    g_tree_insert(window->blobs, blob, blob);
    return blob;
}

/* Touching a page that a file lacks, or cannot back, would raise SIGBUS. */
static bool vgpu_file_backs(int fd, uint64_t size)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct statfs fs;
    struct stat st;

    return seals >= 0 && (seals & F_SEAL_SHRINK) &&
           !fstatfs(fd, &fs) && fs.f_type == TMPFS_MAGIC &&
           !fstat(fd, &st) && st.st_size == size;
}

bool vgpu_window_map(VGPUWindow *window, VGPUBlob *blob, int fd, Error **errp)
{
    void *start = window->base + blob->offset;
    void *pages;

    if (!vgpu_file_backs(fd, blob->size)) {
        error_setg(errp, "the worker sent a buffer that is not a sealed memfd "
                   "of the right size; see vgpud's log on the host");
        return false;
    }

    /* Map aside first: a MAP_FIXED that fails may unmap its target. */
    pages = mmap(NULL, blob->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED) {
        error_setg_errno(errp, errno, "QEMU cannot map a shared buffer");
        return false;
    }
    if (mremap(pages, blob->size, blob->size, MREMAP_MAYMOVE | MREMAP_FIXED,
               start) != start) {
        error_setg_errno(errp, errno, "QEMU cannot place a shared buffer");
        munmap(pages, blob->size);
        return false;
    }
    vgpu_window_advise(start, blob->size);
    return true;
}

void vgpu_window_release(VGPUWindow *window, VGPUBlob *blob)
{
    vgpu_window_punch(window, blob->offset, blob->size);
    g_tree_remove(window->blobs, blob);
    g_free(blob);
}

VGPUBlob *vgpu_window_find(VGPUWindow *window, uint64_t offset)
{
    VGPUBlob range = { .offset = offset, .size = 1 };
    VGPUBlob *blob;

    if (offset >= window->size) {
        return NULL;
    }
    blob = g_tree_lookup(window->blobs, &range);
    return blob && blob->offset == offset ? blob : NULL;
}

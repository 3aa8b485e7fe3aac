/* SPDX-License-Identifier: MIT */
/* The memory that the worker shares with its guest: sealed memfds, placed in the agreed range. */
#include <errno.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host-backend/worker/core.h"
#include "protocol/address.h"

#define HUGE_PAGE ((uint64_t)2 << 20)

typedef struct Blob {
    VgpuRange range;
    VgpuBlobKind kind;
    VgpuRingServer *server;
} Blob;

static VgpuRange arena;
static GRWLock lock;
static GArray *blobs; /* by address */

static Blob *blob_at(guint index)
{
    return &g_array_index(blobs, Blob, index);
}

/* The last blob that starts at or below the address. */
static Blob *find(uint64_t address)
{
    guint low = 0, high = blobs->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (blob_at(middle)->range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? blob_at(low - 1) : NULL;
}

gboolean vgpu_blobs_start(VgpuRange range, GError **error)
{
    arena = range;
    blobs = g_array_new(FALSE, FALSE, sizeof(Blob));
    if (vgpu_reserve(range))
        return TRUE;
    g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_WORKER,
                "the worker cannot reserve its addresses: %s; lift vgpud's limit on address space",
                g_strerror(errno));
    return FALSE;
}

void *vgpu_blob_resolve(uint64_t address, uint64_t size)
{
    g_autoptr(GRWLockReaderLocker) locker G_GNUC_UNUSED = g_rw_lock_reader_locker_new(&lock);
    const Blob *blob = find(address);

    if (!blob || blob->kind != VGPU_BLOB_MEMORY || !vgpu_range_holds(blob->range, address, size))
        return NULL;
    return vgpu_pointer(address);
}

/*
 * A new blob is a hole. Asking for a huge page where it has one small page fills the rest at once,
 * even where the system's default gives shared memory none.
 */
void vgpu_blob_use_huge_pages(void *start, uint64_t size)
{
    uint64_t end = (uintptr_t)start + size;

    for (uint64_t at = vgpu_round_up((uintptr_t)start, HUGE_PAGE); at + HUGE_PAGE <= end;
         at += HUGE_PAGE)
        if (madvise(vgpu_pointer(at), VGPU_BLOB_ALIGN, MADV_POPULATE_WRITE) ||
            madvise(vgpu_pointer(at), HUGE_PAGE, MADV_COLLAPSE))
            return;
}

/* First fit, with a page between neighbours so that the driver never takes two blobs for one. */
static gboolean place(VgpuRange *range, guint *index)
{
    uint64_t alignment = range->size >= HUGE_PAGE ? HUGE_PAGE : VGPU_BLOB_ALIGN;

    range->start = arena.start;
    for (*index = 0; *index < blobs->len; ++*index) {
        VgpuRange next = blob_at(*index)->range;

        if (range->start + range->size < next.start)
            break;
        range->start = vgpu_round_up(next.start + next.size + VGPU_BLOB_ALIGN, alignment);
    }
    return vgpu_range_holds(arena, range->start, range->size);
}

static int map_memfd(VgpuRange range)
{
    int fd = memfd_create("vgpu-blob", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *start = vgpu_pointer(range.start);

    if (fd < 0)
        return -1;
    if (ftruncate(fd, (off_t)range.size) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) ||
        mmap(start, range.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != start) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

/* Zeros take its place: a guest that frees memory in use must not crash a worker in mid-kernel. */
static void unmap(const Blob *blob)
{
    if (mmap(vgpu_pointer(blob->range.start), blob->range.size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        vgpu_reserve_again(blob->range);
    g_array_remove_index(blobs, (guint)(blob - blob_at(0)));
}

static void unmap_ring(void *ring)
{
    g_autoptr(GRWLockWriterLocker) locker G_GNUC_UNUSED = g_rw_lock_writer_locker_new(&lock);

    unmap(find((uintptr_t)ring));
}

static gboolean may_choose(void)
{
    return vgpu_connection.backend->choose_devices && vgpu_connection.choice == VGPU_CHOICE_OPEN &&
           blobs->len == 0;
}

static gboolean check_request(VgpuBlobKind kind, uint64_t size, GError **error)
{
    const VgpuSession *session = vgpu_connection.session;
    uint64_t host_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint32_t version = session ? session->guest_version : 0;
    gboolean valid = (kind == VGPU_BLOB_SESSION && size == VGPU_SESSION_SIZE && !session) ||
                     (kind == VGPU_BLOB_RING && size == sizeof(VgpuRing) && session) ||
                     (kind == VGPU_BLOB_DEVICES && size == VGPU_DEVICES_SIZE && may_choose()) ||
                     (kind == VGPU_BLOB_MEMORY && size && size % VGPU_BLOB_ALIGN == 0);

    if (!valid)
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_INVALID,
                    "a blob of kind %u and %" G_GUINT64_FORMAT " bytes is not valid here", kind,
                    size);
    else if (vgpu_connection.choice == VGPU_CHOICE_NONE)
        g_set_error(
            error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
            "CUDA_VISIBLE_DEVICES names none of the GPUs that the host shares, or one twice; "
            "`vgpu smi -L` lists them");
    else if (kind == VGPU_BLOB_RING &&
             (version < VGPU_WIRE_OLDEST_VERSION || version > VGPU_WIRE_VERSION))
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_VERSION,
                    "the guest speaks wire version %u, but the host speaks %u to %u; "
                    "upgrade the older of the two",
                    version, VGPU_WIRE_OLDEST_VERSION, VGPU_WIRE_VERSION);
    else if (size > host_memory)
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_MEMORY,
                    "cannot share %" G_GUINT64_FORMAT " bytes: the host has less memory", size);
    else if (blobs->len >= VGPU_MAX_BLOBS)
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_LIMIT,
                    "this process has %u pinned or managed buffers, the limit; free some",
                    VGPU_MAX_BLOBS);
    else
        return TRUE;
    return FALSE;
}

static void open_session(VgpuSession *session)
{
    const VgpuBackend *backend = vgpu_connection.backend;

    session->magic = VGPU_WIRE_MAGIC;
    session->version = VGPU_WIRE_VERSION;
    session->oldest_version = VGPU_WIRE_OLDEST_VERSION;
    session->blobs = backend->blobs;
    memcpy(session->devices, backend->devices, sizeof session->devices);
    vgpu_connection.session = session;
}

int vgpu_blob_create(VgpuBlobKind kind, uint64_t size, uint64_t *address, GError **error)
{
    g_autoptr(GRWLockWriterLocker) locker G_GNUC_UNUSED = g_rw_lock_writer_locker_new(&lock);
    Blob blob = {.range.size = size, .kind = kind};
    guint index;

    if (!check_request(kind, size, error))
        return -1;
    errno = ENOMEM;
    int fd = place(&blob.range, &index) ? map_memfd(blob.range) : -1;
    if (fd < 0) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_MEMORY,
                    "the host cannot share %" G_GUINT64_FORMAT " bytes: %s", size,
                    g_strerror(errno));
        return -1;
    }
    g_array_insert_val(blobs, index, blob);
    *address = blob.range.start;

    if (kind == VGPU_BLOB_SESSION)
        open_session(vgpu_pointer(*address));
    if (kind == VGPU_BLOB_RING) {
        vgpu_roster_join(vgpu_connection.session->guest_pid);
        blob_at(index)->server = vgpu_ring_serve(vgpu_pointer(*address), unmap_ring, error);
        if (!blob_at(index)->server) {
            unmap(blob_at(index));
            close(fd);
            return -1;
        }
    }
    return fd;
}

void vgpu_blob_destroy(uint64_t address)
{
    g_autoptr(GRWLockWriterLocker) locker G_GNUC_UNUSED = g_rw_lock_writer_locker_new(&lock);
    Blob *blob = find(address);

    if (!blob || blob->range.start != address)
        return;
    if (blob->kind == VGPU_BLOB_DEVICES && blobs->len == 1)
        vgpu_choice_make(vgpu_pointer(address));
    if (blob->kind == VGPU_BLOB_MEMORY || blob->kind == VGPU_BLOB_DEVICES)
        unmap(blob);
    else if (blob->server)
        vgpu_ring_close(g_steal_pointer(&blob->server));
}

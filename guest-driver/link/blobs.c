/* SPDX-License-Identifier: MIT */
/* Mapping the memory that the process shares with its worker. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest-driver/link/connection.h"
#include "protocol/address.h"
#include "protocol/codec.h"

static void *map_file(const VgpuBlobFile *file, void *at, size_t size)
{
    void *mapping = mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0),
                         file->fd, file->offset);

    if (mapping == MAP_FAILED) {
        vgpu_report("cannot map %zu bytes of shared memory: %s", size, strerror(errno));
        return NULL;
    }
    madvise(mapping, size, MADV_DONTFORK);
    return mapping;
}

/* With `over`, the blob takes the contents of those pages, and then their place too. */
static void *create(VgpuBlobKind kind, size_t size, void *over, uint64_t *address)
{
    VgpuBlobFile file;

    if (!vgpu_transport->create_blob(kind, size, &file))
        return NULL;

    void *blob =
        map_file(&file, kind == VGPU_BLOB_MEMORY ? vgpu_pointer(file.address) : NULL, size);
    if (blob && over) {
        memcpy(blob, over, size);
        if (!map_file(&file, over, size)) {
            vgpu_reserve_again((VgpuRange){file.address, size});
            blob = NULL;
        }
    }
    close(file.fd);
    if (!blob)
        vgpu_transport->destroy_blob(file.address);
    *address = file.address;
    return blob;
}

void *vgpu_blob_map(VgpuBlobKind kind, size_t size, uint64_t *address)
{
    return create(kind, size, NULL, address);
}

void *vgpu_blob_over(void *pages, size_t size)
{
    uint64_t address;

    if (vgpu_link_state != VGPU_LINK_OPEN)
        return NULL;
    if (size > vgpu_session->blobs.size) {
        vgpu_report("cannot share %zu bytes with the host: no machine has that much", size);
        return NULL;
    }
    return create(VGPU_BLOB_MEMORY, vgpu_round_up(size, VGPU_BLOB_ALIGN), pages, &address);
}

void *vgpu_blob_new(size_t size)
{
    return vgpu_blob_over(NULL, size);
}

void vgpu_blob_free(void *blob, size_t size)
{
    if (!blob || vgpu_link_state == VGPU_LINK_FORKED)
        return;
    vgpu_reserve_again((VgpuRange){(uintptr_t)blob, vgpu_round_up(size, VGPU_BLOB_ALIGN)});
    vgpu_transport->destroy_blob((uintptr_t)blob);
}

/* SPDX-License-Identifier: MIT */
/*
 * A guest library's link to its worker. Each library that includes this has a link of its own.
 *
 * VGPU_SOCKET names a tenant's socket; without it, VGPU_DEVICE or else /dev/vgpu0 is opened.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/local.h"
#include "protocol/wire.h"

typedef enum VgpuLinkState {
    VGPU_LINK_CLOSED,
    VGPU_LINK_OPEN,
    VGPU_LINK_REFUSED, /* opening failed */
    VGPU_LINK_LOST,    /* the worker is gone */
    VGPU_LINK_FORKED,  /* the connection is the parent's */
} VgpuLinkState;

extern _Atomic VgpuLinkState vgpu_link_state;
extern VgpuSession *vgpu_session;

/* Connects on the first call. A failure is reported once, and is final. */
bool vgpu_link_open(VgpuApi api);

/* In a forked child, lets vgpu_link_open() connect again. The library's threads must take turns. */
void vgpu_link_start_afresh(void);

/* Prints "vgpu: ", the text and a newline on stderr. */
void vgpu_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether the range lies where the worker's driver allocates, clear of the process's own memory. */
bool vgpu_is_device_range(uint64_t address, uint64_t size);

/* Zeroed memory that the worker sees at the same address, or NULL after a report. */
void *vgpu_blob_new(size_t size);
/* No command that names the blob may be pending. */
void vgpu_blob_free(void *blob, size_t size);
/*
 * Replaces whole pages of the process by a new blob with the same contents, and returns the blob's
 * own address. The caller undoes the replacement before vgpu_blob_free().
 */
void *vgpu_blob_over(void *pages, size_t size);

/* Returns once every command posted so far has been issued: 0 or a VgpuStatus. */
int32_t vgpu_link_fence(void);

/* Clears and returns the status of the first posted command that failed, or 0. */
int32_t vgpu_link_take_failure(uint32_t *opcode);

/* `names` is indexed by the number of a command within the module. */
void vgpu_link_name_commands(uint32_t module, const char *const *names, size_t count);
const char *vgpu_command_name(uint32_t opcode);

/*
 * Starts, once, the thread that hands the worker's callbacks to `handler`, one at a time and in
 * order. The handler may make calls. It is called with NULL when the worker is gone.
 */
bool vgpu_callbacks_start(void (*handler)(const void *message, size_t size));

/* Like memcpy(), but spreads a large copy over up to four threads. */
void vgpu_parallel_copy(void *to, const void *from, size_t size);

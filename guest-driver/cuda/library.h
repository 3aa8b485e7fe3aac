/* SPDX-License-Identifier: MIT */
/*
 * What libcuda offers vgpu's other CUDA libraries, which share its connection. They are built and
 * shipped together, so none of this is a stable interface.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol/wire.h"

/* The roles of protocol/api/README.md. A pointer is a `value` of which only the alignment matters.
 */
typedef enum VgpuArgRole {
    VGPU_ARG_VALUE,
    VGPU_ARG_POINTER,
    VGPU_ARG_HANDLE,
    VGPU_ARG_DROP,
    VGPU_ARG_NEW,
    VGPU_ARG_STRING,
    VGPU_ARG_IN,
    VGPU_ARG_INOUT,
    VGPU_ARG_RESULT,
    VGPU_ARG_OUT,
} VgpuArgRole;

#define VGPU_ARG_ANYWHERE 1u
#define VGPU_ARG_TARGET 2u   /* the handle that the call sets something in */
#define VGPU_ARG_KEY 4u      /* says what it sets */
#define VGPU_ARG_LITERALS 8u /* a stream: small numbers are good handles */
#define VGPU_ARG_HANDLES 16u /* a buffer of handles */
#define VGPU_ARG_FILLED 32u  /* a target of which nothing earlier remains */

typedef struct VgpuArg {
    void *data;     /* the buffer, the string or the place for a new handle; or else the value */
    uint64_t count; /* of a handle, its kind */
    uint32_t size;
    uint16_t role;
    uint16_t traits;
} VgpuArg;

#define VGPU_CALL_POST 1u
#define VGPU_CALL_LEARN 2u
#define VGPU_CALL_MEMO 4u
#define VGPU_CALL_CONTEXTLESS 8u

/* Returns the library's status or a VgpuStatus. The arguments are in wire order, and are changed.
 */
int32_t vgpu_library_call(uint32_t opcode, unsigned how, VgpuArg *args, size_t count);

/* Connects, and makes device 0's primary context current if none is: 0 or a VgpuStatus. */
int32_t vgpu_library_enter(void);

/* Whether the worker cannot see the memory: it is neither the device's, nor pinned or managed. */
bool vgpu_library_is_private(const void *pointer);

/* Whether the memory is pinned or managed, so that the worker's CPU sees it too. */
bool vgpu_library_is_shared(const void *pointer);

/* A place for a block from malloc(), freed with the handle; NULL if the handle is not alive. */
_Atomic(void *) *vgpu_library_data(const void *handle);

/* The hash that stands for the handle in signatures. */
uint64_t vgpu_library_state(const void *handle);

/* Makes that hash like no other, for a handle that changes in a way that the guest cannot see. */
void vgpu_library_forget_state(const void *handle);

/* A lasting copy of the bytes, the same one for the same bytes; NULL without memory. */
const void *vgpu_library_intern(const void *bytes, size_t size);

/* Says, the first time for this flag, that vgpu does not support `what`. */
void vgpu_library_refuse(atomic_bool *said, const char *what);

void vgpu_library_name_commands(uint32_t module, const char *const *names, size_t count);

/* SPDX-License-Identifier: MIT */
/*
 * The local protocol: how a client on the host (QEMU, or a process on the unix
 * transport) gets a worker and its blobs. No GPU command travels here.
 *
 * On a tenant's socket (SOCK_STREAM), which may carry any number of requests:
 *
 *   OPEN {kind: API}  ->  OPEN + the socket of a worker
 *
 * On a worker's socket (SOCK_SEQPACKET):
 *
 *                                 <-  READY + the kick and call eventfds
 *   CREATE_BLOB {kind, size}      ->  CREATE_BLOB {address, size} + a memfd
 *   DESTROY_BLOB {address}            (no reply)
 *
 * Rules:
 * - Every message is one VgpuMessage, in the host's byte order. Its size, magic,
 *   version, type, status, tag and text keep their places in every version, so
 *   that a mismatch can always be reported.
 * - A reply repeats its request's type and tag. A worker replies in order, the
 *   daemon in any order.
 * - A reply whose status is not VGPU_OK has no descriptors, and a text for the
 *   user that names the cause and the cure.
 * - The client writes to the kick eventfd to wake the worker, and the worker to
 *   the call eventfd to wake the client. The worker never reads either.
 * - A memfd is sealed against growing, shrinking and further sealing. Its
 *   address is where the worker has mapped it, and is its name.
 * - Closing the worker's socket ends the connection and frees all it holds.
 */
#ifndef VGPU_LOCAL_H
#define VGPU_LOCAL_H

#include <stdint.h>

#define VGPU_LOCAL_MAGIC 0x55504756u /* "VGPU" */
#define VGPU_LOCAL_VERSION 1

/* Blob sizes are multiples of this. */
#define VGPU_BLOB_ALIGN 4096u
/* Blobs of one connection; below the kernel's default limit on mappings. */
#define VGPU_MAX_BLOBS 16384u
#define VGPU_TEXT_SIZE 216

/* The descriptor on which a worker finds its end of the socket. */
#define VGPU_WORKER_FD 3

typedef enum VgpuMessageType {
    VGPU_MESSAGE_OPEN = 1,
    VGPU_MESSAGE_READY = 2,
    VGPU_MESSAGE_CREATE_BLOB = 3,
    VGPU_MESSAGE_DESTROY_BLOB = 4,
} VgpuMessageType;

/* A worker serves one API: NVIDIA's OpenCL does not run under MPS, and NVML must not start CUDA. */
typedef enum VgpuApi {
    VGPU_API_CUDA = 1,
    VGPU_API_OPENCL = 2,
    VGPU_API_NVML = 3,
} VgpuApi;

/* The device passes these on without looking; wire.h has their contents. */
typedef enum VgpuBlobKind {
    VGPU_BLOB_SESSION = 1,
    VGPU_BLOB_RING = 2,
    VGPU_BLOB_MEMORY = 3,
    VGPU_BLOB_DEVICES = 4,
} VgpuBlobKind;

typedef enum VgpuLocalStatus {
    VGPU_OK = 0,
    VGPU_ERROR_VERSION = 1,
    VGPU_ERROR_INVALID = 2,
    VGPU_ERROR_NO_DEVICE = 3, /* the host has no driver or device for the API */
    VGPU_ERROR_NO_MEMORY = 4,
    VGPU_ERROR_LIMIT = 5,
    VGPU_ERROR_WORKER = 6, /* the worker could not start */
    VGPU_ERROR_MPS = 7,    /* in READY: MPS would not take this worker */
} VgpuLocalStatus;

typedef struct VgpuMessage {
    uint32_t magic;
    uint16_t version;
    uint16_t type;
    uint32_t status;
    uint32_t kind;
    uint64_t tag;
    uint64_t address;
    uint64_t size;
    char text[VGPU_TEXT_SIZE];
} VgpuMessage;

_Static_assert(sizeof(VgpuMessage) == 256, "the size is part of the protocol");

#endif

/* SPDX-License-Identifier: MIT */
/*
 * What a guest process and its worker share: the session page, the rings and the commands in them.
 * Every wire constant and limit is here. All values are little-endian.
 *
 * A command is *posted* (the guest goes on at once) or *waited for* (the worker replies).
 * Posted commands of all the process's threads are numbered, and issued in that order. A command
 * that is waited for is issued after those posted before it but takes no number: its caller has not
 * returned, so nothing can depend on it, and it may block without holding up another thread.
 * The two commands that fetch output and callbacks do not wait for their turn.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#define VGPU_WIRE_MAGIC 0x45524957u /* "WIRE" */
#define VGPU_WIRE_VERSION 1u
#define VGPU_WIRE_OLDEST_VERSION 1u

/* Two cache lines, because x86 fetches them in pairs. */
#define VGPU_LINE 128

#define VGPU_SESSION_SIZE 4096u
/*
 * Before its session, a guest may choose devices, once: it creates a VGPU_BLOB_DEVICES, writes the
 * text of CUDA_VISIBLE_DEVICES there and destroys it. If that leaves none, the session is refused.
 */
#define VGPU_DEVICES_SIZE 4096u
#define VGPU_RING_BYTES (512u << 10)
#define VGPU_MAX_RINGS 1024u
/* Larger commands and replies travel in a blob of their own. */
#define VGPU_MAX_INLINE_COMMAND (128u << 10)
#define VGPU_MAX_INLINE_REPLY (96u << 10)
#define VGPU_MAX_PAYLOAD (UINT64_C(2) << 30)
#define VGPU_MAX_CALLBACK_SIZE 4096u
#define VGPU_DEVICE_RANGES 2

typedef struct VgpuRange {
    uint64_t start;
    uint64_t size;
} VgpuRange;

/* The first four fields keep their places in every version. */
typedef struct VgpuSession {
    uint32_t magic;
    uint32_t version;
    uint32_t oldest_version;
    uint32_t guest_version; /* set by the guest before it asks for a ring */

    /* The guest reserves these, so that an address means the same on both sides. */
    VgpuRange blobs;
    VgpuRange devices[VGPU_DEVICE_RANGES];

    /* The first posted command that failed, as opcode << 32 | status. The guest clears it. */
    alignas(VGPU_LINE) _Atomic uint64_t failure;

    /* Set with guest_version. NVML shows it to the tenant, and nothing else trusts it. */
    uint32_t guest_pid;
} VgpuSession;

typedef struct VgpuCommand {
    uint32_t size; /* with this header; a multiple of 8 */
    uint32_t opcode;
    uint32_t turn; /* how many commands the process posted before this one */
    uint32_t flags;
} VgpuCommand;

#define VGPU_COMMAND_WAITS 1u
/* The payload is a VgpuSpill. Only with VGPU_COMMAND_WAITS. */
#define VGPU_COMMAND_SPILLED 2u

typedef struct VgpuSpill {
    VgpuRange request;
    VgpuRange reply;
} VgpuSpill;

/* One thread's ring. Positions count bytes, and wrap at 2^32. No command straddles the end. */
typedef struct VgpuRing {
    /* Set by the guest. The worker clears guest_sleeps when it calls. */
    alignas(VGPU_LINE) _Atomic uint32_t head;
    alignas(VGPU_LINE) _Atomic uint32_t guest_sleeps; /* a VgpuSleep */

    /* Set by the worker. The guest clears worker_sleeps when it kicks. */
    alignas(VGPU_LINE) _Atomic uint32_t tail;
    alignas(VGPU_LINE) _Atomic uint32_t worker_sleeps;

    /* A short reply shares its cache line with the count that announces it. */
    alignas(VGPU_LINE) _Atomic uint32_t replies;
    int32_t status;
    uint32_t reply_size;
    uint32_t reply_flags;
    uint8_t reply[VGPU_MAX_INLINE_REPLY];

    alignas(4096) uint8_t commands[VGPU_RING_BYTES];
} VgpuRing;

typedef enum VgpuSleep {
    VGPU_AWAKE = 0,
    VGPU_SLEEPS_FOR_REPLY = 1,
    VGPU_SLEEPS_FOR_SPACE = 2, /* until at most half of the ring is in use */
} VgpuSleep;

/* Kernels have printed something: fetch it with VGPU_CORE_READ_OUTPUT. */
#define VGPU_REPLY_OUTPUT 1u

/* A module is one annotation file of protocol/api, which numbers its own commands. */
#define VGPU_OPCODE(module, number) ((uint32_t)(module) << 16 | (uint32_t)(number))

typedef enum VgpuCoreCommand {
    /* Fills the rest of the ring. Only size and opcode are present. */
    VGPU_CORE_PAD = 0,
    /* Does nothing; waiting for it drains the rings. */
    VGPU_CORE_FENCE = 1,
    /* Replies with a descriptor (1 or 2), a length and that many bytes; length 0 when done. */
    VGPU_CORE_READ_OUTPUT = 2,
    /* Says that the last callback has returned, and blocks for the next: a length and the bytes. */
    VGPU_CORE_NEXT_CALLBACK = 3,
} VgpuCoreCommand;

/* Results that vgpu itself gives, far from any API's. Each guest library maps them to its own. */
typedef enum VgpuStatus {
    VGPU_STATUS_LOST = INT32_MIN, /* the worker is gone */
    VGPU_STATUS_BAD_HANDLE,
    VGPU_STATUS_BAD_VALUE,
    VGPU_STATUS_NO_MEMORY,
    VGPU_STATUS_UNSUPPORTED, /* the worker or the host's library lacks the call */
} VgpuStatus;

/*
 * A handle is kind << 32 | slot << 4. The guest hands out the lower half of the slots, so that it
 * need not wait for an object it creates, and the worker the upper half. The guest is not told when
 * one of those is free, so each keeps its kind for good. Kinds start at 1.
 */
#define VGPU_HANDLE_SLOTS (1u << 23)
#define VGPU_FIRST_WORKER_SLOT (VGPU_HANDLE_SLOTS / 2)

static inline uint64_t vgpu_handle_pack(uint32_t kind, uint32_t slot)
{
    return (uint64_t)kind << 32 | (uint64_t)slot << 4;
}

static inline uint32_t vgpu_handle_kind(uint64_t handle)
{
    return (uint32_t)(handle >> 32);
}

static inline uint32_t vgpu_handle_slot(uint64_t handle)
{
    return (uint32_t)(handle >> 4) % VGPU_HANDLE_SLOTS;
}

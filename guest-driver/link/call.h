/* SPDX-License-Identifier: MIT */
/*
 * One call on the calling thread's ring: begin, write the request, end, read the reply, finish.
 * Posting a command makes no system call unless the worker sleeps or the ring is full.
 */
#pragma once

#include "guest-driver/link/link.h"
#include "protocol/codec.h"
#include "protocol/spin.h"

#define VGPU_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

typedef struct VgpuChannel {
    VgpuRing *ring;
    uint32_t head;
    uint32_t room; /* bytes from the head on that are known to be free, without a wrap */
    uint32_t replies;
    uint64_t address;
    VgpuSpinner spinner;
} VgpuChannel;

typedef struct VgpuCall {
    VgpuWriter request;
    VgpuReader reply;
    VgpuCommand *command;
    VgpuSpill spill;
    uint32_t size;
    bool has_output;
} VgpuCall;

extern VGPU_THREAD_LOCAL VgpuChannel vgpu_channel;
extern _Atomic uint32_t vgpu_posted;

extern bool vgpu_tracing;

void vgpu_trace(uint32_t opcode, uint64_t bytes, bool waited, uint64_t waited_ns);
int32_t vgpu_channel_make_room(uint32_t size);
void vgpu_channel_kick(void);
int32_t vgpu_call_spill(VgpuCall *call, uint64_t request_size, uint64_t reply_size);
int32_t vgpu_call_await(VgpuCall *call);
void vgpu_call_clean_up(VgpuCall *call);

/* The sizes are upper bounds, in multiples of 8. After a failure the call is over. */
static inline int32_t vgpu_call_begin(VgpuCall *call, uint32_t opcode, uint64_t request_size,
                                      uint64_t reply_size)
{
    VgpuChannel *channel = &vgpu_channel;
    bool spills = request_size > VGPU_MAX_INLINE_COMMAND - sizeof(VgpuCommand) ||
                  reply_size > VGPU_MAX_INLINE_REPLY;
    uint32_t size = (uint32_t)(sizeof(VgpuCommand) + (spills ? sizeof(VgpuSpill) : request_size));

    if (atomic_load_explicit(&vgpu_link_state, memory_order_relaxed) != VGPU_LINK_OPEN)
        return VGPU_STATUS_LOST;
    if (__builtin_expect(channel->room < size, 0)) {
        int32_t status = vgpu_channel_make_room(size);
        if (status)
            return status;
    }
    call->command = (VgpuCommand *)&channel->ring->commands[channel->head % VGPU_RING_BYTES];
    call->command->size = call->size = size;
    call->command->opcode = opcode;
    call->request = vgpu_cursor(call->command + 1, size - sizeof(VgpuCommand));
    call->reply = vgpu_cursor(call->command, 0);
    call->spill.request.start = 0;
    call->has_output = false;
    return spills ? vgpu_call_spill(call, request_size, reply_size) : 0;
}

static inline void vgpu_channel_publish(uint32_t size)
{
    VgpuChannel *channel = &vgpu_channel;

    channel->head += size;
    channel->room -= size;
    /* Either the worker sees the new head before it sleeps, or we see that it sleeps. */
    atomic_store(&channel->ring->head, channel->head);
    if (__builtin_expect(atomic_load(&channel->ring->worker_sleeps), 0))
        vgpu_channel_kick();
}

/* Returns the command's status if it was waited for, as a spilled one always is, or else 0. */
static inline int32_t vgpu_call_end(VgpuCall *call, bool wait)
{
    if (wait || call->spill.request.start)
        return vgpu_call_await(call);

    if (__builtin_expect(vgpu_tracing, 0))
        vgpu_trace(call->command->opcode, call->size, false, 0);
    call->command->flags = 0;
    call->command->turn = atomic_fetch_add_explicit(&vgpu_posted, 1, memory_order_relaxed);
    vgpu_channel_publish(call->size);

    /* The worker last read the coming lines: own them before the next command needs them. */
    uint8_t *commands = vgpu_channel.ring->commands;
    for (uint32_t ahead = 256; ahead < 448; ahead += 64)
        __builtin_prefetch(&commands[(vgpu_channel.head + ahead) % VGPU_RING_BYTES], 1);
    return 0;
}

static inline void vgpu_call_finish(VgpuCall *call)
{
    if (call->spill.request.start || call->has_output)
        vgpu_call_clean_up(call);
}

/* SPDX-License-Identifier: MIT */
/* The producer's end of a thread's ring: everything that may block. */
#include <pthread.h>
#include <sys/mman.h>

#include "guest-driver/link/call.h"
#include "guest-driver/link/connection.h"

VGPU_THREAD_LOCAL VgpuChannel vgpu_channel;
alignas(VGPU_LINE) _Atomic uint32_t vgpu_posted;

static pthread_key_t thread_exit;

/* The worker issues what is left in the ring before its own thread ends. */
static void close_channel(void *data)
{
    static _Thread_local bool postponed;
    VgpuChannel *channel = data;

    /* The program's destructors may follow this one, and need the worker's thread as it is. */
    if (!postponed) {
        postponed = true;
        pthread_setspecific(thread_exit, channel);
        return;
    }
    /* In a forked child, the ring was the parent's and is forgotten. */
    if (channel->ring) {
        munmap(channel->ring, sizeof(VgpuRing));
        vgpu_transport->destroy_blob(channel->address);
    }
    *channel = (VgpuChannel){0};
}

static void create_key(void)
{
    pthread_key_create(&thread_exit, close_channel);
}

static int32_t open_channel(VgpuChannel *channel)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    channel->ring = vgpu_blob_map(VGPU_BLOB_RING, sizeof(VgpuRing), &channel->address);
    if (!channel->ring)
        return vgpu_link_state == VGPU_LINK_OPEN ? VGPU_STATUS_NO_MEMORY : VGPU_STATUS_LOST;
    /* A page fault costs as much as twenty launches. */
    madvise(channel->ring->commands, VGPU_RING_BYTES, MADV_POPULATE_WRITE);
    pthread_once(&once, create_key);
    pthread_setspecific(thread_exit, channel);
    return 0;
}

void vgpu_channel_kick(void)
{
    if (atomic_exchange(&vgpu_channel.ring->worker_sleeps, 0))
        vgpu_transport->kick();
}

static bool is_over(const VgpuChannel *channel, VgpuSleep reason)
{
    if (reason == VGPU_SLEEPS_FOR_REPLY)
        return atomic_load(&channel->ring->replies) != channel->replies;
    return channel->head - atomic_load(&channel->ring->tail) <= VGPU_RING_BYTES / 2;
}

static bool sleep_for(VgpuChannel *channel, VgpuSleep reason)
{
    _Atomic uint32_t *sleeps = &channel->ring->guest_sleeps;
    bool alive = true;

    /* Either we see the worker's progress before we sleep, or it sees that we sleep. */
    for (atomic_store(sleeps, reason); alive && !is_over(channel, reason);
         atomic_store(sleeps, reason))
        alive = vgpu_transport->sleep(sleeps, reason);
    atomic_store(sleeps, VGPU_AWAKE);
    if (!alive)
        vgpu_link_lose();
    return alive;
}

static uint32_t free_bytes(const VgpuChannel *channel)
{
    return VGPU_RING_BYTES -
           (channel->head - atomic_load_explicit(&channel->ring->tail, memory_order_acquire));
}

int32_t vgpu_channel_make_room(uint32_t size)
{
    VgpuChannel *channel = &vgpu_channel;
    int32_t status = channel->ring ? 0 : open_channel(channel);

    if (status)
        return status;

    uint32_t to_end = VGPU_RING_BYTES - channel->head % VGPU_RING_BYTES;
    uint32_t pad = to_end < size ? to_end : 0;

    /* A full ring is milliseconds of work: spinning would only slow the worker down. */
    if (free_bytes(channel) < pad + size && !sleep_for(channel, VGPU_SLEEPS_FOR_SPACE))
        return VGPU_STATUS_LOST;
    if (pad) {
        uint32_t *words = (uint32_t *)&channel->ring->commands[channel->head % VGPU_RING_BYTES];

        words[0] = pad;
        words[1] = VGPU_CORE_PAD;
        vgpu_channel_publish(pad);
        to_end = VGPU_RING_BYTES;
    }
    uint32_t room = free_bytes(channel);
    channel->room = room < to_end ? room : to_end;
    return 0;
}

int32_t vgpu_call_await(VgpuCall *call)
{
    VgpuChannel *channel = &vgpu_channel;
    VgpuRing *ring = channel->ring;
    bool spilled = call->spill.request.start != 0;
    uint64_t started = vgpu_tracing ? vgpu_now_ns() : 0;

    /* An OpenCL device may be the CPU itself, and the next callback may be far off. */
    channel->spinner.patient =
        vgpu_link_api == VGPU_API_CUDA && call->command->opcode != VGPU_CORE_NEXT_CALLBACK;
    call->command->flags = VGPU_COMMAND_WAITS | (spilled ? VGPU_COMMAND_SPILLED : 0);
    call->command->turn = atomic_load_explicit(&vgpu_posted, memory_order_relaxed);
    vgpu_channel_publish(call->size);

    if (!vgpu_spin_while(&channel->spinner, &ring->replies, channel->replies)) {
        if (!sleep_for(channel, VGPU_SLEEPS_FOR_REPLY))
            return VGPU_STATUS_LOST;
        vgpu_spin_learn(&channel->spinner);
    }
    channel->replies++;
    if (vgpu_tracing)
        vgpu_trace(call->command->opcode,
                   (spilled ? call->spill.request.size : call->size) + ring->reply_size, true,
                   vgpu_now_ns() - started);
    call->reply = vgpu_cursor(spilled ? call->request.end : ring->reply, ring->reply_size);
    call->has_output = ring->reply_flags & VGPU_REPLY_OUTPUT;
    return ring->status;
}

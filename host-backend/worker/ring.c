/* SPDX-License-Identifier: MIT */
/*
 * The consumer's end of a ring. The guest can rewrite any of the ring at any time, so positions are
 * kept here, and a command is copied out before it is looked at.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host-backend/worker/core.h"
#include "protocol/spin.h"

#define STOP_GRACE_US G_TIME_SPAN_SECOND
/* A guest that was asleep takes up to this long to send its next command. */
#define GUEST_WAKE_UP_NS 300000u
#define PAD_HEADER_SIZE 8u

struct VgpuRingServer {
    VgpuRing *ring;
    uint32_t head;
    uint32_t tail;
    uint32_t replies;
    /* Edge-triggered, on an eventfd that nobody reads: each kick wakes every sleeping ring. */
    int watcher;
    atomic_bool closing;
    VgpuSpinner spinner;
    GDestroyNotify finished;
    VgpuCommand command;
    uint64_t payload[VGPU_MAX_INLINE_COMMAND / 8];
};

static GMutex census;
static GCond ring_ended;
static guint n_rings;

static void wake_guest(VgpuRing *ring, uint32_t reason)
{
    if (atomic_compare_exchange_strong(&ring->guest_sleeps, &reason, VGPU_AWAKE))
        eventfd_write(vgpu_connection.call_fd, 1);
}

/* False when the ring is closed and empty. */
static bool await_command(VgpuRingServer *server)
{
    VgpuRing *ring = server->ring;

    if (server->head != server->tail)
        return true;
    if (!vgpu_spin_while(&server->spinner, &ring->head, server->tail)) {
        for (;;) {
            struct epoll_event event;
            bool closing = server->closing || vgpu_connection.closed;

            /* Either we see the new head before we sleep, or the guest sees that we sleep. */
            atomic_store(&ring->worker_sleeps, 1);
            if (atomic_load(&ring->head) != server->tail)
                break;
            if (closing)
                return false;
            epoll_wait(server->watcher, &event, 1, -1);
        }
        atomic_store(&ring->worker_sleeps, 0);
        vgpu_spin_learn(&server->spinner);
    }
    server->head = atomic_load_explicit(&ring->head, memory_order_acquire);
    return true;
}

/* Copies the next command out, and gives its space back. False if the ring makes no sense. */
static bool take_command(VgpuRingServer *server)
{
    VgpuRing *ring = server->ring;
    VgpuCommand *command = &server->command;
    uint32_t offset = server->tail % VGPU_RING_BYTES;
    uint32_t used = server->head - server->tail;

    memcpy(command, &ring->commands[offset], PAD_HEADER_SIZE);
    /* From here on the compiler must use the copy, and not read the ring again. */
    atomic_signal_fence(memory_order_seq_cst);
    if (used > VGPU_RING_BYTES || command->size > MIN(used, VGPU_RING_BYTES - offset) ||
        command->size % 8 || command->size > VGPU_MAX_INLINE_COMMAND ||
        command->size < (command->opcode == VGPU_CORE_PAD ? PAD_HEADER_SIZE : sizeof *command))
        return false;
    if (command->opcode != VGPU_CORE_PAD) {
        memcpy(&command->turn, &ring->commands[offset + PAD_HEADER_SIZE],
               sizeof *command - PAD_HEADER_SIZE);
        memcpy(server->payload, &ring->commands[offset + sizeof *command],
               command->size - sizeof *command);
        atomic_signal_fence(memory_order_seq_cst);
    }

    server->tail += command->size;
    /* Either the guest sees the new tail before it sleeps, or we see that it sleeps. */
    atomic_store(&ring->tail, server->tail);
    if (atomic_load(&ring->guest_sleeps) == VGPU_SLEEPS_FOR_SPACE &&
        atomic_load(&ring->head) - server->tail <= VGPU_RING_BYTES / 2)
        wake_guest(ring, VGPU_SLEEPS_FOR_SPACE);
    /* The next command arrives from the guest's cache while this one runs. */
    if (server->head != server->tail)
        for (uint32_t ahead = 0; ahead < 192; ahead += 64)
            __builtin_prefetch(&ring->commands[(server->tail + ahead) % VGPU_RING_BYTES]);
    return true;
}

static void issue_posted(const VgpuCommand *command, VgpuReader *request)
{
    VgpuWriter no_reply = vgpu_cursor(request->end, 0);
    int32_t status = vgpu_dispatch(command->opcode, request, &no_reply);

    if (status) {
        uint64_t none = 0;

        atomic_compare_exchange_strong(&vgpu_connection.session->failure, &none,
                                       (uint64_t)command->opcode << 32 | (uint32_t)status);
    }
    vgpu_turn_pass(command->turn);
}

/* Points both cursors at the command's own blob, the request by way of a private copy. */
static int32_t follow_spill(VgpuReader *request, VgpuWriter *reply)
{
    VgpuSpill spill = {0};

    vgpu_get(request, &spill, 1, sizeof spill);
    uint64_t size = spill.request.size;
    uint8_t *blob = vgpu_blob_resolve(spill.request.start, size + spill.reply.size);
    if (!blob || size > VGPU_MAX_PAYLOAD || spill.reply.size > VGPU_MAX_PAYLOAD ||
        spill.reply.start != spill.request.start + size)
        return VGPU_STATUS_BAD_VALUE;

    void *copy = vgpu_scratch(size, 1);
    if (!copy)
        return VGPU_STATUS_NO_MEMORY;
    *request = vgpu_cursor(memcpy(copy, blob, size), size);
    *reply = vgpu_cursor(blob + size, spill.reply.size);
    return 0;
}

static void issue_and_reply(VgpuRingServer *server, VgpuReader *request)
{
    VgpuRing *ring = server->ring;
    VgpuWriter reply = vgpu_cursor(ring->reply, sizeof ring->reply);
    int32_t status =
        server->command.flags & VGPU_COMMAND_SPILLED ? follow_spill(request, &reply) : 0;
    const uint8_t *start = reply.at;

    if (!status)
        status = vgpu_dispatch(server->command.opcode, request, &reply);
    uint32_t flags = vgpu_output_pending() ? VGPU_REPLY_OUTPUT : 0;

    ring->status = reply.failed ? VGPU_STATUS_BAD_VALUE : status;
    ring->reply_size = (uint32_t)(reply.at - start);
    ring->reply_flags = flags;
    /* Either the guest sees the reply before it sleeps, or we see that it sleeps. */
    atomic_store(&ring->replies, ++server->replies);
    if (atomic_load(&ring->guest_sleeps) == VGPU_SLEEPS_FOR_REPLY) {
        wake_guest(ring, VGPU_SLEEPS_FOR_REPLY);
        server->spinner.extra_ns = MAX(server->spinner.extra_ns, GUEST_WAKE_UP_NS);
    }
}

static bool serve_command(VgpuRingServer *server)
{
    const VgpuCommand *command = &server->command;

    if (!take_command(server))
        return false;
    if (command->opcode == VGPU_CORE_PAD)
        return true;

    VgpuReader request = vgpu_cursor(server->payload, command->size - sizeof *command);
    /* A posted command may be blocked in the driver until a callback is over. */
    if (command->opcode != VGPU_CORE_NEXT_CALLBACK && command->opcode != VGPU_CORE_READ_OUTPUT)
        vgpu_turn_await(command->turn);
    switch (command->flags) {
    case 0:
        issue_posted(command, &request);
        break;
    case VGPU_COMMAND_WAITS:
    case VGPU_COMMAND_WAITS | VGPU_COMMAND_SPILLED:
        issue_and_reply(server, &request);
        break;
    default:
        return false;
    }
    vgpu_scratch_reset();
    return true;
}

static void *run(void *data)
{
    VgpuRingServer *server = data;

    while (!vgpu_connection.closed && await_command(server)) {
        if (!serve_command(server)) {
            g_warning("the guest has corrupted its ring; ending the connection");
            shutdown(VGPU_WORKER_FD, SHUT_RDWR);
            break;
        }
    }
    close(server->watcher);
    server->finished(server->ring);
    g_free(server);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&census);
    n_rings--;
    g_cond_signal(&ring_ended);
    return NULL;
}

VgpuRingServer *vgpu_ring_serve(VgpuRing *ring, GDestroyNotify finished, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&census);
    g_autoptr(GThread) thread = NULL;
    struct epoll_event kicked = {.events = EPOLLIN | EPOLLET};

    if (n_rings == VGPU_MAX_RINGS) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_LIMIT,
                    "%u threads of this process use the GPU, the limit; use fewer", n_rings);
        return NULL;
    }

    VgpuRingServer *server = g_new0(VgpuRingServer, 1);
    server->ring = ring;
    server->finished = finished;
    server->watcher = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(server->watcher, EPOLL_CTL_ADD, vgpu_connection.kick_fd, &kicked))
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_LIMIT,
                    "the worker cannot serve another thread; raise vgpud's limit on open files");
    else
        thread = g_thread_try_new("vgpu-ring", run, server, error);
    if (!thread) {
        close(server->watcher);
        g_free(server);
        return NULL;
    }
    n_rings++;
    return server;
}

void vgpu_ring_close(VgpuRingServer *server)
{
    server->closing = true;
    eventfd_write(vgpu_connection.kick_fd, 1);
}

void vgpu_rings_stop(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&census);
    gint64 deadline = g_get_monotonic_time() + STOP_GRACE_US;

    eventfd_write(vgpu_connection.kick_fd, 1);
    while (n_rings && g_cond_wait_until(&ring_ended, &census, deadline))
        continue;
}

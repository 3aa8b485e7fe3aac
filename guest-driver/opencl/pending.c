/* SPDX-License-Identifier: MIT */
#include "pending.h"

#include <pthread.h>

#include "listener.h"
#include "opencl-policy.h"

#define MAX_TRANSFERS 512u
#define MAX_STAGED_BYTES ((size_t)256 << 20)

/* Held while a read is copied, so that no thread reports its end before another has copied it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Pending *oldest;
static Pending **list_end = &oldest;
static _Atomic uint64_t last_serial;
static atomic_uint n_transfers;
static atomic_uint n_reads;
static atomic_size_t staged_bytes;

static cl_command_queue queue_of(const Pending *transfer)
{
    return transfer->event->base.parent;
}

static size_t staged_size(const Pending *transfer)
{
    return transfer->in_place ? 0 : transfer->staging->capacity;
}

void pending_add(Pending *transfer)
{
    transfer->status = CL_QUEUED;
    pthread_mutex_lock(&lock);
    transfer->serial = ++last_serial;
    *list_end = transfer;
    list_end = &transfer->next;
    n_transfers++;
    n_reads += transfer->reads;
    staged_bytes += staged_size(transfer);
    pthread_mutex_unlock(&lock);
}

/*
 * Asks after `count` transfers from `first` on. The newest are asked first: if a transfer is then
 * seen to have ended, so are all that it waited for.
 */
static void poll_transfers(Pending *first, cl_uint count)
{
    cl_event wires[MAX_TRANSFERS];
    cl_int statuses[MAX_TRANSFERS];
    Pending *transfer = first;

    for (cl_uint i = 0; i < count; i++, transfer = transfer->next)
        wires[i] = WIRE(transfer->event);

    cl_int failure = remote_vgpuClPollEvents(count, wires, statuses);
    transfer = first;
    for (cl_uint i = 0; i < count; i++, transfer = transfer->next) {
        /* One transfer that the host refused must not hide the others. */
        cl_int own_failure = failure ? remote_vgpuClPollEvents(1, &wires[i], &statuses[i]) : 0;

        transfer->status = own_failure ? own_failure : statuses[i];
    }
}

static void poll_all(void)
{
    for (cl_uint left = n_transfers, count; left > 0; left -= count) {
        Pending *first = oldest;

        count = left < MAX_TRANSFERS ? left : MAX_TRANSFERS;
        for (cl_uint i = 0; i < left - count; i++)
            first = first->next;
        poll_transfers(first, count);
    }
}

/* Returns the transfers that have ended, after copying the reads. */
static Pending *take_ended(void)
{
    Pending *ended = NULL;

    for (list_end = &oldest; *list_end;) {
        Pending *transfer = *list_end;

        if (transfer->status > CL_COMPLETE) {
            list_end = &transfer->next;
            continue;
        }
        if (transfer->reads && !transfer->in_place && transfer->status == CL_COMPLETE)
            layout_unpack(&transfer->layout, transfer->staging->bytes);
        *list_end = transfer->next;
        transfer->next = ended;
        ended = transfer;
        n_transfers--;
        n_reads -= transfer->reads;
        staged_bytes -= staged_size(transfer);
    }
    return ended;
}

/* Marks what is known to have ended. False if the host must be asked about a read. */
static bool mark_ended(cl_command_queue queue, uint64_t mark)
{
    bool knows_all = true;

    for (Pending *transfer = oldest; transfer; transfer = transfer->next)
        if (queue_of(transfer) == queue && transfer->serial <= mark)
            transfer->status = CL_COMPLETE;
        else if (transfer->reads)
            knows_all = false;
    return knows_all;
}

void pending_settle_queue(cl_command_queue queue, uint64_t mark)
{
    if (!n_transfers)
        return;

    pthread_mutex_lock(&lock);
    if (!queue || commands_have_failed || !mark_ended(queue, mark))
        poll_all();
    Pending *ended = take_ended();
    pthread_mutex_unlock(&lock);

    /* Not under the lock: the last reference to a context runs the application's destructors. */
    for (Pending *next; ended; ended = next) {
        next = ended->next;
        staging_drop(ended->staging);
        object_drop(ended->event);
        free(ended);
    }
}

static void settle_all(void)
{
    pending_settle_queue(NULL, 0);
}

void pending_settle(void)
{
    if (n_reads)
        settle_all();
}

uint64_t pending_mark(void)
{
    return last_serial;
}

static void on_transfer_end(Listener *listener, cl_int status, const char *text)
{
    (void)listener, (void)status, (void)text;
    settle_all();
}

void pending_watch(cl_command_queue queue, bool also_writes)
{
    if (!(also_writes ? n_transfers : n_reads))
        return;
    if (also_writes)
        settle_all();

    pthread_mutex_lock(&lock);
    for (Pending *transfer = oldest; transfer; transfer = transfer->next) {
        bool matters = also_writes || (transfer->reads && !transfer->in_place);

        if (queue_of(transfer) != queue || transfer->watched || !matters)
            continue;

        Listener *listener = malloc(sizeof *listener);
        if (!listener)
            break;
        *listener = (Listener){.notify = on_transfer_end};
        transfer->watched = !listener_watch(listener, WIRE(transfer->event), CL_COMPLETE);
    }
    pthread_mutex_unlock(&lock);
}

static bool is_filled(const Layout *layout)
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (const Pending *transfer = oldest; transfer && !found; transfer = transfer->next)
        found = transfer->reads && layouts_overlap(&transfer->layout, layout);
    pthread_mutex_unlock(&lock);
    return found;
}

bool pending_fills(const Layout *layout)
{
    if (!n_reads || !is_filled(layout))
        return false;
    settle_all();
    return is_filled(layout);
}

/* Waits for the transfer in the middle, which makes room for many. */
static void wait_for_older_half(void)
{
    pthread_mutex_lock(&lock);
    Pending *transfer = oldest;
    for (cl_uint i = 1; i < n_transfers / 2; i++)
        transfer = transfer->next;
    cl_event event = transfer && !open_user_events ? object_hold(transfer->event) : NULL;
    pthread_mutex_unlock(&lock);

    if (event) {
        remote_vgpuClAwaitEvent(WIRE(event));
        object_drop(event);
    }
    settle_all();
}

void pending_make_room(void)
{
    /* While a user event is open, older transfers may be waiting for the caller. */
    if (!open_user_events && (n_transfers >= MAX_TRANSFERS || staged_bytes > MAX_STAGED_BYTES))
        wait_for_older_half();
}

Staging *pending_find_staging(size_t size)
{
    Staging *staging = staging_reuse(size);

    if (staging)
        return staging;
    settle_all();
    return staging_new(size);
}

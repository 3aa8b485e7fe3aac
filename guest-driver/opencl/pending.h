/* SPDX-License-Identifier: MIT */
/*
 * Transfers that the host has not been seen to finish.
 *
 * The host reads into staging memory. *Settling* asks which transfers have ended, copies the reads
 * among them to the application in the order of their enqueues, and recycles their staging memory.
 * Every call that can reveal the end of a command settles after it has heard from the host and
 * before it tells the application.
 */
#pragma once

#include "layout.h"
#include "object.h"
#include "staging.h"

typedef struct Pending {
    struct Pending *next;
    uint64_t serial;
    cl_event event;   /* with a reference */
    Staging *staging; /* with a reference */
    Layout layout;
    bool reads;
    bool in_place; /* the layout is in the staging memory */
    bool watched;
    cl_int status;
} Pending;

/* Takes over a transfer from malloc(), once it is enqueued. */
void pending_add(Pending *transfer);

/* Costs nothing unless a read is pending. */
void pending_settle(void);

/*
 * Settles, knowing that the transfers which `queue` had when `mark` was taken have ended. That
 * usually spares asking the host. With a null queue nothing is known.
 */
uint64_t pending_mark(void);
void pending_settle_queue(cl_command_queue queue, uint64_t mark);

/* Has the queue's reads, and optionally its writes, settle when they end even if nobody asks. */
void pending_watch(cl_command_queue queue, bool also_writes);

/* Whether a read that has not ended may fill part of this memory. */
bool pending_fills(const Layout *layout);

/* If too much is in flight, waits for older transfers. */
void pending_make_room(void);
/* Like staging_new(), but prefers the memory of a transfer that has ended to a new blob. */
Staging *pending_find_staging(size_t size);

/* SPDX-License-Identifier: MIT */
/* Runs each piece of work on a pool thread, once the work that it follows is done. */
#include "tests/fake/fake.h"

/* An idle device starts late, so that a missing wait shows. */
#define WAKE_UP_US 200

static void run_chain(void *first, void *unused);

static void hand_to_pool(Work *work)
{
    static GThreadPool *pool;

    if (!pool)
        pool = g_thread_pool_new(run_chain, NULL, -1, FALSE, NULL);
    g_thread_pool_push(pool, work, NULL);
}

/* Returns a successor that has become ready, for this thread to go on with. */
static Work *run(Work *work)
{
    CUcontext context = work->context;
    Work *next = NULL;

    if (work->operation && (!context->fault || work->despite_fault)) {
        CUresult status = operation_run(work->operation, context);

        if (!context->fault)
            context->fault = status;
    }
    g_clear_pointer(&work->operation, operation_free);
    work->done = true;
    work->done_us = g_get_monotonic_time();
    for (GSList *link = work->successors; link; link = link->next) {
        Work *successor = link->data;

        if (--successor->blockers)
            continue;
        if (next)
            hand_to_pool(successor);
        else
            next = successor;
    }
    g_clear_slist(&work->successors, NULL);
    g_rc_box_release(work);
    return next;
}

static void run_chain(void *first, G_GNUC_UNUSED void *unused)
{
    g_usleep(WAKE_UP_US);
    for (Work *work = first; work;) {
        driver_lock();
        work = run(work);
        driver_wake();
        driver_unlock();
    }
}

Work *work_new(Operation *operation, CUcontext context)
{
    Work *work = g_rc_box_new0(Work);

    work->operation = operation;
    work->context = context;
    work->blockers = 1;
    return work;
}

void work_after(Work *work, Work *earlier)
{
    if (earlier && !earlier->done) {
        earlier->successors = g_slist_prepend(earlier->successors, work);
        work->blockers++;
    }
}

void work_start(Work *work)
{
    (void)g_rc_box_acquire(work);
    if (--work->blockers == 0)
        hand_to_pool(work);
}

void work_wait(Work *work)
{
    if (!work)
        return;
    (void)g_rc_box_acquire(work);
    while (!work->done)
        driver_wait();
    context_flush_output(work->context);
    g_rc_box_release(work);
}

void work_assign(Work **slot, Work *work)
{
    if (work)
        (void)g_rc_box_acquire(work);
    if (*slot)
        g_rc_box_release(*slot);
    *slot = work;
}

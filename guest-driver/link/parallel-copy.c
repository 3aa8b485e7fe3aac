/* SPDX-License-Identifier: MIT */
/* One core cannot copy as fast as the bus carries, so large copies get helpers. */
#include <pthread.h>
#include <string.h>

#include "guest-driver/link/connection.h"
#include "protocol/futex.h"
#include "protocol/spin.h"

#define MAX_THREADS 4
#define PIECE ((size_t)128 << 10)
/* Below this, waking the helpers takes longer than the copy. */
#define SMALLEST_SHARED_COPY (8 * PIECE)

/* A thread may read the job only while it has claimed a piece and not yet finished it. */
static struct {
    char *to;
    const char *from;
    size_t size;
    uint32_t pieces;
    _Atomic uint32_t unclaimed;
    _Atomic uint32_t unfinished;
    _Atomic uint32_t sleepers;
} job;

static void copy_pieces(void)
{
    uint32_t left = job.unclaimed;

    while (left) {
        if (!atomic_compare_exchange_weak(&job.unclaimed, &left, left - 1))
            continue;

        size_t offset = (job.pieces - left) * PIECE;
        size_t size = job.size - offset < PIECE ? job.size - offset : PIECE;

        memcpy(job.to + offset, job.from + offset, size);
        job.unfinished--;
        left = job.unclaimed;
    }
}

static void *help(void *unused)
{
    VgpuSpinner spinner = {0};

    for (;;) {
        if (!vgpu_spin_while(&spinner, &job.unclaimed, 0)) {
            job.sleepers++;
            vgpu_futex_wait(&job.unclaimed, 0);
            job.sleepers--;
            vgpu_spin_learn(&spinner);
        }
        copy_pieces();
    }
    return unused;
}

static void start_helpers(void)
{
    cpu_set_t cpus;
    int threads = sched_getaffinity(0, sizeof cpus, &cpus) ? MAX_THREADS : CPU_COUNT(&cpus);

    for (int i = 1; i < threads && i < MAX_THREADS; i++)
        vgpu_thread_start("vgpu-copy", help);
}

void vgpu_parallel_copy(void *to, const void *from, size_t size)
{
    static pthread_mutex_t helpers = PTHREAD_MUTEX_INITIALIZER;
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (size < SMALLEST_SHARED_COPY || pthread_mutex_trylock(&helpers)) {
        memcpy(to, from, size);
        return;
    }
    pthread_once(&once, start_helpers);
    job.to = to;
    job.from = from;
    job.size = size;
    job.pieces = (uint32_t)((size + PIECE - 1) / PIECE);
    job.unfinished = job.pieces;
    job.unclaimed = job.pieces;
    if (job.sleepers)
        vgpu_futex_wake_all(&job.unclaimed);
    copy_pieces();

    VgpuSpinner spinner = {0};
    for (uint32_t left = job.unfinished; left; left = job.unfinished)
        vgpu_spin_while(&spinner, &job.unfinished, left);
    pthread_mutex_unlock(&helpers);
}

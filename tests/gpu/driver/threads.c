/* SPDX-License-Identifier: MIT */
/* Threads, and fork. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

#define THREADS 4
#define TURNS 2000

typedef struct Relay {
    pthread_mutex_t lock;
    CUstream stream;
    CUdeviceptr last, log;
    int turn;
} Relay;

static void in_threads(void *(*run)(void *), void *data)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&threads[i], NULL, run, data) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Each turn logs the number that the turn before it left, and leaves its own. */
static void *take_turns(void *data)
{
    Relay *relay = data;

    OK(cuCtxSetCurrent(primary));
    for (int i = 0; i < TURNS / THREADS; i++) {
        pthread_mutex_lock(&relay->lock);
        OK(cuMemcpyDtoDAsync(relay->log + relay->turn * sizeof(int), relay->last, sizeof(int),
                             relay->stream));
        relay->turn++;
        LAUNCH("fill", 1, 1, relay->stream, &relay->last, &relay->turn, &(int){1});
        pthread_mutex_unlock(&relay->lock);
        sched_yield();
    }
    return NULL;
}

CASE(threads_order_work_with_only_a_mutex)
{
    int log[TURNS];
    Relay relay = {PTHREAD_MUTEX_INITIALIZER, stream_new(0), device_new(sizeof(int)),
                   device_new(sizeof log), 0};

    in_threads(take_turns, &relay);
    OK(cuMemcpyDtoH(log, relay.log, sizeof log));
    for (int turn = 0; turn < TURNS; turn++)
        EQUAL(log[turn], turn);
}

static void *work_alone(void *unused)
{
    static _Atomic unsigned seeds;
    void *back = pageable_new(MIB);

    OK(cuCtxSetCurrent(primary));
    for (int round = 0; round < 20; round++) {
        const uint8_t *data = noise(++seeds);
        CUdeviceptr device = device_new(MIB);

        OK(cuMemcpyHtoDAsync(device, data, MIB, CU_STREAM_PER_THREAD));
        OK(cuMemcpyDtoHAsync(back, device, MIB, CU_STREAM_PER_THREAD));
        OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
        SAME_BYTES(back, data, MIB);
        OK(cuMemFree(device));
        OK(cuMemFreeHost(pinned_new(100)));
    }
    return unused;
}

CASE(threads_work_side_by_side)
{
    in_threads(work_alone, NULL);
}

static void *append_in_own_stream(void *number)
{
    OK(cuCtxSetCurrent(primary));
    append_digit(CU_STREAM_PER_THREAD, (CUdeviceptr)number, 2);
    OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return NULL;
}

CASE(threads_have_their_own_default_streams)
{
    int *number = pinned_new(sizeof *number);
    Gate *gate = gate_close(CU_STREAM_PER_THREAD);

    append_digit(CU_STREAM_PER_THREAD, (CUdeviceptr)number, 1);
    in_thread(append_in_own_stream, number);
    gate_open(gate);
    OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    EQUAL(*number, 21);
}

static void *synchronize(void *stream)
{
    OK(cuCtxSetCurrent(primary));
    OK(cuStreamSynchronize(stream));
    return NULL;
}

CASE(threads_are_not_held_up_by_anothers_wait)
{
    CUstream held = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr number = device_new(sizeof(int));
    Gate *gate = gate_close(held);
    pthread_t waiter;

    MUST(pthread_create(&waiter, NULL, synchronize, held) == 0);
    sleep_ms(30);
    append_digit(NULL, number, 3);
    EQUAL(read_int(number), 3);
    gate_open(gate);
    pthread_join(waiter, NULL);
}

static void ignore(int signal)
{
    (void)signal;
}

CASE(threads_wait_through_signals)
{
    CUdeviceptr number = device_new(sizeof(int));
    struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    MUST(timer_create(CLOCK_MONOTONIC, &notice, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 500000}}, NULL);
    for (int digit = 1; digit <= 3; digit++) {
        LAUNCH("spin", 1, 1, NULL, &(int){20});
        append_digit(NULL, number, digit);
        EQUAL(read_int(number) % 10, digit);
        OK(cuMemFreeHost(pinned_new(MIB)));
    }
    timer_delete(timer);
}

static void *launch_and_leave(void *counter)
{
    OK(cuCtxSetCurrent(primary));
    for (int i = 0; i < 10; i++)
        LAUNCH("increment", 1, 1, NULL, counter);
    return NULL;
}

/* More threads, one after another, than a process may have rings. */
CASE(threads_leave_their_work_behind)
{
    enum {
        COUNT = 1100
    };
    CUdeviceptr counter = device_new(sizeof(int));

    for (int i = 0; i < COUNT; i++)
        in_thread(launch_and_leave, &counter);
    EQUAL(read_int(counter), 10 * COUNT);
}

static void launch_at_exit(void *counter)
{
    /* NVIDIA's driver may have forgotten the thread by now. */
    OK(cuCtxSetCurrent(primary));
    LAUNCH("increment", 1, 1, NULL, counter);
    OK(cuStreamSynchronize(NULL));
}

static void *leave_a_destructor(void *counter)
{
    pthread_key_t key;

    OK(cuCtxSetCurrent(primary));
    MUST(pthread_key_create(&key, launch_at_exit) == 0);
    pthread_setspecific(key, counter);
    return NULL;
}

CASE(threads_work_in_their_destructors)
{
    CUdeviceptr counter = device_new(sizeof(int));

    in_thread(leave_a_destructor, &counter);
    EQUAL(read_int(counter), 1);
}

static void *borrow_the_primary_context(void *unused)
{
    for (int round = 0; round < 300; round++) {
        CUcontext context;
        unsigned flags;
        void *pinned;

        OK(cuDevicePrimaryCtxRetain(&context, 1));
        OK(cuCtxSetCurrent(context));
        pinned = pinned_new(sizeof(int));
        OK(cuMemcpyHtoD(device_new(MIB), noise(1), 100 * KIB));
        OK(cuMemHostGetFlags(&flags, pinned));
        OK(cuDevicePrimaryCtxRelease(1));
        if (round % 2)
            sleep_ms(1);
    }
    return unused;
}

/* One thread's last release meets another's first retain. */
CASE(threads_share_a_primary_context_that_comes_and_goes)
{
    pthread_t other;

    need_second_device();
    MUST(pthread_create(&other, NULL, borrow_the_primary_context, NULL) == 0);
    in_thread(borrow_the_primary_context, NULL);
    pthread_join(other, NULL);
}

static void *expect_fresh_state(void *unused)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUcontext context;

    GIVES(INVALID_CONTEXT, cuCtxPopCurrent(&context));
    GIVES(INVALID_CONTEXT, cuCtxSynchronize());
    OK(cuCtxPushCurrent(primary));
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cuCtxSynchronize());
    return unused;
}

CASE(threads_inherit_nothing_from_ended_ones)
{
    in_thread(expect_fresh_state, NULL);
    in_thread(expect_fresh_state, NULL);
}

/* The child may fail in any way: on NVIDIA's driver, it crashes. */
CASE(fork_leaves_the_parent_alone)
{
    CUdeviceptr counter = device_new(sizeof(int));
    Gate *gate = gate_close(NULL);
    pid_t child;
    int status;

    LAUNCH("increment", 1, 1, NULL, &counter);
    child = fork();
    if (child == 0) {
        alarm(5);
        exit(cuMemsetD32(counter, 9, 1) == CUDA_SUCCESS);
    }
    MUST(waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) || status == 0);
    LAUNCH("increment", 1, 1, NULL, &counter);
    gate_open(gate);
    EQUAL(read_int(counter), 2);
}

static void *upload(void *stream)
{
    CUdeviceptr device;

    OK(cuCtxSetCurrent(primary));
    OK(cuMemAlloc(&device, MIB));
    OK(cuMemcpyHtoDAsync(device, noise(1), 200 * KIB, stream));
    return NULL;
}

CASE(threads_are_not_held_up_by_anothers_upload)
{
    CUstream held = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr device = device_new(8 * MIB);
    Gate *gate;
    pthread_t uploader;

    skip_unless_vgpu();
    OK(cuMemcpyHtoD(device, noise(2), 8 * MIB));
    gate = gate_close(held);
    MUST(pthread_create(&uploader, NULL, upload, held) == 0);
    sleep_ms(100);
    OK(cuMemcpyHtoD(device, noise(2), 8 * MIB));
    gate_open(gate);
    pthread_join(uploader, NULL);
}

/* SPDX-License-Identifier: MIT */
#include "listener.h"

#include <pthread.h>
#include <search.h>
#include <signal.h>

#include "pending.h"

/* A notice on its way to the application's thread. */
typedef struct Delivery {
    struct Delivery *next;
    uint64_t cookie;
    cl_int status;
    char text[];
} Delivery;

/* Recursive, because a repeating listener runs under it and may call the API. */
static pthread_mutex_t repeat_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static void *listeners; /* a tree, by cookie */
static uint64_t last_cookie;
static Delivery *deliveries;
static Delivery **deliveries_end = &deliveries;
static bool running;

static int by_cookie(const void *a, const void *b)
{
    uint64_t left = ((const Listener *)a)->cookie;
    uint64_t right = ((const Listener *)b)->cookie;

    return (left > right) - (left < right);
}

static Listener *find(uint64_t cookie)
{
    Listener **node = (Listener **)tfind(&(Listener){.cookie = cookie}, &listeners, by_cookie);

    return node ? *node : NULL;
}

static void deliver(uint64_t cookie, cl_int status, const char *text)
{
    pthread_mutex_lock(&lock);
    Listener *listener = find(cookie);
    bool repeats = listener && listener->repeats;
    if (listener && !repeats)
        tdelete(listener, &listeners, by_cookie);
    pthread_mutex_unlock(&lock);

    if (!listener)
        return;
    listener->notify(listener, status, text);
    if (!repeats)
        free(listener);
}

static void *call_application(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!deliveries)
            pthread_cond_wait(&arrived, &lock);
        Delivery *delivery = deliveries;
        deliveries = delivery->next;
        if (!deliveries)
            deliveries_end = &deliveries;
        pthread_mutex_unlock(&lock);

        pending_settle(); /* a callback is one way to learn that a read has ended */
        if (delivery->text[0])
            pthread_mutex_lock(&repeat_lock);
        deliver(delivery->cookie, delivery->status, delivery->text);
        if (delivery->text[0])
            pthread_mutex_unlock(&repeat_lock);
        free(delivery);
    }
    return unused;
}

/* The caller holds the lock. */
static void hand_over(uint64_t cookie, cl_int status, const char *text)
{
    size_t size = strlen(text) + 1;
    Delivery *delivery = malloc(sizeof *delivery + size);

    if (!delivery) {
        vgpu_report("out of memory: an OpenCL callback is lost");
        return;
    }
    *delivery = (Delivery){.cookie = cookie, .status = status};
    memcpy(delivery->text, text, size);
    *deliveries_end = delivery;
    deliveries_end = &delivery->next;
    pthread_cond_signal(&arrived);
}

static void fail_listener(const void *node, VISIT visit, int depth)
{
    const Listener *listener = *(Listener *const *)node;

    (void)depth;
    if (visit == postorder || visit == leaf)
        hand_over(listener->cookie, CL_OUT_OF_RESOURCES,
                  listener->repeats ? "vgpu: the worker on the host is gone" : "");
}

static void receive(const void *message, size_t size)
{
    VgpuClNotice notice = {0};
    const char *text = "";
    bool is_own = false;

    if (message && size >= sizeof notice)
        memcpy(&notice, message, sizeof notice);
    if (message && size > sizeof notice)
        text = (const char *)message + sizeof notice;

    pthread_mutex_lock(&lock);
    const Listener *listener = find(notice.cookie);
    if (!message)
        twalk(listeners, fail_listener);
    else if (listener && !listener->calls_application)
        is_own = true;
    else if (listener && listener->repeats == (*text != '\0'))
        hand_over(notice.cookie, (cl_int)notice.status, text);
    pthread_mutex_unlock(&lock);

    if (is_own)
        deliver(notice.cookie, (cl_int)notice.status, text);
}

static void start_threads(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    running = !pthread_create(&thread, NULL, call_application, NULL) && !pthread_detach(thread) &&
              vgpu_callbacks_start(receive);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

cl_int listener_add(Listener *listener, uint64_t *cookie)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_threads);
    pthread_mutex_lock(&lock);
    *cookie = listener->cookie = ++last_cookie;
    bool added = running && tsearch(listener, &listeners, by_cookie);
    pthread_mutex_unlock(&lock);

    if (!added)
        free(listener);
    return added ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

bool listener_remove(uint64_t cookie)
{
    pthread_mutex_lock(&lock);
    Listener *listener = find(cookie);
    if (listener)
        tdelete(listener, &listeners, by_cookie);
    pthread_mutex_unlock(&lock);

    if (!listener)
        return false;
    if (listener->repeats) { /* it may be running */
        pthread_mutex_lock(&repeat_lock);
        pthread_mutex_unlock(&repeat_lock);
    }
    free(listener);
    return true;
}

cl_int listener_watch(Listener *listener, cl_event wire_event, cl_int status)
{
    uint64_t cookie;
    cl_int result = listener_add(listener, &cookie);

    if (result)
        return result;
    result = remote_vgpuClWatchEvent(wire_event, status, cookie);
    return result && listener_remove(cookie) ? result : CL_SUCCESS;
}

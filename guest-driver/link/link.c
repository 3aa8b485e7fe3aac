/* SPDX-License-Identifier: MIT */
/* Opening the connection, and what ends it. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest-driver/link/call.h"
#include "guest-driver/link/connection.h"
#include "protocol/address.h"

#define MAX_OWN_RANGES 64

_Atomic VgpuLinkState vgpu_link_state;
VgpuSession *vgpu_session;
const VgpuTransport *vgpu_transport;
VgpuApi vgpu_link_api;

static VgpuRange blob_range;
static VgpuRange device_ranges[VGPU_DEVICE_RANGES];
/* What the process had already mapped inside them: the heaps of Go and Java live there. */
static VgpuRange own_ranges[MAX_OWN_RANGES];
static size_t n_own_ranges;

void vgpu_report(const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    dprintf(STDERR_FILENO, "vgpu: %s\n", text);
}

bool vgpu_thread_start(const char *name, void *(*run)(void *))
{
    sigset_t blocked, before;
    pthread_t thread;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        vgpu_report("cannot start the thread %s: %s", name, strerror(error));
        return false;
    }
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

void vgpu_link_lose(void)
{
    VgpuLinkState open = VGPU_LINK_OPEN;

    if (atomic_compare_exchange_strong(&vgpu_link_state, &open, VGPU_LINK_LOST))
        vgpu_report("the worker that served this process is gone, and its GPU state with it; "
                    "see vgpud's log, then start the program again");
}

static void note_own_range(VgpuRange range)
{
    VgpuRange *last = n_own_ranges ? &own_ranges[n_own_ranges - 1] : NULL;

    if (last && (last->start + last->size == range.start || n_own_ranges == MAX_OWN_RANGES))
        last->size = range.start + range.size - last->start;
    else
        own_ranges[n_own_ranges++] = range;
}

bool vgpu_is_device_range(uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < n_own_ranges; i++)
        if (address < own_ranges[i].start + own_ranges[i].size &&
            own_ranges[i].start < address + size)
            return false;
    for (size_t i = 0; i < VGPU_DEVICE_RANGES; i++)
        if (vgpu_range_holds(device_ranges[i], address, size))
            return true;
    return false;
}

static bool reserve_addresses(void)
{
    bool reserved = vgpu_reserve(vgpu_session->blobs);

    blob_range = vgpu_session->blobs;
    memcpy(device_ranges, vgpu_session->devices, sizeof device_ranges);
    for (size_t i = 0; reserved && i < VGPU_DEVICE_RANGES; i++)
        reserved = !device_ranges[i].size || vgpu_reserve_gaps(device_ranges[i], note_own_range);
    if (!reserved)
        vgpu_report("cannot reserve the GPU's address ranges: %s; mount /proc, and lift any limit "
                    "on address space (ulimit -v)",
                    strerror(errno));
    return reserved;
}

static bool agree_on_version(void)
{
    if (vgpu_session->magic != VGPU_WIRE_MAGIC || vgpu_session->version < VGPU_WIRE_VERSION ||
        vgpu_session->oldest_version > VGPU_WIRE_VERSION) {
        vgpu_report("these libraries speak wire version %u, but the host speaks %u to %u; "
                    "upgrade vgpu on the %s",
                    VGPU_WIRE_VERSION, vgpu_session->oldest_version, vgpu_session->version,
                    vgpu_session->version < VGPU_WIRE_VERSION ? "host" : "guest");
        return false;
    }
    vgpu_session->guest_version = VGPU_WIRE_VERSION;
    vgpu_session->guest_pid = (uint32_t)getpid();
    return true;
}

/* Blobs are not inherited, and the descriptors would keep the parent's worker alive. */
static void leave_to_parent(void)
{
    vgpu_link_state = VGPU_LINK_FORKED;
    vgpu_channel = (VgpuChannel){0};
    vgpu_transport->close();
}

void vgpu_link_start_afresh(void)
{
    if (vgpu_link_state != VGPU_LINK_FORKED)
        return;
    munmap(vgpu_pointer(blob_range.start), blob_range.size);
    vgpu_posted = 0;
    vgpu_link_state = VGPU_LINK_CLOSED;
}

static bool choose_devices(const char *list)
{
    uint64_t address;
    char *blob = vgpu_blob_map(VGPU_BLOB_DEVICES, VGPU_DEVICES_SIZE, &address);

    if (!blob)
        return false;
    (void)snprintf(blob, VGPU_DEVICES_SIZE, "%s", list);
    munmap(blob, VGPU_DEVICES_SIZE);
    vgpu_transport->destroy_blob(address);
    return true;
}

static bool connect_to_worker(VgpuApi api)
{
    const char *path = secure_getenv("VGPU_SOCKET");
    const char *devices = api == VGPU_API_CUDA ? getenv("CUDA_VISIBLE_DEVICES") : NULL;
    uint64_t address;

    /* These are the usual ways to keep a program on the CPU, which is nothing to report. */
    if (devices && (!*devices || *devices == '-'))
        return false;

    vgpu_link_api = api;
    vgpu_transport = &vgpu_unix_transport;
    if (!path || !*path) {
        vgpu_transport = &vgpu_virtio_transport;
        path = secure_getenv("VGPU_DEVICE");
    }
    if (!vgpu_transport->connect(path && *path ? path : "/dev/vgpu0", api))
        return false;
    bool chosen = !devices || choose_devices(devices);
    vgpu_session = chosen ? vgpu_blob_map(VGPU_BLOB_SESSION, VGPU_SESSION_SIZE, &address) : NULL;
    if (!vgpu_session || !agree_on_version() || !reserve_addresses()) {
        vgpu_transport->close();
        return false;
    }
    pthread_atfork(NULL, NULL, leave_to_parent);
    return true;
}

bool vgpu_link_open(VgpuApi api)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

    if (vgpu_link_state == VGPU_LINK_CLOSED) {
        pthread_mutex_lock(&opening);
        if (vgpu_link_state == VGPU_LINK_CLOSED)
            vgpu_link_state = connect_to_worker(api) ? VGPU_LINK_OPEN : VGPU_LINK_REFUSED;
        pthread_mutex_unlock(&opening);
    }
    return vgpu_link_state == VGPU_LINK_OPEN;
}

int32_t vgpu_link_take_failure(uint32_t *opcode)
{
    if (vgpu_link_state != VGPU_LINK_OPEN ||
        !atomic_load_explicit(&vgpu_session->failure, memory_order_relaxed))
        return 0;

    uint64_t failure = atomic_exchange(&vgpu_session->failure, 0);
    if (opcode)
        *opcode = (uint32_t)(failure >> 32);
    return (int32_t)failure;
}

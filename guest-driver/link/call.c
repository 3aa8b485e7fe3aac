/* SPDX-License-Identifier: MIT */
/* The rare parts of a call, and the core module's own commands. */
#include "guest-driver/link/call.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "guest-driver/link/connection.h"
#include "protocol/address.h"

int32_t vgpu_call_spill(VgpuCall *call, uint64_t request_size, uint64_t reply_size)
{
    if (request_size > VGPU_MAX_PAYLOAD || reply_size > VGPU_MAX_PAYLOAD)
        return VGPU_STATUS_BAD_VALUE;

    uint8_t *blob = vgpu_blob_new(request_size + reply_size);
    if (!blob)
        return VGPU_STATUS_NO_MEMORY;
    call->spill = (VgpuSpill){
        .request = {(uintptr_t)blob, request_size},
        .reply = {(uintptr_t)blob + request_size, reply_size},
    };
    vgpu_put(&call->request, &call->spill, 1, sizeof call->spill);
    call->request = vgpu_cursor(blob, request_size);
    return 0;
}

static int32_t call_core(VgpuCall *call, VgpuCoreCommand command)
{
    int32_t status = vgpu_call_begin(call, command, 0, 0);

    return status ? status : vgpu_call_end(call, true);
}

/* Through stdio, as the driver prints, so that it keeps its place among the program's output. */
static void relay_output(void)
{
    VgpuCall call;

    while (call_core(&call, VGPU_CORE_READ_OUTPUT) == 0) {
        FILE *stream = vgpu_get_u64(&call.reply) == STDOUT_FILENO ? stdout : stderr;
        uint64_t length = vgpu_get_u64(&call.reply);
        const char *text = vgpu_claim(&call.reply, length, 1);

        if (!text || !length)
            return;
        (void)fwrite(text, 1, length, stream);
        (void)fflush(stream);
    }
}

void vgpu_call_clean_up(VgpuCall *call)
{
    static pthread_mutex_t relaying = PTHREAD_MUTEX_INITIALIZER;
    const VgpuSpill *spill = &call->spill;

    if (spill->request.start)
        vgpu_blob_free(vgpu_pointer(spill->request.start), spill->request.size + spill->reply.size);
    if (call->has_output) {
        pthread_mutex_lock(&relaying);
        relay_output();
        pthread_mutex_unlock(&relaying);
    }
}

int32_t vgpu_link_fence(void)
{
    VgpuCall call;
    int32_t status = call_core(&call, VGPU_CORE_FENCE);

    if (!status)
        vgpu_call_finish(&call);
    return status;
}

static void (*callback_handler)(const void *message, size_t size);

static void *serve_callbacks(void *unused)
{
    /* A copy, because the handler's own calls reuse the ring's reply space. */
    uint64_t message[VGPU_MAX_CALLBACK_SIZE / 8];
    VgpuCall call;

    while (call_core(&call, VGPU_CORE_NEXT_CALLBACK) == 0) {
        uint64_t size = vgpu_get_u64(&call.reply);

        if (size > sizeof message)
            break;
        vgpu_get(&call.reply, message, size, 1);
        vgpu_call_finish(&call);
        callback_handler(message, size);
    }
    callback_handler(NULL, 0);
    return unused;
}

bool vgpu_callbacks_start(void (*handler)(const void *message, size_t size))
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool started;

    if (!started) {
        pthread_mutex_lock(&starting);
        if (!started) {
            callback_handler = handler;
            started = vgpu_thread_start("vgpu-callbacks", serve_callbacks);
        }
        pthread_mutex_unlock(&starting);
    }
    return started;
}

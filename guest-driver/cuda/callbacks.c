/* SPDX-License-Identifier: MIT */
#include "guest-driver/cuda/callbacks.h"

#include "guest-driver/cuda/capture.h"

typedef struct Callback {
    CUhostFn host_function;
    CUstreamCallback stream_callback;
    CUstream stream;
    void *data;
    uint64_t once; /* as wide as the rest, so that no padding is compared */
} Callback;

static atomic_bool used;

static void run(const void *bytes, size_t size)
{
    const VgpuCallbackMessage *message = bytes;

    if (size != sizeof *message)
        return;

    Callback *callback = vgpu_pointer(message->cookie);
    if (vgpu_n_variables)
        vgpu_variables_fetch();
    if (callback->stream_callback)
        callback->stream_callback(callback->stream, (CUresult)message->status, callback->data);
    else
        callback->host_function(callback->data);
    if (vgpu_n_variables)
        vgpu_variables_send();
    if (callback->once)
        free(callback);
}

static CUresult make_cookie(Callback callback, void **cookie)
{
    TRY(vgpu_require_link());
    if (!callback.host_function && !callback.stream_callback)
        return CUDA_ERROR_INVALID_VALUE;
    if (!vgpu_callbacks_start(run))
        return CUDA_ERROR_OPERATING_SYSTEM;
    used = true;

    if (!callback.once)
        *cookie = (void *)vgpu_intern(&callback, sizeof callback);
    else if ((*cookie = malloc(sizeof callback)))
        memcpy(*cookie, &callback, sizeof callback);
    return *cookie ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult vgpu_callback_once(CUhostFn function, void *data, void **cookie)
{
    return make_cookie((Callback){.host_function = function, .data = data, .once = true}, cookie);
}

CUresult vgpu_callback_lasting(CUhostFn function, void *data, void **cookie)
{
    return make_cookie((Callback){.host_function = function, .data = data}, cookie);
}

void vgpu_callback_read(const void *cookie, CUhostFn *function, void **data)
{
    const Callback *callback = cookie;

    *function = callback ? callback->host_function : NULL;
    *data = callback ? callback->data : NULL;
}

bool vgpu_callbacks_used(void)
{
    return used;
}

static CUresult free_if_failed(void *cookie, CUresult status)
{
    if (status)
        free(cookie);
    return status;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    void *cookie;
    bool captured;

    TRY(vgpu_stream_is_captured(hStream, &captured));
    if (captured) {
        TRY(vgpu_callback_lasting(fn, userData, &cookie));
        return remote_cuLaunchHostFunc(hStream, NULL, cookie);
    }
    TRY(vgpu_callback_once(fn, userData, &cookie));
    return free_if_failed(cookie, post_cuLaunchHostFunc(hStream, NULL, cookie));
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned int flags)
{
    void *cookie;

    TRY(make_cookie((Callback){NULL, callback, hStream, userData, true}, &cookie));
    /* Once accepted it must run, even after a fault; posted, it could come too late for that. */
    return free_if_failed(cookie, remote_cuStreamAddCallback(hStream, NULL, cookie, flags));
}

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned int initialRefcount, unsigned int flags)
{
    void *cookie;

    TRY(vgpu_callback_once(destroy, ptr, &cookie));
    return free_if_failed(
        cookie, remote_cuUserObjectCreate(object_out, cookie, NULL, initialRefcount, flags));
}

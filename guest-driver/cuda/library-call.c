/* SPDX-License-Identifier: MIT */
/* The encoder of every library's calls. protocol/generator/model.py has the format. */
#include "guest-driver/cuda/signature.h"

#define MAX_NEW_HANDLES 4

typedef struct Call {
    VgpuArg *args, *end;
    uint64_t request_size, reply_size;
    uint64_t present; /* a bit for each buffer that travels */
    unsigned n_buffers;
    bool must_wait;
    uint64_t created[MAX_NEW_HANDLES];
    VgpuSignature signature;
} Call;

static bool is_buffer(const VgpuArg *arg)
{
    return arg->role >= VGPU_ARG_IN;
}

static bool travels(const Call *call, unsigned buffer)
{
    return call->present >> buffer & 1;
}

static uint64_t handle_of(const VgpuArg *arg)
{
    return arg->data ? *(const uint64_t *)arg->data : 0;
}

static void measure_buffer(Call *call, VgpuArg *arg)
{
    bool stays = arg->traits & VGPU_ARG_ANYWHERE && !vgpu_library_is_private(arg->data);

    if (arg->traits & VGPU_ARG_ANYWHERE)
        call->request_size += 8;
    /* In host pointer mode, the library uses pinned memory during the call. */
    if (stays && arg->data && !vgpu_is_device_range((uintptr_t)arg->data, 1))
        call->must_wait = true;
    if (stays)
        arg->count = 0;
    call->present |= (uint64_t)(arg->data && !stays) << call->n_buffers++;

    uint64_t size = vgpu_array_size(arg->count, arg->size);
    if (arg->role <= VGPU_ARG_INOUT)
        call->request_size += size;
    if (arg->role >= VGPU_ARG_INOUT) {
        call->reply_size += size;
        call->must_wait |= arg->data && !stays;
    }
}

/* A signature tells null handles and kinds apart, so one that has been accepted needs no wait. */
static bool is_good_handle(const VgpuArg *arg, unsigned how)
{
    uint64_t handle = handle_of(arg);

    if (!vgpu_handle_kind(handle))
        return arg->traits & VGPU_ARG_LITERALS || !(how & VGPU_CALL_POST);
    return vgpu_handle_alive(how & VGPU_CALL_POST ? (uint32_t)arg->count : vgpu_handle_kind(handle),
                             handle);
}

static void measure(Call *call, unsigned how)
{
    for (VgpuArg *arg = call->args; arg < call->end; arg++) {
        if (is_buffer(arg))
            measure_buffer(call, arg);
        else if (arg->role == VGPU_ARG_STRING)
            call->request_size += vgpu_string_size(arg->data);
        else
            call->request_size += vgpu_round_up(arg->size, 8);
        if (arg->role == VGPU_ARG_HANDLE || arg->role == VGPU_ARG_DROP)
            call->must_wait |= !is_good_handle(arg, how);
    }
    call->request_size += call->n_buffers ? 8 : 0;
}

static int32_t name_new_handles(Call *call)
{
    uint64_t *created = call->created;

    for (const VgpuArg *arg = call->args; arg < call->end; arg++) {
        if (arg->role != VGPU_ARG_NEW || !arg->data)
            continue;
        if (created == call->created + MAX_NEW_HANDLES ||
            !(*created++ = vgpu_handle_new((uint32_t)arg->count)))
            return VGPU_STATUS_NO_MEMORY;
    }
    return 0;
}

static void write_request(const Call *call, VgpuWriter *request)
{
    const uint64_t *created = call->created;
    unsigned buffer = 0;

    if (call->n_buffers)
        vgpu_put_u64(request, call->present);
    for (const VgpuArg *arg = call->args; arg < call->end; arg++) {
        if (arg->traits & VGPU_ARG_ANYWHERE)
            vgpu_put_u64(request, travels(call, buffer) ? 0 : (uintptr_t)arg->data);
        buffer += is_buffer(arg);

        if (arg->role == VGPU_ARG_NEW)
            vgpu_put_u64(request, arg->data ? *created++ : 0);
        else if (arg->role == VGPU_ARG_HANDLE || arg->role == VGPU_ARG_DROP)
            vgpu_put_u64(request, handle_of(arg));
        else if (arg->role == VGPU_ARG_STRING)
            vgpu_put_string(request, arg->data);
        else if (arg->role <= VGPU_ARG_INOUT)
            vgpu_put(request, arg->data, arg->count, arg->size);
    }
}

/* After a failure the reply ends before the `out` buffers, which are then left alone. */
static void read_reply(VgpuReader *reply, void *data)
{
    const Call *call = data;

    for (VgpuArgRole role = VGPU_ARG_INOUT; call->reply_size && role <= VGPU_ARG_OUT; role++)
        for (const VgpuArg *arg = call->args; arg < call->end; arg++)
            if (arg->role == role)
                vgpu_get(reply, arg->data, arg->count, arg->size);
}

static int32_t send(Call *call, uint32_t opcode, unsigned how, bool wait)
{
    VgpuCall sent;
    int32_t status = vgpu_call_begin(&sent, opcode, call->request_size, call->reply_size);

    if (status)
        return status;
    write_request(call, &sent.request);
    status = vgpu_call_end(&sent, wait);
    if (!status && how & VGPU_CALL_MEMO)
        vgpu_memo_keep(call->signature.whole, &sent.reply);
    if (!status && wait && how & VGPU_CALL_LEARN)
        vgpu_signature_accept(call->signature.whole);
    read_reply(&sent.reply, call);
    vgpu_call_finish(&sent);
    return status;
}

static void update_handles(const Call *call)
{
    const uint64_t *created = call->created;

    for (const VgpuArg *arg = call->args; arg < call->end; arg++) {
        if (arg->role == VGPU_ARG_NEW && arg->data) {
            vgpu_state_create(*created, &call->signature);
            *(uint64_t *)arg->data = *created++;
        } else if (arg->role == VGPU_ARG_DROP) {
            vgpu_handle_free(handle_of(arg));
        } else if (arg->traits & VGPU_ARG_FILLED) {
            vgpu_state_fill(handle_of(arg), vgpu_mix(call->signature.value, arg - call->args));
        } else if (arg->traits & VGPU_ARG_TARGET) {
            vgpu_state_set(handle_of(arg), &call->signature);
        }
    }
}

static int32_t enter(unsigned how)
{
    int32_t status = how & VGPU_CALL_CONTEXTLESS ? (int32_t)cuInit(0) : vgpu_library_enter();

    return status || vgpu_policy_gate() ? VGPU_STATUS_LOST : 0;
}

int32_t vgpu_library_call(uint32_t opcode, unsigned how, VgpuArg *args, size_t count)
{
    Call call = {.args = args, .end = args + count};
    int32_t status = enter(how);

    if (status)
        return status;
    measure(&call, how);
    if (call.request_size > VGPU_MAX_PAYLOAD || call.reply_size > VGPU_MAX_PAYLOAD)
        return VGPU_STATUS_BAD_VALUE;
    call.signature = vgpu_signature_of(opcode, args, count);
    if (how & VGPU_CALL_MEMO && vgpu_memo_recall(call.signature.whole, read_reply, &call))
        return 0;

    bool posts = how & VGPU_CALL_POST ||
                 (how & VGPU_CALL_LEARN && vgpu_signature_is_accepted(call.signature.whole));
    status = name_new_handles(&call);
    if (!status)
        status = send(&call, opcode, how, !posts || call.must_wait || !vgpu_policy_may_post());
    if (!status)
        update_handles(&call);
    for (int i = 0; status && i < MAX_NEW_HANDLES; i++)
        vgpu_handle_free(call.created[i]);
    return status;
}

/* SPDX-License-Identifier: MIT */
#include "guest-driver/cuda/signature.h"

#define SETTINGS 32
/* Libraries choose kernels by alignment, up to this. */
#define WIDEST_ALIGNMENT 256
#define WAYS 4
#define ACCEPTED_SETS (1u << 15)
#define MEMO_SETS (1u << 11)
#define LARGEST_MEMO 4096

struct VgpuState {
    uint64_t hash; /* of the creation and of each setting, combined in no order */
    struct {
        uint64_t key, value;
    } settings[SETTINGS];
};

static struct VgpuState *state_of(uint64_t handle)
{
    uint32_t kind = vgpu_handle_kind(handle);

    if (!kind || !vgpu_handle_alive(kind, handle))
        return NULL;
    return vgpu_handle_slots[vgpu_handle_slot(handle)].state;
}

uint64_t vgpu_library_state(const void *handle)
{
    const struct VgpuState *state = state_of((uintptr_t)handle);

    return state ? state->hash : (uintptr_t)handle;
}

void vgpu_library_forget_state(const void *handle)
{
    static _Atomic uint64_t forgotten;
    struct VgpuState *state = state_of((uintptr_t)handle);

    if (state)
        state->hash = vgpu_mix(state->hash, ++forgotten);
}

void vgpu_state_create(uint64_t handle, const VgpuSignature *signature)
{
    struct VgpuState *state = calloc(1, sizeof *state);

    if (state)
        state->hash = vgpu_mix(signature->whole, vgpu_handle_kind(handle));
    vgpu_handle_slots[vgpu_handle_slot(handle)].state = state;
}

void vgpu_state_fill(uint64_t handle, uint64_t hash)
{
    struct VgpuState *state = state_of(handle);

    if (state)
        *state = (struct VgpuState){.hash = hash};
}

void vgpu_state_set(uint64_t handle, const VgpuSignature *signature)
{
    struct VgpuState *state = state_of(handle);
    int i = 0;

    if (!state)
        return;
    while (i < SETTINGS && state->settings[i].key && state->settings[i].key != signature->key)
        i++;
    if (i == SETTINGS) {
        /* Still right, but equal states may now look different. */
        state->hash = vgpu_mix(state->hash, signature->value);
        return;
    }
    state->hash ^= state->settings[i].value ^ signature->value;
    state->settings[i].key = signature->key;
    state->settings[i].value = signature->value;
}

static uint64_t mix_bytes(uint64_t hash, const char *bytes, uint64_t size)
{
    uint64_t word = 0;

    hash += size;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = vgpu_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)bytes[size - 1];
    return vgpu_mix(hash, word);
}

static uint64_t alignment_of(const void *pointer)
{
    uint64_t address = (uintptr_t)pointer | WIDEST_ALIGNMENT;

    return pointer ? address & -address : 0;
}

static uint64_t mix_arg(uint64_t hash, const VgpuArg *arg)
{
    void *const *pointers = arg->data;

    /* The value of a scalar such as alpha is not what makes a call fail. */
    if (arg->traits & VGPU_ARG_ANYWHERE)
        return vgpu_mix(hash, arg->data ? 1 + vgpu_library_is_private(arg->data) : 0);
    if (!arg->data)
        return vgpu_mix(hash, 0);

    switch (arg->role) {
    case VGPU_ARG_POINTER:
        return vgpu_mix(hash, alignment_of(*pointers));
    case VGPU_ARG_HANDLE:
    case VGPU_ARG_DROP:
        return vgpu_mix(hash, vgpu_library_state(*pointers));
    case VGPU_ARG_STRING:
        return mix_bytes(hash, arg->data, strlen(arg->data));
    case VGPU_ARG_NEW:
    case VGPU_ARG_RESULT:
    case VGPU_ARG_OUT:
        return vgpu_mix(hash, arg->count + 1);
    default:
        if (!(arg->traits & VGPU_ARG_HANDLES))
            return mix_bytes(hash, arg->data, arg->count * arg->size);
        for (uint64_t i = 0; i < arg->count; i++)
            hash = vgpu_mix(hash, vgpu_library_state(pointers[i]));
        return vgpu_mix(hash, arg->count + 1);
    }
}

VgpuSignature vgpu_signature_of(uint32_t opcode, const VgpuArg *args, size_t count)
{
    VgpuSignature signature = {(uintptr_t)vgpu_current, opcode, vgpu_mix(0, opcode)};

    for (const VgpuArg *arg = args; arg < args + count; arg++) {
        if (arg->traits & VGPU_ARG_TARGET)
            signature.whole = mix_arg(signature.whole, arg);
        else
            signature.value = mix_arg(signature.value, arg);
        if (arg->traits & VGPU_ARG_KEY)
            signature.key = mix_arg(signature.key, arg);
    }
    signature.whole = vgpu_mix(vgpu_mix(0, signature.whole), signature.value);
    return signature;
}

static _Atomic uint64_t accepted[ACCEPTED_SETS][WAYS];

bool vgpu_signature_is_accepted(uint64_t signature)
{
    for (int i = 0; i < WAYS; i++)
        if (accepted[signature % ACCEPTED_SETS][i] == signature)
            return true;
    return false;
}

void vgpu_signature_accept(uint64_t signature)
{
    _Atomic uint64_t *set = accepted[signature % ACCEPTED_SETS];

    if (vgpu_signature_is_accepted(signature))
        return;
    for (int i = WAYS - 1; i > 0; i--)
        set[i] = set[i - 1];
    set[0] = signature;
}

typedef struct Memo {
    uint64_t signature;
    uint64_t size;
    uint8_t reply[];
} Memo;

static pthread_mutex_t memo_lock = PTHREAD_MUTEX_INITIALIZER;
static Memo *memos[MEMO_SETS][WAYS];
static atomic_bool distrusted;

void vgpu_memo_distrust(void)
{
    distrusted = true;
}

bool vgpu_memo_recall(uint64_t signature, void (*read)(VgpuReader *, void *), void *data)
{
    if (vgpu_session->failure || distrusted)
        return false;

    LOCKED(&memo_lock);
    for (int i = 0; i < WAYS; i++) {
        Memo *memo = memos[signature % MEMO_SETS][i];

        if (memo && memo->signature == signature) {
            VgpuReader reply = vgpu_cursor(memo->reply, memo->size);

            read(&reply, data);
            return true;
        }
    }
    return false;
}

void vgpu_memo_keep(uint64_t signature, const VgpuReader *reply)
{
    size_t size = (size_t)(reply->end - reply->at);
    Memo *memo = size <= LARGEST_MEMO ? malloc(sizeof *memo + size) : NULL;
    Memo **set = memos[signature % MEMO_SETS];

    if (!memo)
        return;
    memo->signature = signature;
    memo->size = size;
    memcpy(memo->reply, reply->at, size);

    LOCKED(&memo_lock);
    free(set[WAYS - 1]);
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = memo;
}

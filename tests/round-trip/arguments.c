/* SPDX-License-Identifier: MIT */
/* Makes a trial's arguments up. */
#include "guest-driver/link/link.h"
#include "tests/round-trip/state.h"

uint8_t *device_memory, *pinned_memory;
uint64_t last_object = UINT64_C(0x7b1ec7000000);

static void *scramble(Trial *trial, void *memory, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)memory)[i] = g_rand_int_range(trial->random, 1, 256);
    return memory;
}

static void *noise_new(Trial *trial, size_t size)
{
    void *memory = g_aligned_alloc(1, size + 1, VGPU_LINE);

    g_ptr_array_add(trial->memory, memory);
    return scramble(trial, memory, size);
}

static bool wants_null(Trial *trial)
{
    return trial->mode == MODE_NULLS && (trial->variant == 0 || g_rand_boolean(trial->random));
}

static Named handle_to_send(Trial *trial, uint32_t kind)
{
    const Kind *about = &kinds[kind];
    uint64_t literal = trial->variant % (about->literals + 1);

    if (trial->mode == MODE_ERRAND && trial->errand.wire && trial->errand.kind == kind)
        return trial->errand;
    if (trial->mode == MODE_ERRAND || wants_null(trial) || !about->maker)
        return (Named){kind, literal, literal};
    if (kinds[about->accepts].maker && trial->variant % 2)
        kind = about->accepts;
    return run_errand(trial, kinds[kind].maker, (Named){.kind = kind}, 0);
}

void trial_sends(Trial *trial, int index, void *place, uint32_t kind)
{
    Place sent = {index, (uint8_t *)place - trial->params[index].bytes, {0}};

    if (kind) {
        sent.named = handle_to_send(trial, kind);
        memcpy(place, &sent.named.wire, sizeof(uint64_t));
    }
    g_array_append_val(trial->sent, sent);
}

void trial_returns(Trial *trial, int index, void *place, uint32_t kind)
{
    Place returned = {index, (uint8_t *)place - trial->params[index].answer, {.kind = kind}};

    if (kind) {
        returned.named.object = last_object += 64;
        memcpy(place, &last_object, sizeof last_object);
    }
    g_array_append_val(trial->returned, returned);
}

void trial_value(Trial *trial, int index, const char *name, void *argument, size_t size)
{
    trial->params[index] = (Param){.name = name, .size = size, .directions = SENT};
    trial->params[index].bytes = scramble(trial, argument, size);
}

void trial_handle(Trial *trial, int index, const char *name, void *argument, uint32_t kind,
                  bool dropped)
{
    trial_value(trial, index, name, argument, sizeof(uint64_t));
    trial->params[index].is_dropped = dropped;
    trial_sends(trial, index, argument, kind);
}

void trial_blob(Trial *trial, int index, const char *name, void *argument)
{
    static uint8_t *blob;
    uint8_t *address;

    blob = blob ? blob : vgpu_blob_new(BLOB_BYTES);
    address = wants_null(trial) ? NULL : blob + trial->variant;
    trial_value(trial, index, name, argument, sizeof address);
    trial->params[index].is_blob = true;
    memcpy(argument, &address, sizeof address);
}

void trial_host_value(Trial *trial, int index, const char *name, bool is_null)
{
    trial->params[index] = (Param){.name = name, .alignment = 1, .is_null = is_null};
}

void *trial_buffer(Trial *trial, int index, const char *name, void *argument, uint64_t count,
                   size_t element_size, size_t alignment, unsigned directions)
{
    Param *param = &trial->params[index];

    *param = (Param){.name = name, .alignment = alignment, .is_null = wants_null(trial)};
    if (!param->is_null) {
        param->size = count * element_size;
        g_assert_cmpuint(param->size, <=, MAX_BUFFER_BYTES);
        param->directions = directions;
        param->bytes = noise_new(trial, param->size);
        param->bytes[param->size] = 0;
        param->answer = noise_new(trial, param->size);
    }
    memcpy(argument, &param->bytes, sizeof param->bytes);
    return param->answer;
}

void trial_anywhere(Trial *trial, int index, void *argument)
{
    enum {
        PRIVATE,
        DEVICE,
        PINNED,
        MIXED
    };
    int where =
        trial->variant < MIXED ? (int)trial->variant : g_rand_int_range(trial->random, 0, MIXED);
    Param *param = &trial->params[index];
    uint8_t *address =
        (where == DEVICE ? device_memory : pinned_memory) + (size_t)index * ANYWHERE_BYTES;

    if (where == PRIVATE) {
        trial->must_wait |= param->directions & RETURNED;
        return;
    }
    g_assert_cmpuint(param->size, <, ANYWHERE_BYTES);
    memcpy(argument, &address, sizeof address);
    if (where == DEVICE) {
        *param = (Param){.name = param->name, .alignment = 1, .address = address};
        return;
    }
    param->address = param->bytes = memcpy(address, param->bytes, param->size + 1);
    if (param->directions & RETURNED)
        param->directions |= RETURNED_ON_FAILURE;
    trial->must_wait = true;
}

void trial_string(Trial *trial, int index, const char *name, const char **argument)
{
    size_t length = trial_count(trial, 0, 2 * VGPU_MAX_INLINE_COMMAND);

    if (trial_buffer(trial, index, name, argument, length + 1, 1, 1, SENT))
        trial->params[index].bytes[length] = '\0';
}

uint64_t trial_count(Trial *trial, uint64_t least, uint64_t large)
{
    if (trial->mode == MODE_LARGE && large)
        return large;
    if (trial->mode == MODE_EMPTY)
        return least;
    return least + (trial->mode == MODE_ERRAND ? 1 : g_rand_int_range(trial->random, 1, 8));
}

unsigned trial_variant(const Trial *trial)
{
    return trial->variant;
}

bool trial_posts(const Trial *trial)
{
    return trial->mode >= MODE_POSTED && trial->mode <= MODE_POSTED_REFUSED;
}

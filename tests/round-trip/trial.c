/* SPDX-License-Identifier: MIT */
/* Makes arguments up, and compares both ends of a call. */
#include "tests/round-trip/trial.h"

#include <stdio.h>

#include "guest-driver/link/call.h"
#include "guest-driver/link/handles.h"

#define BLOB_BYTES 8192
#define LIBRARY_ERROR 700

/* A handle on the wire, and the object that it stands for in the library. */
typedef struct Named {
    uint32_t kind;
    uint64_t wire;
    uint64_t object;
} Named;

/* A handle or a cleared pointer within an argument. */
typedef struct Place {
    int index;
    size_t offset;
    Named named;
} Place;

typedef struct Param {
    const char *name;
    uint8_t *bytes; /* the argument, or what it points to */
    uint8_t *answer;
    uint8_t *expected;
    size_t size;
    size_t alignment; /* 0 unless it is a pointer */
    unsigned directions;
    bool is_null, is_dropped, is_blob;
} Param;

struct Trial {
    const Command *command;
    Mode mode;
    unsigned variant;
    GRand *random;
    Param params[MAX_PARAMS];
    GArray *sent, *returned;
    GPtrArray *memory;
    Named errand;    /* the handle to pass or, without a wire name, the kind to fetch */
    int32_t refusal; /* what the worker must answer in place of the library */
    uint32_t posted_before;
    bool will_post, failed;
};

static void perform(Trial *trial);

G_GNUC_PRINTF(3, 4) static void expect(Trial *trial, bool holds, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list arguments;

    if (holds)
        return;
    va_start(arguments, format);
    text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("# %s, mode %d, variant %u: %s\n", trial->command->name, trial->mode, trial->variant,
           text);
    trial->failed = true;
}

static void expect_bytes(Trial *trial, const Param *param, const uint8_t *bytes, const char *verb)
{
    size_t same = 0;

    while (same < param->size && bytes[same] == param->expected[same])
        same++;
    expect(trial, same == param->size, "%s %s with byte %zu of %zu wrong", param->name, verb, same,
           param->size);
}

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

static Named run_errand(Trial *trial, const Command *command, Named named, int32_t refusal)
{
    Trial errand = {.command = command, .mode = MODE_ERRAND, .errand = named, .refusal = refusal};

    perform(&errand);
    expect(trial, !errand.failed, "a handle of kind %u does not behave", named.kind);
    return errand.errand;
}

static Named handle_to_send(Trial *trial, uint32_t kind)
{
    const Kind *about = &kinds[kind];
    uint64_t literal = trial->variant % (about->literals + 1);

    if (trial->mode == MODE_ERRAND && trial->errand.wire && trial->errand.kind == kind)
        return trial->errand;
    if (trial->mode == MODE_ERRAND || wants_null(trial))
        return (Named){kind, literal, literal};
    if (about->accepts && trial->variant % 2)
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
    static uint64_t last_object = UINT64_C(0x7b1ec7000000);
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

/* Replaces one handle with a name that nothing has, or one blob address with another address. */
static void spoil_one_argument(Trial *trial)
{
    const Place *place;

    for (Param *param = trial->params; param->name; param++) {
        if (param->is_blob && (trial->variant % 2 || !trial->sent->len)) {
            *(uint64_t *)param->bytes += 2 * BLOB_BYTES + (UINT64_C(1) << 32);
            trial->refusal = VGPU_STATUS_BAD_VALUE;
            return;
        }
    }
    if (!trial->sent->len)
        return;
    place = &g_array_index(trial->sent, Place, trial->variant % trial->sent->len);
    if (place->named.kind) {
        *(uint64_t *)(trial->params[place->index].bytes + place->offset) =
            vgpu_handle_pack(place->named.kind, VGPU_FIRST_WORKER_SLOT - 1);
        trial->refusal = VGPU_STATUS_BAD_HANDLE;
        trial->will_post = false;
    }
}

void trial_begin(Trial *trial, bool will_post)
{
    Mailbox *box = mailbox();
    bool fails = trial->mode == MODE_FAILING || trial->mode == MODE_POSTED_FAILING;

    trial->will_post = will_post;
    if (trial->mode == MODE_REFUSED || trial->mode == MODE_POSTED_REFUSED)
        spoil_one_argument(trial);
    for (int i = 0; i < MAX_PARAMS; i++) {
        Param *param = &trial->params[i];
        Slot *slot = &box->slots[i];

        slot->size = param->size;
        slot->reads = param->alignment && param->directions & SENT;
        slot->writes = param->directions & RETURNED;
        if (slot->writes)
            memcpy(slot->answer, param->answer, param->size);
        param->expected = g_memdup2(param->bytes, param->size);
    }
    box->calls = 0;
    box->status = fails ? LIBRARY_ERROR + (int32_t)trial->variant : 0;
    trial->posted_before = vgpu_posted;
}

static void check_arrival(Trial *trial, int index)
{
    const Slot *slot = &mailbox()->slots[index];
    const Param *param = &trial->params[index];
    uint64_t pointer;

    memcpy(&pointer, slot->value, sizeof pointer);
    if (param->alignment) {
        expect(trial, !pointer == param->is_null, "%s arrived as %#lx", param->name, pointer);
        expect(trial, pointer % param->alignment == 0, "%s arrived unaligned", param->name);
    }
    if (!(param->directions & SENT))
        return;
    for (unsigned i = 0; i < trial->sent->len; i++) {
        const Place *place = &g_array_index(trial->sent, Place, i);

        if (place->index == index)
            memcpy(param->expected + place->offset, &place->named.object, sizeof(uint64_t));
    }
    expect_bytes(trial, param, param->alignment ? slot->seen : slot->value, "arrived");
}

/* A handle is right if it leads back to the object that the library gave. */
static void check_returned_handle(Trial *trial, Named named)
{
    expect(trial, vgpu_handle_alive(named.kind, named.wire),
           "%#lx came back as a handle of kind %u", named.wire, named.kind);
    if (trial->mode != MODE_ERRAND && kinds[named.kind].taker)
        run_errand(trial, kinds[named.kind].taker, named, 0);
    else if (!trial->errand.wire && trial->errand.kind == named.kind)
        trial->errand = named;
}

static void check_return(Trial *trial, int index)
{
    const Param *param = &trial->params[index];

    memcpy(param->expected, param->answer, param->size);
    for (unsigned i = 0; i < trial->returned->len; i++) {
        Place place = g_array_index(trial->returned, Place, i);

        if (place.index != index)
            continue;
        if (place.named.kind) {
            memcpy(&place.named.wire, param->bytes + place.offset, sizeof(uint64_t));
            check_returned_handle(trial, place.named);
        }
        memcpy(param->expected + place.offset, &place.named.wire, sizeof(uint64_t));
    }
    expect_bytes(trial, param, param->bytes, "came back");
}

static void check_drops(Trial *trial, bool destroyed)
{
    for (unsigned i = 0; i < trial->sent->len; i++) {
        Place place = g_array_index(trial->sent, Place, i);
        const Kind *kind = &kinds[place.named.kind];

        if (trial->params[place.index].is_dropped && place.named.wire > kind->literals)
            run_errand(trial, kind->taker, place.named, destroyed ? VGPU_STATUS_BAD_HANDLE : 0);
    }
}

/* The status of a posted command is in the session page, once the command has run. */
static int32_t posted_status(Trial *trial, int32_t at_once)
{
    uint32_t opcode = 0;
    int32_t status;

    expect(trial, !at_once && !vgpu_link_fence(), "posting failed");
    status = vgpu_link_take_failure(&opcode);
    expect(trial, !status || opcode == trial->command->opcode, "%#x got the blame", opcode);
    return status;
}

void trial_end(Trial *trial, int32_t status)
{
    const Mailbox *box = mailbox();
    bool posted = vgpu_posted != trial->posted_before;
    int32_t expected = trial->refusal ? trial->refusal : box->status;

    expect(trial, posted == trial->will_post, "it was %s", posted ? "posted" : "waited for");
    status = posted ? posted_status(trial, status) : status;
    expect(trial, status == expected, "the status is %d, not %d", status, expected);
    expect(trial, box->calls == !trial->refusal, "the library got %u calls", box->calls);
    if (trial->failed || trial->refusal)
        return;

    expect(trial, box->command == trial->command->opcode, "the library got %#x", box->command);
    for (int i = 0; trial->params[i].name; i++)
        check_arrival(trial, i);
    for (int i = 0; trial->params[i].name; i++) {
        const Param *param = &trial->params[i];

        if (param->directions & (status ? RETURNED_ON_FAILURE : RETURNED))
            check_return(trial, i);
        else if (param->directions & RETURNED && !posted)
            expect_bytes(trial, param, param->bytes, "was left, after a failure,");
        if (param->alignment && param->bytes)
            expect(trial, !param->bytes[param->size], "%s was overrun", param->name);
    }
    if (trial->mode != MODE_ERRAND && !(posted && status))
        check_drops(trial, !status);
}

static void perform(Trial *trial)
{
    guint32 seed[] = {trial->command->opcode, trial->mode, trial->variant};

    trial->random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    trial->sent = g_array_new(FALSE, FALSE, sizeof(Place));
    trial->returned = g_array_new(FALSE, FALSE, sizeof(Place));
    trial->memory = g_ptr_array_new_with_free_func(g_aligned_free);
    trial->command->run(trial);
    for (int i = 0; i < MAX_PARAMS; i++)
        g_free(trial->params[i].expected);
    g_ptr_array_unref(trial->memory);
    g_array_unref(trial->returned);
    g_array_unref(trial->sent);
    g_rand_free(trial->random);
}

bool trial_run(const Command *command, Mode mode, unsigned variant)
{
    Trial trial = {.command = command, .mode = mode, .variant = variant};

    perform(&trial);
    return !trial.failed;
}

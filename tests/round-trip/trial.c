/* SPDX-License-Identifier: MIT */
/* Runs trials, and compares both ends of each call. */
#include <stdio.h>

#include "guest-driver/link/call.h"
#include "guest-driver/link/handles.h"
#include "tests/round-trip/state.h"

#define LIBRARY_ERROR 700

Kind kinds[256];
static GQueue all_commands;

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

Named run_errand(Trial *trial, const Command *command, Named named, int32_t refusal)
{
    Trial errand = {.command = command, .mode = MODE_ERRAND, .errand = named, .refusal = refusal};

    perform(&errand);
    expect(trial, !errand.failed, "a handle of kind %u does not behave", named.kind);
    return errand.errand;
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
    bool spoils = trial->mode == MODE_REFUSED || trial->mode == MODE_POSTED_REFUSED;

    trial->will_post = will_post && (!trial->must_wait || trial->command->haste == HASTE_MEMO);
    if (spoils && !trial->rehearses)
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
    box->status = fails && !trial->rehearses ? LIBRARY_ERROR + (int32_t)trial->variant : 0;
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
        expect(trial, !param->address || pointer == (uintptr_t)param->address, "%s has moved",
               param->name);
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

        if (trial->params[place.index].is_dropped && place.named.wire > kind->literals &&
            kind->taker)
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

static int32_t expected_status(const Trial *trial)
{
    if (trial->refusal)
        return trial->command->invalid ? trial->command->invalid : trial->refusal;
    return mailbox()->status;
}

/* Only a command's first rehearsal is sure to have a new signature. */
static void end_rehearsal(Trial *trial, int32_t status, bool posted)
{
    if (trial->mode == MODE_POSTED && trial->variant == 0)
        expect(trial, !posted && mailbox()->calls == 1, "its first use was not waited for");
    expect(trial, !(posted ? posted_status(trial, status) : status), "its rehearsal failed");
}

void trial_end(Trial *trial, int32_t status)
{
    const Mailbox *box = mailbox();
    bool posted = vgpu_posted != trial->posted_before;
    bool remembered = trial->will_post && trial->command->haste == HASTE_MEMO;
    int32_t expected = expected_status(trial);

    if (trial->rehearses) {
        end_rehearsal(trial, status, posted);
        return;
    }
    expect(trial, posted == (trial->will_post && !remembered), "it was %s",
           posted ? "posted" : "waited for");
    status = posted ? posted_status(trial, status) : status;
    expect(trial, status == expected, "the status is %d, not %d", status, expected);
    expect(trial, box->calls == (!trial->refusal && !remembered), "the library got %u calls",
           box->calls);
    if (trial->failed || trial->refusal)
        return;

    if (!remembered) {
        expect(trial, box->command == trial->command->opcode, "the library got %#x", box->command);
        for (int i = 0; trial->params[i].name; i++)
            check_arrival(trial, i);
    }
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

static bool passes(const Command *command, Mode mode, unsigned variant)
{
    Trial trial = {.command = command, .mode = mode, .variant = variant}, rehearsal = trial;
    uint64_t same_objects = last_object;

    rehearsal.rehearses = trial_posts(&trial) && command->haste != HASTE_POST;
    if (rehearsal.rehearses)
        perform(&rehearsal);
    last_object = same_objects;
    perform(&trial);
    return !trial.failed && !rehearsal.failed;
}

static bool passes_all(const Command *command, const unsigned variants[MODE_ERRAND])
{
    bool posts = command->haste == HASTE_POST || command->haste == HASTE_LEARN;

    for (Mode mode = 0; mode < (posts ? MODE_ERRAND : MODE_POSTED); mode++)
        for (unsigned variant = 0; variant < variants[mode]; variant++)
            if (!passes(command, mode, variant))
                return false;
    /* Only once: a second trial might have the same signature, and expect another answer. */
    return command->haste != HASTE_MEMO || passes(command, MODE_POSTED, 0);
}

bool trial_run_all(const char *module, bool by_hand, const unsigned variants[MODE_ERRAND])
{
    bool all_passed = true;

    g_assert_nonnull(mailbox());
    for (const GList *link = all_commands.head; link; link = link->next) {
        const Command *command = link->data;
        const char *verdict = "other";

        if (!g_str_equal(command->module, module))
            continue;
        if (command->by_hand == by_hand) {
            bool passed = passes_all(command, variants);

            verdict = passed ? "ok" : "FAILED";
            all_passed &= passed;
        }
        printf("%s %s\n", verdict, command->name);
    }
    return all_passed;
}

void trial_add_commands(const Command *commands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_queue_push_tail(&all_commands, (void *)&commands[i]);
}

void trial_add_kind(Kind kind)
{
    Kind *known = &kinds[kind.number];

    kind.maker = known->maker ? known->maker : kind.maker;
    kind.taker = known->taker ? known->taker : kind.taker;
    *known = kind;
}

/* SPDX-License-Identifier: MIT */
/* round-trip library|by-hand: tries each command whose worker side is of that sort. */
#include <stdio.h>

#include "guest-driver/link/link.h"
#include "tests/round-trip/trial.h"

static bool survives(const Command *command)
{
    static const unsigned variants[MODE_ERRAND] = {
        [MODE_WAITED] = VARIANTS, [MODE_NULLS] = 6,          [MODE_EMPTY] = 1,
        [MODE_LARGE] = 1,         [MODE_FAILING] = 2,        [MODE_REFUSED] = VARIANTS,
        [MODE_POSTED] = VARIANTS, [MODE_POSTED_FAILING] = 1, [MODE_POSTED_REFUSED] = 4,
    };

    for (Mode mode = 0; mode < (command->may_post ? MODE_ERRAND : MODE_POSTED); mode++)
        for (unsigned variant = 0; variant < variants[mode]; variant++)
            if (!trial_run(command, mode, variant))
                return false;
    return true;
}

int main(int argc, char **argv)
{
    bool by_hand = argc == 2 && g_str_equal(argv[1], "by-hand"), all_passed = true;

    g_assert_nonnull(mailbox());
    g_assert_true(vgpu_link_open(VGPU_API_CUDA));
    for (const Command *command = all_commands; command < all_commands + n_commands; command++) {
        if (command->by_hand == by_hand) {
            bool passed = survives(command);

            printf("%s %s\n", passed ? "ok" : "FAILED", command->name);
            all_passed &= passed;
        }
    }
    return !all_passed;
}

/* SPDX-License-Identifier: MIT */
/* round-trip library|by-hand: tries each command of cuda.api whose worker side is of that sort. */
#include "guest-driver/link/link.h"
#include "tests/round-trip/trial.h"

int main(int argc, char **argv)
{
    static const unsigned variants[MODE_ERRAND] = {
        [MODE_WAITED] = VARIANTS, [MODE_NULLS] = 6,          [MODE_EMPTY] = 1,
        [MODE_LARGE] = 1,         [MODE_FAILING] = 2,        [MODE_REFUSED] = VARIANTS,
        [MODE_POSTED] = VARIANTS, [MODE_POSTED_FAILING] = 1, [MODE_POSTED_REFUSED] = 4,
    };

    g_assert_cmpint(argc, ==, 2);
    g_assert_true(vgpu_link_open(VGPU_API_CUDA));
    return !trial_run_all("cuda", g_str_equal(argv[1], "by-hand"), variants);
}

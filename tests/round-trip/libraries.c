/* SPDX-License-Identifier: MIT */
/* library-round-trip MODULE: tries each command that goes straight to the host's library. */
#include <cuda.h>

#include "guest-driver/cuda/library.h"
#include "tests/round-trip/trial.h"

int main(int argc, char **argv)
{
    /* Four variants put `any_` parameters in each sort of memory, and then in a mixture. */
    static const unsigned variants[MODE_ERRAND] = {
        [MODE_WAITED] = 4, [MODE_NULLS] = 2,          [MODE_EMPTY] = 1,
        [MODE_LARGE] = 1,  [MODE_FAILING] = 3,        [MODE_REFUSED] = 2,
        [MODE_POSTED] = 4, [MODE_POSTED_FAILING] = 2, [MODE_POSTED_REFUSED] = 1,
    };
    const size_t size = (size_t)MAX_PARAMS * ANYWHERE_BYTES;
    CUdeviceptr device;

    g_assert_cmpint(argc, ==, 2);
    g_assert_cmpint(vgpu_library_enter(), ==, 0);
    g_assert_cmpint(cuMemAlloc(&device, size), ==, 0);
    g_assert_cmpint(cuMemAllocHost((void **)&pinned_memory, size), ==, 0);
    device_memory = (uint8_t *)device;
    return !trial_run_all(argv[1], false, variants);
}

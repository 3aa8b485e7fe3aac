/* SPDX-License-Identifier: MIT */
/* The global sizes at which the test's ICD misbehaves. */
#pragma once

enum {
    SIZE_THAT_FAILS = 13,
    SIZE_THAT_KILLS = 17,
};

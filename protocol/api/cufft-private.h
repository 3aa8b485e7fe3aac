/* SPDX-License-Identifier: MIT */
/* What cufft.api needs beyond NVIDIA's headers. */
#pragma once

/* The length of a plan's arrays. A negative rank is for cuFFT to refuse, with its own code. */
static inline int vgpu_cufft_axes(int rank)
{
    return rank < 0 ? 0 : rank;
}

/* SPDX-License-Identifier: MIT */

__device__ int step = 1;
__managed__ int total = 100;

__device__ int next_after(int value)
{
    return value + step;
}

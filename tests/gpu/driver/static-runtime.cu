/* SPDX-License-Identifier: MIT */
/* Linked with NVIDIA's static runtime, which cannot work through vgpu. */
#include <stdio.h>

int main(void)
{
    void *memory;

    for (int i = 0; i < 2; i++)
        puts(cudaGetErrorName(cudaMalloc(&memory, 4)));
}

/* SPDX-License-Identifier: MIT */
/* With linked-part.cu: relocatable device code, whose symbols cross translation units. */
#include <stdio.h>

extern __device__ int step;
extern __managed__ int total;
__device__ int next_after(int value);

static __global__ void advance()
{
    total = next_after(total);
}

#ifdef NESTED
static __global__ void start()
{
    advance<<<1, 1>>>();
}
#else
#define start advance
#endif

int main()
{
    int five = 5;
    cudaError_t error = cudaMemcpyToSymbol(step, &five, sizeof(five));

    if (!error) {
        total += 2;
        start<<<1, 1>>>();
        error = cudaDeviceSynchronize();
    }
    if (error || total != 107) {
        printf("FAIL linked: %s, total %d\n", cudaGetErrorName(error), error ? 0 : total);
        return 1;
    }
    puts("ok linked");
}

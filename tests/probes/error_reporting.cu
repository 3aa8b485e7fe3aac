// SPDX-License-Identifier: MIT
// Checks that errors surface at the right call and last the right time: a refused allocation or
// launch is reported at once and then clears, while a faulting kernel makes later calls fail too.
#define NAME "error_reporting"
#include "tests/probes/check.h"

const int N = 256;
__global__ void add(int *v, int amount)
{
    if (threadIdx.x < N)
        v[threadIdx.x] += amount * (int)threadIdx.x;
}

static void expect_refused(const char *what)
{
    // Runtime versions differ in which of these two codes they give for a bad launch shape.
    cudaError_t e = cudaPeekAtLastError();
    EXPECT(e == cudaErrorInvalidConfiguration || e == cudaErrorInvalidValue,
           "%s gave %d at the launch", what, (int)e);
    RETURNS(cudaGetLastError(), e);
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

int main()
{
    begin();
    size_t available, total;
    void *huge;
    OK(cudaMemGetInfo(&available, &total));
    EXPECT(available > 0 && available <= total, "%zu bytes free of %zu", available, total);
    RETURNS(cudaMalloc(&huge, 4 * total), cudaErrorMemoryAllocation);
    RETURNS(cudaGetLastError(), cudaErrorMemoryAllocation);
    OK(cudaGetLastError());

    int *d, got[N];
    OK(cudaMalloc(&d, sizeof got));
    OK(cudaMemset(d, 0, sizeof got));
    add<<<1, N>>>(d, 2);
    OK(cudaGetLastError());
    add<<<1, 1025>>>(d, 100);
    expect_refused("a block of 1025 threads");
    add<<<0, N>>>(d, 1000);
    expect_refused("an empty grid");
    add<<<1, N, 1 << 20>>>(d, 10000);
    expect_refused("1 MiB of shared memory");
    add<<<1, N>>>(d, 5);
    OK(cudaGetLastError());
    OK(cudaMemcpy(got, d, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < N; i++)
        SAME("sum of the valid launches", i, got[i], 7 * i);

    add<<<1, 2>>>(nullptr, 1);
    RETURNS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    RETURNS(cudaGetLastError(), cudaErrorIllegalAddress);
    RETURNS(cudaMemcpy(got, d, sizeof got, cudaMemcpyDeviceToHost), cudaErrorIllegalAddress);
    RETURNS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    const char *name = cudaGetErrorName(cudaErrorIllegalAddress);
    EXPECT(!strcmp(name, "cudaErrorIllegalAddress"), "the error is named '%s'", name);
    return pass();
}

// SPDX-License-Identifier: MIT
// Checks when asynchronous copies read host memory: a pageable source may be reused once the call
// returns, while a pinned source is read in stream order, after an earlier copy has filled it.
#define NAME "async_copy_order"
#include "tests/probes/check.h"
#include <vector>

__global__ void delay(unsigned long long ns)
{
    for (unsigned long long start = device_ns(); device_ns() - start < ns;) {
    }
}
__global__ void triple(unsigned *v, size_t n)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n)
        v[i] = 3 * v[i] + 1;
}

int main()
{
    begin();
    const size_t parts[] = {1, 1000, 16385, 5000003, 7};
    size_t n = 0;
    for (size_t part : parts)
        n += part;
    const size_t bytes = n * sizeof(unsigned);
    std::vector<unsigned> scratch(n), got(n);
    unsigned *a, *b, *pinned;
    cudaStream_t s;
    OK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    OK(cudaMalloc(&a, bytes));
    OK(cudaMalloc(&b, bytes));
    OK(cudaMallocHost(&pinned, bytes));
    memset(pinned, 0xcd, bytes);

    // One pageable buffer feeds every upload and is overwritten straight after each call.
    size_t at = 0;
    for (size_t part : parts) {
        for (size_t i = 0; i < part; i++)
            scratch[i] = (unsigned)(at + i) * 2654435761u + 9;
        delay<<<1, 1, 0, s>>>(5000000);
        OK(cudaMemcpyAsync(a + at, scratch.data(), part * sizeof(unsigned), cudaMemcpyHostToDevice,
                           s));
        memset(scratch.data(), 0xff, part * sizeof(unsigned));
        at += part;
    }

    // The data crosses the pinned buffer twice with no wait on the host in between.
    const unsigned blocks = (n + 255) / 256;
    triple<<<blocks, 256, 0, s>>>(a, n);
    delay<<<1, 1, 0, s>>>(30000000);
    OK(cudaMemcpyAsync(pinned, a, bytes, cudaMemcpyDeviceToHost, s));
    OK(cudaMemcpyAsync(b, pinned, bytes, cudaMemcpyHostToDevice, s));
    triple<<<blocks, 256, 0, s>>>(b, n);
    OK(cudaMemcpyAsync(pinned, b, bytes, cudaMemcpyDefault, s));
    OK(cudaMemcpyAsync(a, pinned, bytes, cudaMemcpyDefault, s));
    OK(cudaGetLastError());
    OK(cudaStreamSynchronize(s));

    for (size_t i = 0; i < n; i++)
        SAME("pinned", i, pinned[i], 9 * ((unsigned)i * 2654435761u + 9) + 4);
    OK(cudaMemcpy(got.data(), a, bytes, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < n; i++)
        SAME("device", i, got[i], 9 * ((unsigned)i * 2654435761u + 9) + 4);
    OK(cudaFreeHost(pinned));
    return pass();
}

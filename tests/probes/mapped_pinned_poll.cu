// SPDX-License-Identifier: MIT
// Checks that pinned host memory is shared with kernels: a plain cudaMallocHost pointer works as
// an argument, and host and running kernel exchange values by polling with no CUDA call between.
#define NAME "mapped_pinned_poll"
#include "tests/probes/check.h"
#include <atomic>
#include <chrono>

const int N = 5000, ROUNDS = 20;
struct Mailbox {
    int asked, question, answered, answer;
};

__global__ void square(int *v)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        v[i] *= v[i];
}
__global__ void serve(volatile Mailbox *box)
{
    unsigned long long start = device_ns();
    int total = 0;
    for (int r = 1; r <= ROUNDS; r++) {
        while (box->asked != r)
            if (device_ns() - start > 10000000000ull)
                return;
        __threadfence_system();
        total += box->question;
        box->answer = total;
        __threadfence_system();
        box->answered = r;
        __threadfence_system();
    }
}

int main()
{
    begin();
    int *plain;
    OK(cudaMallocHost(&plain, N * sizeof(int)));
    for (int i = 0; i < N; i++)
        plain[i] = i - 77;
    square<<<(N + 255) / 256, 256>>>(plain);
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        SAME("plain pinned", i, plain[i], (i - 77) * (i - 77));

    Mailbox *host, *mapped;
    OK(cudaHostAlloc(&host, sizeof *host, cudaHostAllocMapped));
    memset(host, 0, sizeof *host);
    OK(cudaHostGetDevicePointer(&mapped, host, 0));
    serve<<<1, 1>>>(mapped);
    OK(cudaGetLastError());
    volatile Mailbox *box = host;
    auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (int r = 1; r <= ROUNDS; r++) {
        box->question = r * r;
        std::atomic_thread_fence(std::memory_order_seq_cst);
        box->asked = r;
        while (box->answered != r)
            EXPECT(std::chrono::steady_clock::now() < deadline,
                   "no answer from the running kernel in round %d", r);
        std::atomic_thread_fence(std::memory_order_seq_cst);
        SAME("answer", r, box->answer, r * (r + 1) * (2 * r + 1) / 6);
    }
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(host));
    OK(cudaFreeHost(plain));
    return pass();
}

// SPDX-License-Identifier: MIT
// Checks that host threads have independent default streams and error states: three threads finish
// their work while a fourth is blocked in a wait that only their completion can end.
#define NAME "threads_default_stream"
#include "tests/probes/check.h"
#include <atomic>
#include <thread>
#include <vector>
#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
#error "build with --default-stream per-thread"
#endif

const int N = 1024, THREADS = 3, STEPS = 50;
static int *flags; // on the device: [0] opens the gate, [1] says whether the gate saw it open
static std::atomic<int> ready, waiting, finished;

__global__ void step(unsigned *v, unsigned k)
{
    v[threadIdx.x] = v[threadIdx.x] * 5 + k;
}
__global__ void set(volatile int *f, int value)
{
    f[0] = value;
}
__global__ void gate(volatile int *f, unsigned long long ns)
{
    for (unsigned long long start = device_ns(); !f[0] && device_ns() - start < ns;) {
    }
    f[1] = f[0];
}

static void work(int t)
{
    unsigned *d, *h;
    OK(cudaMalloc(&d, N * sizeof *d));
    OK(cudaMallocHost(&h, N * sizeof *h));
    for (int i = 0; i < N; i++)
        h[i] = i + 7 * t;
    OK(cudaMemcpyAsync(d, h, N * sizeof *d, cudaMemcpyHostToDevice));
    step<<<1, N>>>(d, t);
    OK(cudaMemcpyAsync(h, d, N * sizeof *d, cudaMemcpyDeviceToHost));
    OK(cudaStreamSynchronize(0));
    ready++;
    while (!waiting)
        usleep(200);
    usleep(30000); // lets the main thread enter its wait

    for (int k = 1; k < STEPS; k++)
        step<<<1, N>>>(d, k + t);
    OK(cudaGetLastError());
    OK(cudaMemcpyAsync(h, d, N * sizeof *d, cudaMemcpyDeviceToHost));
    OK(cudaStreamSynchronize(0));
    for (int i = 0; i < N; i++) {
        unsigned want = i + 7 * t;
        for (int k = 0; k < STEPS; k++)
            want += 4 * want + k + t;
        SAME("result", t * N + i, h[i], want);
    }
    if (++finished == THREADS)
        set<<<1, 1>>>(flags, 1);
    OK(cudaStreamSynchronize(0));
    while (waiting)
        usleep(200);
    OK(cudaFree(d));
    OK(cudaFreeHost(h));
}

int main()
{
    begin();
    OK(cudaMalloc(&flags, 2 * sizeof(int)));
    set<<<1, 1>>>(flags, 0); // loading a kernel may wait for the device, so run each one early
    gate<<<1, 1>>>(flags, 0);
    OK(cudaStreamSynchronize(0));
    std::vector<std::thread> threads;
    for (int t = 0; t < THREADS; t++)
        threads.emplace_back(work, t);
    while (ready < THREADS)
        usleep(200);

    gate<<<1, 1>>>(flags, 10000000000ull);
    OK(cudaGetLastError());
    RETURNS(cudaSetDevice(9999), cudaErrorInvalidDevice); // must stay private to this thread
    waiting = 1;
    OK(cudaStreamSynchronize(0));
    RETURNS(cudaGetLastError(), cudaErrorInvalidDevice);
    waiting = 0;
    for (auto &t : threads)
        t.join();
    int opened = 0;
    OK(cudaMemcpy(&opened, flags + 1, sizeof opened, cudaMemcpyDeviceToHost));
    EXPECT(opened == 1, "one thread's wait held up the other threads");
    return pass();
}

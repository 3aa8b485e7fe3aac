// SPDX-License-Identifier: MIT
// Checks that a long stream capture runs nothing, and that each launch of the graph reads the
// current host input and delivers its output exactly once, whichever kind of wait follows.
#define NAME "graph_relaunch"
#include "tests/probes/check.h"

const int N = 4096, STEPS = 300, ROUNDS = 6;
__global__ void add(int *v, int amount)
{
    v[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

int main()
{
    begin();
    const size_t bytes = N * sizeof(int);
    int *in, *out, *d;
    cudaStream_t s, side;
    cudaEvent_t split, join, done;
    OK(cudaMallocHost(&in, bytes));
    OK(cudaMallocHost(&out, bytes));
    OK(cudaMalloc(&d, bytes));
    OK(cudaStreamCreate(&s));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreateWithFlags(&split, cudaEventDisableTiming));
    OK(cudaEventCreateWithFlags(&join, cudaEventDisableTiming));
    OK(cudaEventCreate(&done));
    for (int i = 0; i < N; i++)
        in[i] = out[i] = -1;

    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamCaptureStatus status;
    OK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(d, in, bytes, cudaMemcpyHostToDevice, s));
    OK(cudaEventRecord(split, s));
    OK(cudaStreamWaitEvent(side, split));
    for (int k = 1; k <= STEPS; k++)
        add<<<N / 512, 256, 0, s>>>(d, k);
    add<<<N / 512, 256, 0, side>>>(d + N / 2, -5);
    OK(cudaGetLastError());
    OK(cudaStreamIsCapturing(side, &status));
    RETURNS(status, cudaStreamCaptureStatusActive);
    OK(cudaEventRecord(join, side));
    OK(cudaStreamWaitEvent(s, join));
    OK(cudaMemcpyAsync(out, d, bytes, cudaMemcpyDeviceToHost, s));
    OK(cudaStreamEndCapture(s, &graph));
    size_t nodes = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    SAME("node count", 0, nodes, STEPS + 3);
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphDestroy(graph));
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        SAME("output before any launch", i, out[i], -1);

    for (int r = 0; r < ROUNDS; r++) {
        for (int i = 0; i < N; i++)
            in[i] = i * (r + 2);
        OK(cudaGraphLaunch(exec, s));
        if (r % 3 == 0)
            OK(cudaStreamSynchronize(s));
        if (r % 3 == 1)
            OK(cudaDeviceSynchronize());
        if (r % 3 == 2) {
            OK(cudaEventRecord(done, s));
            OK(cudaEventSynchronize(done));
        }
        for (int i = 0; i < N; i++)
            SAME("output", r * N + i, out[i],
                 i * (r + 2) + (i < N / 2 ? STEPS * (STEPS + 1) / 2 : -5));
        for (int i = 0; i < N; i++)
            out[i] = -r;
        OK(cudaStreamSynchronize(s));
        OK(cudaDeviceSynchronize());
        for (int i = 0; i < N; i++)
            SAME("output after a second wait", r * N + i, out[i], -r);
    }
    OK(cudaGraphExecDestroy(exec));
    return pass();
}

// SPDX-License-Identifier: MIT
// Checks that managed memory has one address and one content on both sides: stored pointers,
// a __managed__ variable, prefetching, and file I/O straight from and into a managed buffer.
#define NAME "managed_memory"
#include "tests/probes/check.h"
#include <vector>

const int N = 300000, NODES = 3;
struct Node {
    Node *next;
    int *values;
    int amount;
};
__managed__ int visits = 100;

__global__ void walk(Node *node)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (; node && i < N; node = node->next) {
        node->values[i] += node->amount;
        if (i == 0)
            visits++;
    }
}
static void run(Node *head)
{
    walk<<<(N + 255) / 256, 256>>>(head);
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

int main()
{
    begin();
    const size_t bytes = N * sizeof(int);
    Node *nodes;
    OK(cudaMallocManaged(&nodes, NODES * sizeof(Node)));
    for (int k = 0; k < NODES; k++) {
        int *values;
        OK(cudaMallocManaged(&values, bytes));
        for (int i = 0; i < N; i++)
            values[i] = i * (k + 1);
        nodes[k] = {k + 1 < NODES ? nodes + k + 1 : nullptr, values, 10 + k};
    }
    run(nodes);
    SAME("visits", 0, visits, 100 + NODES);

    // The host has not touched these two buffers since the kernel wrote them.
    FILE *file = tmpfile();
    EXPECT(file, "no temporary file");
    std::vector<int> saved(N);
    RETURNS(pwrite(fileno(file), nodes[0].values, bytes, 0), bytes);
    RETURNS(pread(fileno(file), saved.data(), bytes, 0), bytes);
    for (int i = 0; i < N; i++)
        SAME("file", i, saved[i], i + 10);
    RETURNS(pread(fileno(file), nodes[1].values, bytes, 0), bytes);

    for (int i = 0; i < N; i += 1001)
        nodes[2].values[i] = -i;
    visits = 500;
    cudaMemLocation gpu = {};
    gpu.type = cudaMemLocationTypeDevice;
    OK(cudaMemAdvise(nodes[2].values, bytes, cudaMemAdviseSetPreferredLocation, gpu));
    OK(cudaMemPrefetchAsync(nodes[2].values, bytes, gpu, 0));
    run(nodes);
    SAME("visits", 1, visits, 500 + NODES);
    for (int i = 0; i < N; i++) {
        SAME("untouched buffer", i, nodes[0].values[i], i + 20);
        SAME("buffer read from the file", i, nodes[1].values[i], i + 21);
        SAME("buffer edited by the host", i, nodes[2].values[i], i % 1001 ? 3 * i + 24 : 12 - i);
    }
    for (int k = 0; k < NODES; k++)
        OK(cudaFree(nodes[k].values));
    OK(cudaFree(nodes));
    return pass();
}

/* SPDX-License-Identifier: MIT */
/* Checks the calls that CUDA 12 has in another form than CUDA 13. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cuda_runtime_api.h>

#define EQUAL(got, wanted) compare((long long)(got), (long long)(wanted), #got, __LINE__)
#define OK(call) EQUAL(call, cudaSuccess)

static void compare(long long got, long long wanted, const char *what, int line)
{
    if (got == wanted)
        return;
    printf("FAIL runtime12: line %d: %s gave %lld, expected %lld\n", line, what, got, wanted);
    exit(EXIT_FAILURE);
}

static void check_device(void)
{
    struct cudaDeviceProp device;
    size_t limit, old_limit;
    int value;

    OK(cudaRuntimeGetVersion(&value));
    EQUAL(value / 1000, 12);
    OK(cudaGetDeviceProperties(&device, 0));
    OK(cudaDeviceGetAttribute(&value, cudaDevAttrClockRate, 0));
    EQUAL(device.clockRate, value);
    EQUAL(device.warpSize, 32);
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    OK(cudaThreadGetLimit(&old_limit, cudaLimitStackSize));
    EQUAL(old_limit, limit);
}

static void check_memory(cudaStream_t stream)
{
    struct cudaMemcpyAttributes how = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    int sent = 12, received = 0;
    size_t size = sizeof(sent), first = 0, failed;
    void *source, *target;

    OK(cudaMalloc(&source, size));
    OK(cudaMalloc(&target, size));
    OK(cudaMemcpy(source, &sent, size, cudaMemcpyHostToDevice));
    OK(cudaMemcpyBatchAsync(&target, &source, &size, 1, &how, &first, 1, &failed, stream));
    OK(cudaThreadSynchronize());
    OK(cudaMemcpy(&received, target, size, cudaMemcpyDeviceToHost));
    EQUAL(received, sent);

    OK(cudaMallocManaged(&target, size, cudaMemAttachGlobal));
    OK(cudaMemAdvise(target, size, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    OK(cudaMemRangeGetAttribute(&received, sizeof(received), cudaMemRangeAttributePreferredLocation,
                                target, size));
    EQUAL(received, cudaCpuDeviceId);
    OK(cudaMemPrefetchAsync(target, size, 0, stream));
    OK(cudaStreamSynchronize(stream));
}

static void check_graph(cudaStream_t stream)
{
    struct cudaGraphNodeParams empty;
    enum cudaStreamCaptureStatus status;
    cudaGraphNode_t first, second, from, to;
    const cudaGraphNode_t *last;
    cudaGraph_t graph;
    size_t count;

    memset(&empty, 0, sizeof(empty));
    empty.type = cudaGraphNodeTypeEmpty;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL));
    OK(cudaGraphAddNode(&first, graph, NULL, 0, &empty));
    OK(cudaGraphAddNode(&second, graph, &first, 1, &empty));
    OK(cudaStreamUpdateCaptureDependencies(stream, &second, 1, cudaStreamSetCaptureDependencies));
    OK(cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &last, &count));
    EQUAL(count, 1);
    EQUAL(last[0], second);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetEdges(graph, &from, &to, &count));
    EQUAL(from, first);
    EQUAL(to, second);

    OK(cudaGraphRemoveDependencies(graph, &first, &second, 1));
    OK(cudaGraphAddDependencies(graph, &second, &first, 1));
    OK(cudaGraphNodeGetDependencies(first, &from, &count));
    EQUAL(from, second);
    OK(cudaGraphNodeGetDependentNodes(second, &to, &count));
    EQUAL(to, first);
}

int main(void)
{
    cudaStream_t stream;

    check_device();
    OK(cudaStreamCreate(&stream));
    check_memory(stream);
    check_graph(stream);
    OK(cudaThreadExit());
    puts("ok runtime12");
    return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* Capture, the structure of graphs, and their instances. */

struct Graph : Owned<cudaGraph_t, cudaGraphDestroy> {
    Graph()
    {
        OK(cudaGraphCreate(out(), 0));
    }
    template <typename Work> Graph(cudaStream_t stream, Work work)
    {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        OK(cudaStreamEndCapture(stream, out()));
    }
    std::vector<cudaGraphNode_t> nodes() const
    {
        size_t count;

        OK(cudaGraphGetNodes(handle, nullptr, &count));
        std::vector<cudaGraphNode_t> all(count);
        OK(cudaGraphGetNodes(handle, all.data(), &count));
        return all;
    }
};

static void run(cudaGraphExec_t exec)
{
    OK(cudaGraphLaunch(exec, nullptr));
    OK(cudaDeviceSynchronize());
}

static void run(cudaGraph_t graph)
{
    Exec exec;

    OK(cudaGraphInstantiate(exec.out(), graph));
    run(exec);
}

/* The parameters of a node that appends a digit. */
struct Append {
    int *number, digit;
    void *arguments[2] = {&number, &digit};
    cudaKernelNodeParams params = {(void *)append_digit, 1, 1, 0, arguments};

    Append(int *to, int value) : number(to), digit(value)
    {
    }
};

static cudaGraphNode_t add_append(cudaGraph_t graph, int *number, int digit,
                                  cudaGraphNode_t after = nullptr)
{
    Append append(number, digit);
    cudaGraphNode_t node;

    OK(cudaGraphAddKernelNode(&node, graph, after ? &after : nullptr, !!after, &append.params));
    return node;
}

CASE(capture_runs_nothing)
{
    Buffer number(Ints{9});
    Pinned result;
    Stream stream;
    int calls = 0;
    Graph graph(stream, [&] {
        cudaStreamCaptureStatus status;
        const cudaGraphNode_t *last;
        size_t count;

        OK(cudaMemsetAsync(number, 0, INT, stream));
        append_digit<<<1, 1, 0, stream>>>(number, 4);
        OK(cudaMemcpyAsync(result, number, INT, cudaMemcpyDeviceToHost, stream));
        OK(cudaLaunchHostFunc(stream, count_call, &calls));
        OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, nullptr, &count));
        EQUAL(status, cudaStreamCaptureStatusActive);
        EQUAL(count, 1);
    });

    EQUAL(graph.nodes().size(), 4);
    EQUAL(number.read()[0], 9);
    run(graph);
    run(graph);
    EQUAL(*result.data, 4);
    EQUAL(calls, 2);
}

CASE(capture_is_invalidated_by_a_wait)
{
    Stream stream;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;

    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, cudaStreamCaptureModeGlobal);
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    FAILS(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
    OK(cudaStreamIsCapturing(stream, &status));
    EQUAL(status, cudaStreamCaptureStatusInvalidated);
    FAILS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
}

CASE(capture_extends_a_graph)
{
    Buffer number;
    Stream stream;
    Graph graph;
    cudaGraph_t same;
    cudaGraphNode_t first = add_append(graph, number, 1);
    cudaGraphNode_t second = add_append(graph, number, 2, first);

    OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                     cudaStreamCaptureModeGlobal));
    OK(cudaStreamUpdateCaptureDependencies(stream, &second, nullptr, 1,
                                           cudaStreamSetCaptureDependencies));
    append_digit<<<1, 1, 0, stream>>>(number, 3);
    OK(cudaStreamEndCapture(stream, &same));
    TRUE(same == graph.handle);
    run(graph);
    EQUAL(number.read()[0], 123);
}

CASE(capture_yields_the_host_function)
{
    Buffer number;
    Stream stream;
    Graph graph(stream, [&] { append_digit<<<1, 1, 32, stream>>>(number, 5); });
    cudaKernelNodeParams params;

    OK(cudaGraphKernelNodeGetParams(graph.nodes()[0], &params));
    EQUAL(params.func, (void *)append_digit);
    EQUAL(params.sharedMemBytes, 32);
    EQUAL(*(int *)params.kernelParams[1], 5);
}

CASE(graph_edges_and_clones)
{
    Buffer number;
    Graph graph;
    Owned<cudaGraph_t, cudaGraphDestroy> clone;
    cudaGraphNode_t a = add_append(graph, number, 1), b = add_append(graph, number, 2, a);
    cudaGraphNode_t from, to, twin;
    size_t count = 1;

    OK(cudaGraphClone(clone.out(), graph));
    OK(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1));
    OK(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
    OK(cudaGraphGetEdges(graph, &from, &to, nullptr, &count));
    TRUE(from == b && to == a);
    OK(cudaGraphGetRootNodes(graph, &from, &count));
    OK(cudaGraphNodeGetDependentNodes(b, &to, nullptr, &count));
    TRUE(from == b && to == a);
    run(graph);
    OK(cudaGraphNodeFindInClone(&twin, a, clone));
    OK(cudaGraphDestroyNode(twin));
    run(clone);
    EQUAL(number.read()[0], 212);
}

CASE(graph_instance_is_updated)
{
    Buffer number;
    Graph first, second, longer;
    Exec exec;
    cudaGraphInstantiateParams how = {cudaGraphInstantiateFlagUpload};
    cudaGraphExecUpdateResultInfo update;
    cudaGraphNode_t node = add_append(first, number, 1);
    Append third(number, 3);

    add_append(second, number, 2);
    add_append(longer, number, 8, add_append(longer, number, 9));
    OK(cudaGraphInstantiateWithParams(exec.out(), first, &how));
    EQUAL(how.result_out, cudaGraphInstantiateSuccess);
    run(exec);
    OK(cudaGraphExecUpdate(exec, second, &update));
    run(exec);
    OK(cudaGraphExecKernelNodeSetParams(exec, node, &third.params));
    OK(cudaGraphUpload(exec, nullptr));
    run(exec);
    OK(cudaGraphNodeSetEnabled(exec, node, false));
    run(exec);
    EQUAL(number.read()[0], 123);
    FAILS(cudaGraphExecUpdate(exec, longer, &update), cudaErrorGraphExecUpdateFailure);
    EQUAL(update.result, cudaGraphExecUpdateErrorTopologyChanged);
}

CASE(graph_owns_a_user_object)
{
    static int destroyed;
    cudaUserObject_t object;

    OK(cudaUserObjectCreate(&object, &destroyed, count_call, 1, cudaUserObjectNoDestructorSync));
    {
        Graph graph;

        OK(cudaGraphRetainUserObject(graph, object));
        OK(cudaUserObjectRelease(object));
        usleep(20000);
        EQUAL(destroyed, 0);
    }
    for (int ms = 0; ms < 5000 && !__atomic_load_n(&destroyed, __ATOMIC_SEQ_CST); ms++)
        usleep(1000);
    EQUAL(destroyed, 1);
}

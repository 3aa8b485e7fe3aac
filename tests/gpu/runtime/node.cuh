/* SPDX-License-Identifier: MIT */
/* Every type of graph node. */

CASE(node_of_a_kernel_is_changed)
{
    Buffer number;
    Graph graph;
    cudaGraphNode_t node = add_append(graph, number, 1);
    cudaKernelNodeParams params;
    cudaGraphNodeType type;
    void *argument = &number.data;

    OK(cudaGraphNodeGetType(node, &type));
    EQUAL(type, cudaGraphNodeTypeKernel);
    params = {(void *)increment, dim3(2, 3), dim3(1, 2, 4), 0, &argument};
    OK(cudaGraphKernelNodeSetParams(node, &params));
    params = {};
    OK(cudaGraphKernelNodeGetParams(node, &params));
    EQUAL(params.func, (void *)increment);
    TRUE(params.gridDim.y == 3 && params.blockDim.z == 4);
    run(graph);
    EQUAL(number.read()[0], 48);
}

CASE(node_copies_a_run)
{
    Buffer source(counting(4)), target(4);
    Graph graph;
    Exec exec;
    cudaGraphNode_t node;
    cudaMemcpy3DParms params;
    const cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;

    OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, target, source, INT, kind));
    OK(cudaGraphMemcpyNodeSetParams1D(node, target, source + 2, 2 * INT, kind));
    OK(cudaGraphMemcpyNodeGetParams(node, &params));
    EQUAL(params.srcPtr.ptr, source + 2);
    EQUAL(params.extent.width, 2 * INT);
    EQUAL(params.kind, kind);
    OK(cudaGraphInstantiate(exec.out(), graph));
    run(exec);
    OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, target + 2, source, 2 * INT, kind));
    run(exec);
    TRUE(target.read() == (Ints{3, 4, 1, 2}));
}

CASE(node_copies_a_symbol)
{
    Buffer source(counting(3)), target(3);
    Graph graph;
    Exec exec;
    cudaGraphNode_t in, out;
    const cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;

    OK(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, device_counter, source, INT, 0,
                                      kind));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, target, device_counter, INT, 0, kind));
    run(graph);
    OK(cudaGraphMemcpyNodeSetParamsToSymbol(in, device_counter, source + 1, INT, 0, kind));
    OK(cudaGraphMemcpyNodeSetParamsFromSymbol(out, target + 1, device_counter, INT, 0, kind));
    OK(cudaGraphInstantiate(exec.out(), graph));
    run(exec);
    OK(cudaGraphExecMemcpyNodeSetParamsToSymbol(exec, in, device_counter, source + 2, INT, 0,
                                                kind));
    OK(cudaGraphExecMemcpyNodeSetParamsFromSymbol(exec, out, target + 2, device_counter, INT, 0,
                                                  kind));
    run(exec);
    TRUE(target.read() == counting(3));
}

CASE(node_copies_from_an_array)
{
    Array array;
    Buffer target(4);
    Graph graph;
    cudaGraphNode_t node;
    cudaMemcpy3DParms params = {}, got;

    make_array(array, counting(4 * 3), 4);
    params.srcArray = array;
    params.srcPos = {2, 1, 0};
    params.dstPtr = {target, 2 * INT, 2, 2};
    params.extent = {2, 2, 1};
    params.kind = cudaMemcpyDeviceToDevice;
    OK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &params));
    OK(cudaGraphMemcpyNodeGetParams(node, &got));
    TRUE(got.srcArray == array.handle && got.srcPos.x == 2 && got.extent.width == 2);
    run(graph);
    TRUE(target.read() == (Ints{7, 8, 11, 12}));
}

CASE(node_fills_and_calls_the_host)
{
    Buffer target(2);
    Graph graph;
    Exec exec;
    int calls[2] = {};
    cudaMemsetParams fill = {target, 0, 1234, INT, 1, 1}, got;
    cudaHostNodeParams call = {count_call, &calls[0]};
    cudaGraphNode_t filling, calling;

    OK(cudaGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill));
    OK(cudaGraphAddHostNode(&calling, graph, &filling, 1, &call));
    OK(cudaGraphMemsetNodeGetParams(filling, &got));
    TRUE(got.dst == target.data && got.value == 1234);
    OK(cudaGraphInstantiate(exec.out(), graph));
    run(exec);
    fill = {target + 1, 0, 5678, INT, 1, 1};
    call.userData = &calls[1];
    OK(cudaGraphExecMemsetNodeSetParams(exec, filling, &fill));
    OK(cudaGraphExecHostNodeSetParams(exec, calling, &call));
    run(exec);
    TRUE(target.read() == (Ints{1234, 5678}));
    TRUE(calls[0] == 1 && calls[1] == 1);
}

CASE(node_of_a_child_between_events)
{
    Buffer number;
    Graph graph, child;
    Event before, after;
    Stream stream;
    cudaGraphNode_t wait, inner, nothing, record;
    cudaEvent_t recorded;
    Exec exec;

    add_append(child, number, 2);
    OK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, before));
    OK(cudaGraphAddChildGraphNode(&inner, graph, &wait, 1, child));
    OK(cudaGraphAddEmptyNode(&nothing, graph, &inner, 1));
    OK(cudaGraphAddEventRecordNode(&record, graph, &nothing, 1, after));
    OK(cudaGraphEventRecordNodeGetEvent(record, &recorded));
    EQUAL(recorded, after.handle);
    OK(cudaGraphInstantiate(exec.out(), graph));
    spin<<<1, 1, 0, stream>>>(20);
    append_digit<<<1, 1, 0, stream>>>(number, 1);
    OK(cudaEventRecord(before, stream));
    OK(cudaGraphLaunch(exec, nullptr));
    OK(cudaStreamWaitEvent(stream, after));
    append_digit<<<1, 1, 0, stream>>>(number, 3);
    EQUAL(number.read()[0], 123);
}

CASE(node_of_any_type)
{
    Buffer target;
    Graph graph;
    Exec exec;
    cudaGraphNodeParams steps[] = {{cudaGraphNodeTypeMemAlloc},
                                   {cudaGraphNodeTypeMemset},
                                   {cudaGraphNodeTypeKernel},
                                   {cudaGraphNodeTypeMemcpy},
                                   {cudaGraphNodeTypeMemFree}};
    cudaGraphNode_t nodes[5];

    steps[0].alloc.poolProps = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, first_device};
    steps[0].alloc.bytesize = INT;
    OK(cudaGraphAddNode(&nodes[0], graph, nullptr, nullptr, 0, &steps[0]));
    Append append((int *)steps[0].alloc.dptr, 2);
    steps[1].memset = {append.number, 0, 1, INT, 1, 1};
    steps[2].kernel = {(void *)append_digit, {1, 1, 1}, {1, 1, 1}, 0, append.arguments};
    steps[3].memcpy.copyParams.srcPtr = {append.number, INT, 1, 1};
    steps[3].memcpy.copyParams.dstPtr = {target, INT, 1, 1};
    steps[3].memcpy.copyParams.extent = {INT, 1, 1};
    steps[3].memcpy.copyParams.kind = cudaMemcpyDeviceToDevice;
    steps[4].free.dptr = append.number;
    for (int i = 1; i < 5; i++)
        OK(cudaGraphAddNode(&nodes[i], graph, &nodes[i - 1], nullptr, 1, &steps[i]));
    steps[1].memset.value = 7;
    OK(cudaGraphNodeSetParams(nodes[1], &steps[1]));
    OK(cudaGraphInstantiate(exec.out(), graph));
    run(exec);
    EQUAL(target.read()[0], 72);
    append.digit = 5;
    OK(cudaGraphExecNodeSetParams(exec, nodes[2], &steps[2]));
    run(exec);
    EQUAL(target.read()[0], 75);
}

static __global__ void count_to_five(int *rounds, cudaGraphConditionalHandle again)
{
    cudaGraphSetConditional(again, ++*rounds < 5);
}

GPU_CASE(node_that_loops)
{
    Buffer rounds;
    Graph graph;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphNode_t node;
    void *arguments[] = {&rounds.data, &loop.conditional.handle};
    cudaKernelNodeParams body = {(void *)count_to_five, 1, 1, 0, arguments};

    OK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                        cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    OK(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body));
    run(graph);
    EQUAL(rounds.read()[0], 5);
}

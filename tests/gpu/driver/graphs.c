/* SPDX-License-Identifier: MIT */
/* Graphs that are built node by node. */
#include "tests/gpu/driver/harness.h"

/* A launch of append_digit, whose arguments last as long as the enclosing block. */
#define APPEND(number, digit)                                                                      \
    (&(CUDA_KERNEL_NODE_PARAMS){kernel("append_digit"), 1, 1, 1, 1, 1, 1, 0,                       \
                                (void *[]){&(number), &(int){digit}}, NULL, NULL, NULL})

static CUgraph graph_new(void)
{
    CUgraph graph;

    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphNode add_append(CUgraph graph, CUgraphNode after, int *number, int digit)
{
    CUgraphNode node;

    OK(cuGraphAddKernelNode(&node, graph, after ? &after : NULL, !!after, APPEND(number, digit)));
    return node;
}

static int run_for(CUgraphExec exec, int *number)
{
    *number = 0;
    run_graph(exec, NULL);
    return *number;
}

static CUDA_MEMCPY3D download(void *to, CUdeviceptr from)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = from,
                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                           .dstHost = to,
                           .WidthInBytes = sizeof(int),
                           .Height = 1,
                           .Depth = 1};
}

static void append_five(void *number)
{
    *(int *)number = *(int *)number * 10 + 5;
}

static void append_six(void *number)
{
    *(int *)number = *(int *)number * 10 + 6;
}

CASE(graph_shape)
{
    int *number = pinned_new(sizeof *number);
    CUgraph graph = graph_new();
    CUgraphNode last = add_append(graph, NULL, number, 2),
                first = add_append(graph, NULL, number, 1);
    CUgraphNode middle, nodes[4], ends[4];
    CUgraphNodeType type;
    size_t count;

    OK(cuGraphAddEmptyNode(&middle, graph, &first, 1));
    OK(cuGraphAddDependencies(graph, &middle, &last, NULL, 1));
    EQUAL(run_for(instantiate(graph), number), 12);

    OK(cuGraphGetNodes(graph, NULL, &count));
    EQUAL(count, 3);
    count = LENGTH(nodes);
    OK(cuGraphGetRootNodes(graph, nodes, &count));
    CHECK(count == 1 && nodes[0] == first && nodes[1] == NULL);
    OK(cuGraphNodeGetDependencies(last, nodes, NULL, &count));
    CHECK(count == 1 && nodes[0] == middle);
    OK(cuGraphNodeGetDependentNodes(middle, nodes, NULL, &count));
    CHECK(count == 1 && nodes[0] == last);
    OK(cuGraphNodeGetType(middle, &type));
    EQUAL(type, CU_GRAPH_NODE_TYPE_EMPTY);

    OK(cuGraphRemoveDependencies(graph, &first, &middle, NULL, 1));
    OK(cuGraphDestroyNode(middle));
    OK(cuGraphAddDependencies(graph, &last, &first, NULL, 1));
    count = LENGTH(nodes);
    OK(cuGraphGetEdges(graph, nodes, ends, NULL, &count));
    CHECK(count == 1 && nodes[0] == last && ends[0] == first);
    EQUAL(run_for(instantiate(graph), number), 21);
    OK(cuGraphDestroy(graph));
}

CASE(graph_kernel_params)
{
    int *number = pinned_new(sizeof *number);
    CUgraph graph = graph_new();
    CUgraphNode node = add_append(graph, NULL, number, 1);
    CUgraphExec exec = instantiate(graph);
    CUDA_KERNEL_NODE_PARAMS params;

    OK(cuGraphKernelNodeSetParams(node, APPEND(number, 2)));
    OK(cuGraphKernelNodeGetParams(node, &params));
    CHECK(params.func == kernel("append_digit") && params.blockDimX == 1);
    CHECK(*(int **)params.kernelParams[0] == number && *(int *)params.kernelParams[1] == 2);
    EQUAL(run_for(exec, number), 1);
    OK(cuGraphExecKernelNodeSetParams(exec, node, &params));
    EQUAL(run_for(exec, number), 2);
    OK(cuGraphNodeSetEnabled(exec, node, 0));
    EQUAL(run_for(exec, number), 0);
    params.blockDimX = 2048;
    GIVES(INVALID_VALUE, cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
}

CASE(graph_kernel_of_a_library)
{
    int *number = pinned_new(sizeof *number);
    CUDA_KERNEL_NODE_PARAMS *params = APPEND(number, 3);
    CUgraph graph = graph_new();
    CUlibrary library;
    CUgraphNode node;

    OK(cuLibraryLoadData(&library, fatbin.start, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&params->kern, library, "append_digit"));
    params->func = NULL;
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, params));
    OK(cuGraphKernelNodeGetParams(node, params));
    OK(cuGraphAddKernelNode(&node, graph, (CUgraphNode[]){node}, 1, params));
    EQUAL(run_for(instantiate(graph), number), 33);
}

static void check_memory_nodes(int *out)
{
    CUdeviceptr device = device_new(sizeof(int));
    CUDA_MEMSET_NODE_PARAMS fill = {device, 0, 7, sizeof(int), 1, 1};
    CUDA_MEMCPY3D copy = download(&out[0], device);
    CUgraph graph = graph_new();
    CUgraphNode set, fetch;
    CUgraphExec exec;

    OK(cuGraphAddMemsetNode(&set, graph, NULL, 0, &fill, primary));
    OK(cuGraphAddMemcpyNode(&fetch, graph, &set, 1, &copy, primary));
    exec = instantiate(graph);
    EQUAL(run_for(exec, &out[0]), 7);

    OK(cuGraphMemsetNodeGetParams(set, &fill));
    OK(cuGraphMemcpyNodeGetParams(fetch, &copy));
    CHECK(fill.dst == device && fill.value == 7);
    CHECK(copy.dstHost == &out[0] && copy.srcDevice == device && copy.WidthInBytes == sizeof(int));
    fill.value = 8;
    copy = download(&out[1], device);
    OK(cuGraphExecMemsetNodeSetParams(exec, set, &fill, primary));
    OK(cuGraphExecMemcpyNodeSetParams(exec, fetch, &copy, primary));
    EQUAL(run_for(exec, &out[1]), 8);
    EQUAL(out[0], 7);

    fill.value = 9;
    OK(cuGraphMemsetNodeSetParams(set, &fill));
    OK(cuGraphMemcpyNodeSetParams(fetch, &copy));
    EQUAL(run_for(instantiate(graph), &out[1]), 9);
}

CASE(graph_copies_to_pinned_memory)
{
    check_memory_nodes(pinned_new(2 * sizeof(int)));
}

CASE(graph_copies_to_pageable_memory)
{
    check_memory_nodes(pageable_new(2 * sizeof(int)));
}

CASE(graph_host_nodes)
{
    int *number = pinned_new(sizeof *number);
    CUDA_HOST_NODE_PARAMS params = {append_five, number}, back;
    CUgraph graph = graph_new();
    CUgraphNode first = add_append(graph, NULL, number, 1), host;
    CUgraphExec exec;

    OK(cuGraphAddHostNode(&host, graph, &first, 1, &params));
    add_append(graph, host, number, 2);
    exec = instantiate(graph);
    EQUAL(run_for(exec, number), 152);
    params.fn = append_six;
    OK(cuGraphHostNodeSetParams(host, &params));
    OK(cuGraphHostNodeGetParams(host, &back));
    CHECK(back.fn == append_six && back.userData == number);
    EQUAL(run_for(exec, number), 152);
    OK(cuGraphExecHostNodeSetParams(exec, host, &params));
    OK(cuGraphDestroy(graph));
    EQUAL(run_for(exec, number), 162);
}

CASE(graph_children_and_clones)
{
    int *number = pinned_new(sizeof *number);
    CUgraph child = graph_new(), parent = graph_new(), clone, inside;
    CUgraphNode first = add_append(parent, NULL, number, 1), nested, copy;

    add_append(child, NULL, number, 2);
    OK(cuGraphAddChildGraphNode(&nested, parent, &first, 1, child));
    OK(cuGraphDestroy(child));
    OK(cuGraphChildGraphNodeGetGraph(nested, &inside));
    OK(cuGraphGetNodes(inside, &copy, &(size_t){1}));
    OK(cuGraphKernelNodeSetParams(copy, APPEND(number, 3)));
    OK(cuGraphClone(&clone, parent));
    OK(cuGraphNodeFindInClone(&copy, first, clone));
    OK(cuGraphKernelNodeSetParams(copy, APPEND(number, 4)));
    EQUAL(run_for(instantiate(parent), number), 13);
    OK(cuGraphDestroy(parent));
    EQUAL(run_for(instantiate(clone), number), 43);
}

CASE(graph_nodes_of_any_type)
{
    int *number = pinned_new(sizeof *number);
    CUgraphNodeParams launch = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    CUgraphNodeParams host = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {append_five, number}};
    CUgraph graph = graph_new();
    CUgraphNode first, second;
    CUgraphExec exec;

    memcpy(&launch.kernel, APPEND(number, 1), sizeof launch.kernel);
    OK(cuGraphAddNode(&first, graph, NULL, NULL, 0, &launch));
    OK(cuGraphAddNode(&second, graph, &first, NULL, 1, &host));
    memcpy(&launch.kernel, APPEND(number, 2), sizeof launch.kernel);
    OK(cuGraphNodeSetParams(first, &launch));
    exec = instantiate(graph);
    EQUAL(run_for(exec, number), 25);
    host.host.fn = append_six;
    OK(cuGraphExecNodeSetParams(exec, second, &host));
    EQUAL(run_for(exec, number), 26);
}

CASE(graph_event_nodes)
{
    int *number = pinned_new(sizeof *number);
    CUevent before = event_new(0), after = event_new(0), back;
    CUstream held = stream_new(0), stream = stream_new(0);
    CUgraph graph = graph_new();
    CUgraphNode wait, record;
    CUgraphExec exec;
    Gate *gate;

    OK(cuGraphAddEventWaitNode(&wait, graph, NULL, 0, before));
    OK(cuGraphAddEventRecordNode(&record, graph,
                                 (CUgraphNode[]){add_append(graph, wait, number, 2)}, 1, after));
    OK(cuGraphEventRecordNodeGetEvent(record, &back));
    CHECK(back == after);
    exec = instantiate(graph);
    gate = gate_close(held);
    append_digit(held, (CUdeviceptr)number, 1);
    OK(cuEventRecord(before, held));
    OK(cuGraphLaunch(exec, stream));
    GIVES(NOT_READY, cuEventQuery(after));
    gate_open(gate);
    OK(cuEventSynchronize(after));
    EQUAL(*number, 12);
}

CASE(graph_memory_operations_and_allocations)
{
    int *out = pinned_new(sizeof *out);
    CUDA_MEM_ALLOC_NODE_PARAMS memory = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE,
                                                                    0}},
                                         .bytesize = MIB},
                               described;
    CUstreamBatchMemOpParams write = {
        .writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, (CUdeviceptr)out, {6}, 0, 0}};
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {primary, 1, &write, 0};
    CUgraph graph = graph_new();
    CUgraphNode nodes[5];
    CUDA_MEMCPY3D copy;

    OK(cuGraphAddMemAllocNode(&nodes[0], graph, NULL, 0, &memory));
    OK(cuGraphMemAllocNodeGetParams(nodes[0], &described));
    CHECK(memory.dptr && described.dptr == memory.dptr && described.bytesize == MIB);
    OK(cuGraphAddBatchMemOpNode(&nodes[1], graph, &nodes[0], 1, &batch));
    OK(cuGraphBatchMemOpNodeGetParams(nodes[1], &batch));
    CHECK(batch.count == 1 && batch.paramArray != &write &&
          batch.paramArray->writeValue.value == 6);
    OK(cuGraphAddKernelNode(
        &nodes[2], graph, &nodes[1], 1,
        &(CUDA_KERNEL_NODE_PARAMS){kernel("add"), 1, 1, 1, 1, 1, 1, 0,
                                   (void *[]){&out, &out, &memory.dptr, &(int){1}}, NULL, NULL,
                                   NULL}));
    copy = download(out, memory.dptr);
    OK(cuGraphAddMemcpyNode(&nodes[3], graph, &nodes[2], 1, &copy, primary));
    OK(cuGraphAddMemFreeNode(&nodes[4], graph, &nodes[3], 1, memory.dptr));
    EQUAL(run_for(instantiate(graph), out), 12);
}

CASE(graph_conditions)
{
    int *number = pinned_new(sizeof *number);

    for (unsigned value = 0; value <= 1; value++) {
        CUgraphNodeParams params = {
            .type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
            .conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 2, .ctx = primary}};
        CUgraph graph = graph_new();
        CUgraphNode node;

        OK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, primary, value,
                                          CU_GRAPH_COND_ASSIGN_DEFAULT));
        OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params));
        add_append(params.conditional.phGraph_out[0], NULL, number, 1);
        add_append(params.conditional.phGraph_out[1], NULL, number, 2);
        EQUAL(run_for(instantiate(graph), number), value ? 1 : 2);
    }
}

CASE(graph_is_drawn_into_the_programs_file)
{
    const char *path = file_with((Image){"", 0});
    CUgraph graph = graph_new();
    char text[4096] = "";
    FILE *file;

    add_append(graph, NULL, pinned_new(sizeof(int)), 1);
    OK(cuGraphDebugDotPrint(graph, path, 0));
    file = fopen(path, "r");
    MUST(file);
    CHECK(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    CHECK(strstr(text, "digraph") && strstr(text, "append_digit"));
}

CASE(graph_updates)
{
    int *number = pinned_new(sizeof *number);
    CUgraph old = graph_new(), new = graph_new();
    CUgraphNode node = add_append(new, NULL, number, 2);
    CUDA_GRAPH_INSTANTIATE_PARAMS how = {.result_out = CUDA_GRAPH_INSTANTIATE_ERROR};
    CUgraphExecUpdateResultInfo info;
    CUgraphExec exec;

    add_append(old, NULL, number, 1);
    OK(cuGraphInstantiateWithParams(&exec, old, &how));
    EQUAL(how.result_out, CUDA_GRAPH_INSTANTIATE_SUCCESS);
    OK(cuGraphUpload(exec, NULL));
    OK(cuGraphExecUpdate(exec, new, &info));
    EQUAL(run_for(exec, number), 2);
    add_append(new, node, number, 3);
    GIVES(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(exec, new, &info));
    EQUAL(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    EQUAL(run_for(exec, number), 2);
    OK(cuGraphExecDestroy(exec));
}

CASE(graph_keeps_its_user_objects)
{
    int *destroyed = pinned_new(sizeof *destroyed);
    CUgraph graph = graph_new();
    CUuserObject object;
    CUgraphExec exec;

    add_append(graph, NULL, pinned_new(sizeof(int)), 1);
    OK(cuUserObjectCreate(&object, destroyed, append_five, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuUserObjectRetain(object, 1));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    OK(cuUserObjectRelease(object, 1));
    exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    run_graph(exec, NULL);
    sleep_ms(20);
    EQUAL(*destroyed, 0);
    OK(cuGraphExecDestroy(exec));
    OK(cuCtxSynchronize());
    CHECK(await(destroyed));
    EQUAL(*destroyed, 5);
}

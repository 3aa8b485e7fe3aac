/* SPDX-License-Identifier: MIT */
/* The driver gives the addresses of destroyed objects to new ones. Nothing may carry over. */
#include "tests/gpu/driver/harness.h"

#define ROUNDS 4

static const char *const names[] = {"empty", "narrow", "increment", "append_digit", "mixed", "big"};

static CUmodule load_and_check_kernels(int round)
{
    static const size_t first_sizes[] = {0, 0, sizeof(int *), sizeof(int *), 1, sizeof(Big)};
    CUmodule loaded;

    OK(cuModuleLoadData(&loaded, cubin.start));
    for (size_t i = 0; i < LENGTH(names); i++) {
        size_t which = (i + round) % LENGTH(names), offset, size = 0;
        CUfunction function = function_in(loaded, names[which]);
        const char *name;
        CUmodule owner;

        OK(cuFuncGetName(&name, function));
        CHECK(strcmp(name, names[which]) == 0);
        OK(cuFuncGetModule(&owner, function));
        CHECK(owner == loaded);
        cuFuncGetParamInfo(function, 0, &offset, &size);
        EQUAL(size, first_sizes[which]);
        if (!size)
            OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    }
    check_fill(function_in(loaded, "fill"));
    return loaded;
}

CASE(reuse_after_unloading_a_module)
{
    for (int round = 0; round < ROUNDS; round++)
        OK(cuModuleUnload(load_and_check_kernels(round)));
}

CASE(reuse_after_destroying_a_context)
{
    for (int round = 0; round < ROUNDS; round++) {
        CUcontext context = context_new(0);

        load_and_check_kernels(round);
        OK(cuCtxDestroy(context));
        OK(cuModuleUnload(load_and_check_kernels(round + 1)));
    }
}

CASE(reuse_after_unloading_a_library)
{
    for (int round = 0; round < ROUNDS; round++) {
        CUlibrary library;
        CUfunction function;
        CUmodule inside;
        CUkernel fill;

        OK(cuLibraryLoadData(&library, cubin.start, NULL, NULL, 0, NULL, NULL, 0));
        for (size_t i = 0; i < LENGTH(names); i++) {
            const char *name;

            OK(cuLibraryGetKernel(&fill, library, names[i]));
            OK(cuKernelGetFunction(&function, fill));
            OK(cuKernelGetName(&name, fill));
            CHECK(strcmp(name, names[i]) == 0);
            OK(cuFuncGetName(&name, function));
            CHECK(strcmp(name, names[i]) == 0);
        }
        OK(cuLibraryGetKernel(&fill, library, "fill"));
        check_fill((CUfunction)fill);
        OK(cuLibraryGetModule(&inside, library));
        check_fill(function_in(inside, "fill"));
        OK(cuLibraryUnload(library));
        OK(cuModuleUnload(load_and_check_kernels(round)));
    }
}

/* A copy to pageable memory is where vgpu keeps the most about a node. */
static CUgraph capture_download_or_fill(CUstream stream, int *host, CUdeviceptr device, bool copies)
{
    CUgraph graph;

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemsetD32Async(device, 5, 1, stream));
    if (copies)
        OK(cuMemcpyDtoHAsync(host, device, sizeof *host, stream));
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

CASE(reuse_after_destroying_a_graph)
{
    CUdeviceptr device = device_new(sizeof(int));
    CUstream stream = stream_new(0);

    for (int round = 0; round < 2 * ROUNDS; round++) {
        int host = 0;
        CUgraph child = capture_download_or_fill(stream, &host, device, round % 2), parent, inside;
        CUgraphNodeType type;
        CUgraphNode node;
        CUgraphExec exec;

        OK(cuGraphCreate(&parent, 0));
        OK(cuGraphAddChildGraphNode(&node, parent, NULL, 0, child));
        OK(cuGraphDestroy(child));
        OK(cuGraphChildGraphNodeGetGraph(node, &inside));
        OK(cuGraphGetRootNodes(inside, &node, &(size_t){1}));
        OK(cuGraphNodeGetType(node, &type));
        EQUAL(type, CU_GRAPH_NODE_TYPE_MEMSET);
        exec = instantiate(parent);
        OK(cuGraphDestroy(parent));
        run_graph(exec, stream);
        OK(cuGraphExecDestroy(exec));
        EQUAL(host, round % 2 * 5);
    }
}

/* The same address is pageable, registered and pageable again. */
CASE(reuse_after_unregistering)
{
    CUdeviceptr device = device_new(MIB), alias;
    uint8_t *host = pageable_new(MIB);

    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2 == 0)
            OK(cuMemHostRegister(host, MIB, CU_MEMHOSTREGISTER_DEVICEMAP));
        if (round == 0)
            OK(cuMemHostGetDevicePointer(&alias, host, 0));
        OK(cuMemcpyHtoD(device, noise(round), MIB));
        OK(cuMemcpyDtoHAsync(host, device, MIB, NULL));
        OK(cuStreamSynchronize(NULL));
        if (round % 2 == 0)
            OK(cuMemHostUnregister(host));
        SAME_BYTES(host, noise(round), MIB);
    }
}

/* Enough nodes that vgpu reuses their handles' slots, and what it kept with them. */
CASE(reuse_of_nodes_leaves_kernels_alone)
{
    CUdeviceptr out = device_new(sizeof(int));
    CUDA_KERNEL_NODE_PARAMS params = {
        .func = kernel("increment"),
        .gridDimX = 1,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = 1,
        .blockDimY = 1,
        .blockDimZ = 1,
        .kernelParams = (void *[]){&out},
    };
    CUgraphNode node;
    CUgraph graph;

    OK(cuGraphCreate(&graph, 0));
    for (int i = 0; i < 1100; i++) {
        CUDA_KERNEL_NODE_PARAMS back;

        OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
        OK(cuGraphKernelNodeGetParams(node, &back));
    }
    OK(cuGraphDestroy(graph));
    OK(cuModuleUnload(load_and_check_kernels(0)));
}

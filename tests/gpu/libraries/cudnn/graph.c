/* SPDX-License-Identifier: MIT */
/* The graph API, used as cudnn-frontend uses it. */
#include <math.h>

#include "tests/gpu/libraries/cudnn/common.h"

#define MAX_CONFIGS 16
#define ROW 64

static Descriptor plan_for(cudnnHandle_t handle, Descriptor operation)
{
    Descriptor graph = descriptor_new(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    Descriptor heuristics = descriptor_new(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    Descriptor configs[MAX_CONFIGS];
    int64_t count = 0;

    SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);
    LINK(graph, OPERATIONGRAPH_OPS, operation);
    LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, finalized(graph));
    SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, 1, &(cudnnBackendHeurMode_t){CUDNN_HEUR_MODE_A});
    GET(finalized(heuristics), ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &count, NULL);
    MUST(count > 0);
    for (int i = 0; i < MAX_CONFIGS; i++)
        configs[i] = descriptor_new(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    GET(heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, MAX_CONFIGS, &count, configs);

    for (int i = 0; i < count && i < MAX_CONFIGS; i++) {
        Descriptor plan = descriptor_new(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        Descriptor engine = descriptor_new(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
        int64_t index = -1;

        SET(plan, EXECUTION_PLAN_HANDLE, HANDLE, 1, &handle);
        LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, configs[i]);
        if (cudnnBackendFinalize(plan))
            continue;
        GET(configs[i], ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, NULL, &engine);
        GET(engine, ENGINE_GLOBAL_INDEX, INT64, 1, NULL, &index);
        CHECK(index >= 0);
        return plan;
    }
    give_up("some engine takes the graph", __FILE__, __LINE__);
}

static Descriptor convolution_plan(cudnnHandle_t handle)
{
    const int64_t none[] = {0, 0}, ones[] = {1, 1};
    Descriptor how = descriptor_new(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    Descriptor operation = descriptor_new(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);

    SET(how, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(how, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1,
        &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(how, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &(int64_t){2});
    SET(how, CONVOLUTION_PRE_PADDINGS, INT64, 2, none);
    SET(how, CONVOLUTION_POST_PADDINGS, INT64, 2, none);
    SET(how, CONVOLUTION_DILATIONS, INT64, 2, ones);
    SET(how, CONVOLUTION_FILTER_STRIDES, INT64, 2, ones);
    LINK(operation, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, finalized(how));
    LINK(operation, OPERATION_CONVOLUTION_FORWARD_X, operand_new('x', (int64_t[]){1, 1, 4, 4}, 0));
    LINK(operation, OPERATION_CONVOLUTION_FORWARD_W, operand_new('w', (int64_t[]){1, 1, 2, 2}, 0));
    LINK(operation, OPERATION_CONVOLUTION_FORWARD_Y, operand_new('y', (int64_t[]){1, 1, 3, 3}, 0));
    SET(operation, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, 1, &(float){1});
    SET(operation, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, 1, &(float){0});
    return plan_for(handle, finalized(operation));
}

static void convolve(cudnnHandle_t handle, Descriptor plan, void *const data[3], void *workspace)
{
    Descriptor pack = pack_new(3, (int64_t[]){'x', 'w', 'y'}, data, workspace);
    int64_t needed = -1;

    GET(plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, NULL, &needed);
    MUST(needed >= 0 && (size_t)needed <= WORKSPACE_BYTES);
    DNN(cudnnBackendExecute(handle, plan, pack));
    DNN(cudnnBackendDestroyDescriptor(pack));
}

CASE(graph_convolution)
{
    cudnnHandle_t handle = handle_new();
    Descriptor plan = convolution_plan(handle);
    void *workspace = zeros(WORKSPACE_BYTES);
    float expected[9];

    correlate(1, expected);
    for (int round = 0; round < ROUNDS; round++) {
        void *data[] = {UPLOAD(image), UPLOAD(filter), zeros(sizeof expected)};

        convolve(handle, plan, data, workspace);
        HOLDS(data[2], expected);
    }
}

CASE(graph_captured)
{
    cudnnHandle_t handle = handle_new();
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    Descriptor plan = convolution_plan(handle);
    float expected[9] = {0};
    void *workspace = zeros(WORKSPACE_BYTES);
    void *data[] = {UPLOAD(image), UPLOAD(filter), zeros(sizeof expected)};
    CUgraph graph;

    DNN(cudnnSetStream(handle, stream));
    convolve(handle, plan, data, workspace);
    data[2] = zeros(sizeof expected);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    convolve(handle, plan, data, workspace);
    OK(cuStreamEndCapture(stream, &graph));
    HOLDS(data[2], expected);
    run_graph(instantiate(graph), stream);
    correlate(1, expected);
    HOLDS(data[2], expected);
}

/* Normalizes a row, with an epsilon that is passed by value. */
static Descriptor layer_norm_plan(cudnnHandle_t handle)
{
    const int64_t rows[] = {2, ROW, 1, 1}, row[] = {1, ROW, 1, 1}, one[] = {1, 1, 1, 1};
    Descriptor operation = descriptor_new(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);

    SET(operation, OPERATION_NORM_FWD_MODE, NORM_MODE, 1,
        &(cudnnBackendNormMode_t){CUDNN_LAYER_NORM});
    SET(operation, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, 1,
        &(cudnnBackendNormFwdPhase_t){CUDNN_NORM_FWD_INFERENCE});
    LINK(operation, OPERATION_NORM_FWD_XDESC, operand_new('x', rows, false));
    LINK(operation, OPERATION_NORM_FWD_SCALE_DESC, operand_new('s', row, false));
    LINK(operation, OPERATION_NORM_FWD_BIAS_DESC, operand_new('b', row, false));
    LINK(operation, OPERATION_NORM_FWD_EPSILON_DESC, operand_new('e', one, true));
    LINK(operation, OPERATION_NORM_FWD_YDESC, operand_new('y', rows, false));
    return plan_for(handle, finalized(operation));
}

/* The scalar counts as it is at the execution, not as it was before or is after. */
static void check_layer_norm(cudnnHandle_t handle, Descriptor plan, float *epsilon)
{
    float x[2 * ROW], scale[ROW], expected[2 * ROW];

    for (int i = 0; i < 2 * ROW; i++) {
        x[i] = i % 2 ? 1 : -1;
        scale[i % ROW] = 6;
    }

    void *data[] = {UPLOAD(x), UPLOAD(scale), zeros(sizeof scale), epsilon, zeros(sizeof x)};
    Descriptor pack =
        pack_new(5, (int64_t[]){'x', 's', 'b', 'e', 'y'}, data, zeros(WORKSPACE_BYTES));

    for (int round = 1; round <= ROUNDS; round++) {
        *epsilon = round;
        DNN(cudnnBackendExecute(handle, plan, pack));
        *epsilon = 100;
        for (int i = 0; i < 2 * ROW; i++)
            expected[i] = 6 * x[i] / sqrtf(1 + round);
        HOLDS(data[4], expected);
    }
}

CASE(graph_scalar_by_value)
{
    cudnnHandle_t handle = handle_new();
    Descriptor plan = layer_norm_plan(handle);

    note("a scalar at the end of a page");
    check_layer_norm(handle, plan, at_page_end(&(float){0}, sizeof(float)));
    note("a scalar in pinned memory");
    check_layer_norm(handle, plan, pinned_new(sizeof(float)));
}

CASE(graph_plan_from_json)
{
    cudnnHandle_t handle = handle_new();
    Descriptor plan = layer_norm_plan(handle);
    Descriptor copy = descriptor_new(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    int64_t size = 0;
    float epsilon;

    GET(plan, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, 0, &size, NULL);

    char *json = pageable_new(size + 1);
    GET(plan, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, size, &size, json);
    SET(copy, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, size, json);
    SET(copy, EXECUTION_PLAN_HANDLE, HANDLE, 1, &handle);
    check_layer_norm(handle, finalized(copy), &epsilon);
}

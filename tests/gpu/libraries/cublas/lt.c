/* SPDX-License-Identifier: MIT */
/* cuBLASLt. */
#include <cublasLt.h>

#include "tests/gpu/libraries/cublas/numbers.h"

#define WORKSPACE (4 * MIB)

#define SET(Kind, descriptor, attribute, Type, value)                                              \
    BLAS(cublasLt##Kind##SetAttribute(descriptor, CUBLASLT_##attribute, &(Type){value},            \
                                      sizeof(Type)))

/* Checks the first value of an attribute, and that it keeps another and spares its neighbours. */
#define CHECK_ATTRIBUTES(Kind, descriptor, ...)                                                    \
    do {                                                                                           \
        static const Attribute known[] = {__VA_ARGS__};                                            \
        for (size_t i = 0; i < 2 * LENGTH(known); i++) {                                           \
            Attribute one = known[i % LENGTH(known)];                                              \
            uint64_t value = 0, other = 0x0101010101010101 * (one.number + 2);                     \
            size_t size = 0;                                                                       \
            note(#Kind " attribute %u", one.number);                                               \
            BLAS(cublasLt##Kind##GetAttribute(descriptor, one.number, NULL, 0, &size));            \
            EQUAL(size, one.size);                                                                 \
            BLAS(cublasLt##Kind##GetAttribute(descriptor, one.number, &value, one.size, NULL));    \
            SAME_BYTES(&value, i < LENGTH(known) ? &one.first : &other, one.size);                 \
            BLAS(cublasLt##Kind##SetAttribute(descriptor, one.number, &other, one.size));          \
            BLAS_GIVES(INVALID_VALUE,                                                              \
                       cublasLt##Kind##SetAttribute(descriptor, one.number, &other, 2));           \
        }                                                                                          \
        BLAS_GIVES(INVALID_VALUE, cublasLt##Kind##SetAttribute(descriptor, 999, known, 4));        \
        BLAS(cublasLt##Kind##Destroy(descriptor));                                                 \
    } while (0)

typedef struct Attribute {
    unsigned number;
    size_t size;
    uint64_t first;
} Attribute;

/* In the program's own memory. */
typedef struct Plan {
    Product product;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c;
} Plan;

CASE(lt_descriptors_keep_their_attributes)
{
    cublasLtMatrixLayout_t layout;
    cublasLtMatmulDesc_t operation;
    cublasLtMatmulPreference_t preference;
    cublasLtMatrixTransformDesc_t transform;
    cublasLtEmulationDesc_t emulation;

    BLAS(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, 3, 4, 5));
    CHECK_ATTRIBUTES(MatrixLayout, layout, {0, 4, CUDA_R_16F}, {1, 4, 0}, {2, 8, 3}, {3, 8, 4},
                     {4, 8, 5}, {5, 4, 1}, {6, 8, 0}, {7, 8, 0}, {8, 4, 0});
    BLAS(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_64F, CUDA_C_64F));
    CHECK_ATTRIBUTES(MatmulDesc, operation, {0, 4, CUBLAS_COMPUTE_64F}, {1, 4, CUDA_C_64F},
                     {2, 4, 0}, {3, 4, 0}, {4, 4, 0}, {5, 4, 0}, {6, 4, 2}, {7, 4, 1}, {8, 8, 0},
                     {10, 8, 0}, {11, 8, 0}, {12, 8, 0}, {13, 8, 0}, {14, 8, 0}, {15, 4, 0},
                     {17, 8, 0}, {18, 8, 0}, {19, 8, 0}, {20, 8, 0}, {21, 8, 0}, {22, 4, -1},
                     {23, 8, 0}, {24, 8, 0}, {25, 1, 0}, {26, 4, -1}, {31, 4, 0}, {32, 4, 0},
                     {33, 4, 0}, {34, 4, 0}, {35, 4, 0}, {36, 8, 0}, {37, 4, 0}, {38, 8, 0});
    BLAS(cublasLtMatmulPreferenceCreate(&preference));
    CHECK_ATTRIBUTES(MatmulPreference, preference, {0, 4, 0}, {1, 8, 0}, {3, 4, 7}, {5, 4, 256},
                     {6, 4, 256}, {7, 4, 256}, {8, 4, 256}, {9, 4, 0}, {12, 8, -1});
    BLAS(cublasLtMatrixTransformDescCreate(&transform, CUDA_R_64F));
    CHECK_ATTRIBUTES(MatrixTransformDesc, transform, {0, 4, CUDA_R_64F}, {1, 4, 0}, {2, 4, 0},
                     {3, 4, 0});
    BLAS(cublasLtEmulationDescCreate(&emulation));
    CHECK_ATTRIBUTES(EmulationDesc, emulation, {0, 4, 0}, {1, 4, 0xffff}, {2, 4, 0}, {3, 4, 0},
                     {4, 4, 0}, {5, 8, 0});
}

static cublasLtHandle_t lt_new(void)
{
    cublasLtHandle_t handle;

    MUST(cublasLtCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    return handle;
}

static Plan plan_for(Product product, cublasComputeType_t compute, cudaDataType scale)
{
    Plan plan = {.product = product};

    BLAS(cublasLtMatmulDescInit(&plan.operation, compute, scale));
    BLAS(cublasLtMatrixLayoutInit(&plan.a, product.input, M, K, M));
    BLAS(cublasLtMatrixLayoutInit(&plan.b, product.input, K, N, K));
    BLAS(cublasLtMatrixLayoutInit(&plan.c, product.output, M, N, M));
    return plan;
}

static Plan float_plan(void)
{
    return plan_for(product_new(CUDA_R_32F, CUDA_R_32F), CUBLAS_COMPUTE_32F, CUDA_R_32F);
}

static cublasStatus_t multiply(cublasLtHandle_t handle, Plan *plan, const void *alpha,
                               const void *beta, const cublasLtMatmulAlgo_t *algo, CUstream stream)
{
    static CUdeviceptr workspace;
    Product p = plan->product;

    if (!workspace)
        workspace = device_new(WORKSPACE);
    return cublasLtMatmul(handle, &plan->operation, alpha, p.a, &plan->a, p.b, &plan->b, beta, p.c,
                          &plan->c, p.c, &plan->c, algo, (void *)workspace, WORKSPACE, stream);
}

static void choose(cublasLtHandle_t handle, Plan *plan, cublasLtMatmulSearch_t search,
                   cublasLtMatmulHeuristicResult_t *best)
{
    cublasLtMatmulPreference_t wishes;
    int count = 0;

    BLAS(cublasLtMatmulPreferenceCreate(&wishes));
    SET(MatmulPreference, wishes, MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, WORKSPACE);
    SET(MatmulPreference, wishes, MATMUL_PREF_SEARCH_MODE, uint32_t, search);
    BLAS(cublasLtMatmulAlgoGetHeuristic(handle, &plan->operation, &plan->a, &plan->b, &plan->c,
                                        &plan->c, wishes, 1, best, &count));
    BLAS(cublasLtMatmulPreferenceDestroy(wishes));
    MUST(count == 1);
}

/* What PyTorch does for each linear layer, on a handle of cuBLAS. The test counts its waits. */
CASE(steady_lt_with_a_bias_that_moves)
{
    enum {
        CALLS = 200,
        STEP = 64
    };
    static Number biases[CALLS * STEP];
    cublasLtHandle_t handle = (cublasLtHandle_t)blas_new(NULL);
    Product p = product_new(CUDA_R_32F, CUDA_R_32F);
    Number total[M] = {0};

    for (size_t i = 0; i < LENGTH(biases); i++)
        biases[i] = noise(0)[i];
    const float *bias = on_device(CUDA_R_32F, biases, LENGTH(biases));

    for (size_t i = 0; i < CALLS; i++) {
        Plan plan = plan_for(p, CUBLAS_COMPUTE_32F, CUDA_R_32F);
        cublasLtMatmulHeuristicResult_t best;

        SET(MatmulDesc, &plan.operation, MATMUL_DESC_EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS);
        SET(MatmulDesc, &plan.operation, MATMUL_DESC_BIAS_POINTER, const void *, bias + i * STEP);
        choose(handle, &plan, CUBLASLT_SEARCH_BEST_FIT, &best);
        BLAS(multiply(handle, &plan, &(float){2}, &(float){1}, &best.algo, NULL));
        for (size_t row = 0; row < M; row++)
            total[row] += biases[i * STEP + row];
    }
    product_check(p, 1, 2 * CALLS, 1, total);
}

CASE(lt_matmul_fails_at_the_call_that_is_wrong)
{
    cublasLtHandle_t handle = lt_new();

    for (int round = 0; round < 3; round++) {
        Plan plan = float_plan();

        BLAS(multiply(handle, &plan, HOST(R_32F, 2), HOST(R_32F, round), NULL, NULL));
        SET(MatrixLayout, &plan.b, MATRIX_LAYOUT_ROWS, uint64_t, K - 1);
        CHECK(multiply(handle, &plan, HOST(R_32F, 2), HOST(R_32F, 1), NULL, NULL));
        product_check(plan.product, 1, 2, round, NULL);
    }
    BLAS(cublasLtDestroy(handle));
}

CASE(lt_scales_of_each_size_in_each_mode)
{
    static const cudaDataType types[] = {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_C_64F};
    static const cublasComputeType_t computes[] = {CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F,
                                                   CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F};
    cublasLtHandle_t handle = lt_new();

    for (size_t i = 0; i < 4 * LENGTH(types); i++) {
        cudaDataType type = types[i / 4];
        bool device = i / 2 % 2;
        Plan plan = plan_for(product_new(type, type), computes[i / 4], type);

        note("type %d, round %zu", type, i % 4);
        SET(MatmulDesc, &plan.operation, MATMUL_DESC_POINTER_MODE, int32_t, device);
        BLAS(multiply(handle, &plan, scalar(type, 2 + I, device), scalar(type, i % 2 - I, device),
                      NULL, NULL));
        product_check(plan.product, 1, 2 + I, i % 2 - I, NULL);
    }
}

CASE(lt_batches_are_captured)
{
    cublasLtHandle_t handle = lt_new();
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    Plan plan = float_plan();
    cublasLtMatrixLayout_t layouts[] = {&plan.a, &plan.b, &plan.c};
    const int strides[] = {M * K, K * N, M * N};
    CUgraph graph;

    for (size_t i = 0; i < LENGTH(layouts); i++) {
        SET(MatrixLayout, layouts[i], MATRIX_LAYOUT_BATCH_COUNT, int32_t, BATCH);
        SET(MatrixLayout, layouts[i], MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, strides[i]);
    }
    BLAS(multiply(handle, &plan, &(float){1}, &(float){1}, NULL, stream));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    BLAS(multiply(handle, &plan, &(float){2}, &(float){1}, NULL, stream));
    OK(cuStreamEndCapture(stream, &graph));
    product_check(plan.product, BATCH, 1, 1, NULL);
    run_graph(instantiate(graph), stream);
    product_check(plan.product, BATCH, 3, 1, NULL);
}

static int id_of(const cublasLtMatmulAlgo_t *algo)
{
    int id = -1;

    BLAS(cublasLtMatmulAlgoConfigGetAttribute(algo, CUBLASLT_ALGO_CONFIG_ID, &id, sizeof id, NULL));
    return id;
}

CASE(lt_algorithms_are_listed_checked_and_searched)
{
    cublasLtHandle_t handle = lt_new();
    Plan plan = float_plan();
    cublasLtMatmulHeuristicResult_t best, again = {0};
    int ids[200], count = 0, listed = 0;
    uint32_t modes = 0;
    size_t written = 0;

    choose(handle, &plan, CUBLASLT_SEARCH_BEST_FIT, &best);
    BLAS(cublasLtMatmulAlgoGetIds(handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                                  CUDA_R_32F, CUDA_R_32F, LENGTH(ids), ids, &count));
    for (int i = 0; i < count; i++)
        listed += ids[i] == id_of(&best.algo);
    EQUAL(listed, 1);
    BLAS(cublasLtMatmulAlgoCapGetAttribute(&best.algo, CUBLASLT_ALGO_CAP_POINTER_MODE_MASK, &modes,
                                           sizeof modes, &written));
    CHECK(written == sizeof modes && modes & CUBLASLT_POINTER_MODE_MASK_HOST);

    BLAS(cublasLtMatmulAlgoInit(handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                                CUDA_R_32F, CUDA_R_32F, id_of(&best.algo), &again.algo));
    choose(handle, &plan, CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID, &again);
    BLAS(cublasLtMatmulAlgoCheck(handle, &plan.operation, &plan.a, &plan.b, &plan.c, &plan.c,
                                 &again.algo, &again));
    EQUAL(id_of(&again.algo), id_of(&best.algo));
    BLAS(multiply(handle, &plan, &(float){2}, &(float){3}, &again.algo, NULL));
    product_check(plan.product, 1, 2, 3, NULL);
}

CASE(lt_transposes)
{
    cublasLtHandle_t handle = lt_new();
    cublasLtMatrixTransformDescOpaque_t transform;
    cublasLtMatrixLayoutOpaque_t from, to;

    BLAS(cublasLtMatrixTransformDescInit(&transform, CUDA_R_64F));
    SET(MatrixTransformDesc, &transform, MATRIX_TRANSFORM_DESC_TRANSA, int32_t, CUBLAS_OP_T);
    BLAS(cublasLtMatrixLayoutInit(&from, CUDA_R_64F, 2, 3, 2));
    BLAS(cublasLtMatrixLayoutInit(&to, CUDA_R_64F, 3, 2, 3));
    for (int scale = 1; scale < 3; scale++) {
        void *result = DEVICE(R_64F, 0, 0, 0, 0, 0, 0);

        BLAS(cublasLtMatrixTransform(handle, &transform, HOST(R_64F, scale),
                                     DEVICE(R_64F, 1, 2, 3, 4, 5, 6), &from, HOST(R_64F, 0), NULL,
                                     NULL, result, &to, NULL));
        HOLDS(R_64F, result, scale, 3 * scale, 5 * scale, 2 * scale, 4 * scale, 6 * scale);
    }
}

/* Through vgpu, this status shows that NVIDIA's library accepted every descriptor. */
CASE(lt_descriptors_are_no_use_without_a_handle)
{
    Plan plan = float_plan();
    cublasLtEmulationDescOpaque_t emulation;
    cublasLtMatmulPreferenceOpaque_t wishes;
    cublasLtMatmulHeuristicResult_t best;
    int count;

    BLAS(cublasLtEmulationDescInit(&emulation));
    BLAS(cublasLtMatmulPreferenceInit(&wishes));
    SET(EmulationDesc, &emulation, EMULATION_DESC_STRATEGY, int32_t, 2);
    SET(MatmulDesc, &plan.operation, MATMUL_DESC_EMULATION_DESCRIPTOR, void *, &emulation);
    SET(MatmulDesc, &plan.operation, MATMUL_DESC_FAST_ACCUM, int8_t, 1);
    SET(MatmulPreference, &wishes, MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t, 16);
    BLAS_GIVES(NOT_INITIALIZED,
               cublasLtMatmulAlgoGetHeuristic(NULL, &plan.operation, &plan.a, &plan.b, &plan.c,
                                              &plan.c, &wishes, 1, &best, &count));
    BLAS_GIVES(NOT_INITIALIZED, multiply(NULL, &plan, &(float){1}, &(float){1}, NULL, NULL));
}

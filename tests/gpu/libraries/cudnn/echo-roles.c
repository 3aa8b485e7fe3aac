/* SPDX-License-Identifier: MIT */
/* What test_cudnn.py runs on echo-library.c. */
#include "tests/gpu/libraries/cudnn/common.h"

#define STEPS 50

static cudnnHandle_t echo_handle(void)
{
    cudnnHandle_t handle;

    fixture_set_up();
    DNN(cudnnCreate(&handle));
    return handle;
}

static int64_t workspace_size(Descriptor plan)
{
    int64_t size;

    GET(plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, NULL, &size);
    return size;
}

static void execute_steps(float *scalar)
{
    cudnnHandle_t handle = echo_handle();
    Descriptor plan = finalized(descriptor_new(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
    Descriptor other = finalized(descriptor_new(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
    const int64_t uids[] = {1, 2};
    char *memory = zeros(STEPS * KIB);

    for (int step = 0; step < STEPS; step++) {
        Descriptor pack = pack_new(2, uids, (void *[]){memory + step * KIB, scalar}, memory);

        CHECK(workspace_size(plan) != workspace_size(other));
        DNN(cudnnSetStream(handle, NULL));
        *scalar = step + 0.5F;
        DNN(cudnnBackendExecute(handle, plan, pack));
        *scalar = -1;
        DNN(cudnnBackendDestroyDescriptor(pack));
    }
    EQUAL(cudnnBackendExecute(handle, plan, pack_new(1, uids, (void *[]){memory}, memory)),
          CUDNN_STATUS_BAD_PARAM);
    OK(cuCtxSynchronize());
}

ROLE(echo_execute)
{
    execute_steps(at_page_end(&(float){0}, sizeof(float)));
}

ROLE(echo_execute_pinned)
{
    fixture_set_up();
    execute_steps(pinned_new(sizeof(float)));
}

ROLE(echo_scale)
{
    cudnnHandle_t handle = echo_handle();
    float *narrow = at_page_end(&(float){0}, sizeof(float));
    void *memory = zeros(KIB);

    for (int step = 0; step < STEPS; step++) {
        cudnnTensorDescriptor_t tensor =
            tensor_new(step % 2 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_HALF, 1, 1, 1, 1);
        const double wide = step + 0.5;

        *narrow = wide;
        DNN(cudnnScaleTensor(handle, tensor, memory, step % 2 ? (const void *)&wide : narrow));
        DNN(cudnnDestroyTensorDescriptor(tensor));
    }
    OK(cuCtxSynchronize());
}

ROLE(echo_labels)
{
    const int labels[] = {1, 2, 3, 4, 5}, lengths[] = {2, 3};
    cudnnHandle_t handle = echo_handle();
    cudnnTensorDescriptor_t scores = cube_new(9, 2, 6);
    size_t size = 0;

    DNN(cudnnGetCTCLossWorkspaceSize(handle, scores, scores, at_page_end(labels, sizeof labels),
                                     at_page_end(lengths, sizeof lengths), (int[]){9, 7}, 0, NULL,
                                     &size));
    EQUAL(size, 57);
}

/* SPDX-License-Identifier: MIT */
/* The legacy API's layers. */
#include <math.h>

#include "tests/gpu/libraries/cudnn/common.h"

static const float one = 1, zero = 0;

CASE(layer_stream)
{
    cudnnHandle_t handle = handle_new();
    CUstream streams[] = {stream_new(0), NULL, stream_new(0)}, read;

    for (int round = 0; round < 2 * ROUNDS; round++) {
        DNN(cudnnSetStream(handle, streams[round % 3]));
        DNN(cudnnGetStream(handle, &read));
        CHECK(read == streams[round % 3]);
    }
    DNN(cudnnDestroy(handle));
}

CASE(layer_float_factors)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t pair = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 1, 2);
    float *factor = at_page_end(&one, sizeof one);
    void *x = upload((float[]){1, 2}, 2 * sizeof one), *y = zeros(2 * sizeof one);

    DNN(cudnnSetTensor(handle, pair, y, factor));
    for (int round = 1; round <= 4; round++) {
        *factor = round;
        DNN(cudnnAddTensor(handle, factor, pair, x, &one, pair, y));
    }
    DNN(cudnnScaleTensor(handle, pair, y, factor));
    HOLDS(y, ((float[]){44, 84}));
}

CASE(layer_double_factors)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t single = tensor_new(CUDNN_DATA_DOUBLE, 1, 1, 1, 1);
    const double third = 1.0 / 3;
    void *x = zeros(sizeof third), *y = zeros(sizeof third);
    double result;

    for (int round = 0; round < ROUNDS; round++) {
        DNN(cudnnSetTensor(handle, single, x, &third));
        DNN(cudnnTransformTensor(handle, &third, single, x, &(double){0}, single, y));
        download(&result, y, sizeof result);
        CHECK(fabs(result - third * third) < 1e-15);
    }
}

CASE(layer_convolution)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t in = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 4, 4);
    cudnnTensorDescriptor_t out = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 3, 3);
    cudnnConvolutionFwdAlgoPerf_t best[2];
    cudnnConvolutionDescriptor_t how;
    cudnnFilterDescriptor_t taps;
    float expected[9];
    void *x = UPLOAD(image), *w = UPLOAD(filter), *y = zeros(KIB);
    void *workspace = zeros(WORKSPACE_BYTES);
    int found = 0;

    DNN(cudnnCreateFilterDescriptor(&taps));
    DNN(cudnnSetFilter4dDescriptor(taps, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));
    DNN(cudnnCreateConvolutionDescriptor(&how));
    DNN(cudnnSetConvolution2dDescriptor(how, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT));
    DNN(cudnnGetConvolutionForwardAlgorithm_v7(handle, in, taps, how, out, 2, &found, best));
    MUST(found > 0 && !best->status);
    for (int round = 1; round <= ROUNDS; round++) {
        DNN(cudnnConvolutionForward(handle, &(float){round}, in, x, taps, w, how, best->algo,
                                    workspace, WORKSPACE_BYTES, &zero, out, y));
        correlate(round, expected);
        HOLDS(y, expected);
    }
    CHECK(cudnnConvolutionForward(handle, &one, in, x, taps, w, how, best->algo, workspace,
                                  WORKSPACE_BYTES, &zero, tensor_new(CUDNN_DATA_FLOAT, 2, 1, 3, 3),
                                  y));

    /* The gradient of the first output alone is the image's corner. */
    DNN(cudnnConvolutionBackwardFilter(handle, &one, in, x, out, UPLOAD((float[9]){1}), how,
                                       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, workspace,
                                       WORKSPACE_BYTES, &zero, taps, w));
    HOLDS(w, ((float[]){1, 2, 5, 6}));
}

CASE(layer_pooling_activation_softmax)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t in = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 4, 4);
    cudnnTensorDescriptor_t out = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 2, 2);
    cudnnActivationDescriptor_t clip;
    cudnnPoolingDescriptor_t pooling;
    void *y = zeros(4 * sizeof one), *z = zeros(4 * sizeof one);
    const float low = 1 / (1 + 3 * expf(1)), high = low * expf(1);

    DNN(cudnnCreatePoolingDescriptor(&pooling));
    DNN(cudnnSetPooling2dDescriptor(pooling, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2,
                                    2));
    DNN(cudnnPoolingForward(handle, pooling, &one, in, UPLOAD(image), &zero, out, y));
    HOLDS(y, ((float[]){6, 8, 9, 7}));
    DNN(cudnnCreateActivationDescriptor(&clip));
    DNN(cudnnSetActivationDescriptor(clip, CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_PROPAGATE_NAN, 7));
    DNN(cudnnActivationForward(handle, clip, &one, out, y, &zero, out, y));
    HOLDS(y, ((float[]){6, 7, 7, 7}));
    DNN(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one, out,
                            y, &zero, out, z));
    HOLDS(z, ((float[]){low, high, high, high}));
}

/* As PyTorch does it, with new descriptors each time. The input's mean is 2 and its variance 1. */
CASE(layer_batch_norm)
{
    const cudnnBatchNormMode_t mode = CUDNN_BATCHNORM_SPATIAL;
    const cudnnBatchNormOps_t ops = CUDNN_BATCHNORM_OPS_BN;
    cudnnHandle_t handle = handle_new();
    void *x = UPLOAD(((float[]){1, 3, 1, 3})), *dy = UPLOAD(((float[]){1, 2, 3, 8}));
    void *scale = UPLOAD((float[]){2}), *bias = UPLOAD((float[]){5});
    void *y = zeros(KIB), *dx = zeros(KIB), *dscale = zeros(KIB), *dbias = zeros(KIB);
    void *mean = zeros(KIB), *inverse = zeros(KIB), *workspace = zeros(MIB), *reserve = zeros(MIB);

    for (int round = 1; round <= ROUNDS; round++) {
        cudnnTensorDescriptor_t in = tensor_new(CUDNN_DATA_FLOAT, 2, 1, 1, 2), channel;
        const float alpha = round;
        size_t forward = SIZE_MAX, backward = SIZE_MAX, kept = SIZE_MAX;

        DNN(cudnnCreateTensorDescriptor(&channel));
        DNN(cudnnDeriveBNTensorDescriptor(channel, in, mode));
        DNN(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(handle, mode, ops, in, in, in,
                                                                     channel, NULL, &forward));
        DNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, ops, NULL, in,
                                                                 &kept));
        DNN(cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, mode, ops, in, in, in, NULL,
                                                              in, channel, NULL, &backward));
        MUST(forward <= MIB && backward <= MIB && kept <= MIB);
        DNN(cudnnBatchNormalizationForwardTrainingEx(
            handle, mode, ops, &alpha, &zero, in, x, NULL, NULL, in, y, channel, scale, bias, 0.1,
            NULL, NULL, 1e-5, mean, inverse, NULL, workspace, forward, reserve, kept));
        DNN(cudnnBatchNormalizationBackwardEx(handle, mode, ops, &one, &zero, &alpha, &zero, in, x,
                                              NULL, NULL, in, dy, NULL, NULL, in, dx, channel,
                                              scale, NULL, dscale, dbias, 1e-5, mean, inverse, NULL,
                                              workspace, backward, reserve, kept));
        DNN(cudnnDestroyTensorDescriptor(in));
        DNN(cudnnDestroyTensorDescriptor(channel));
        HOLDS(y, ((float[]){3 * alpha, 7 * alpha, 3 * alpha, 7 * alpha}));
        HOLDS(dx, ((float[]){-2, -6, 2, 6}));
        HOLDS(dscale, (float[]){6 * alpha});
        HOLDS(dbias, (float[]){14 * alpha});
    }
}

CASE(layer_dropout)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t in = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 4, 4);
    cudnnDropoutDescriptor_t dropout;
    size_t state_size, reserve_size;
    unsigned long long seed;
    float kept[16], rate;
    void *y = zeros(sizeof kept), *read_states;
    int dropped = 0;

    DNN(cudnnDropoutGetStatesSize(handle, &state_size));
    DNN(cudnnDropoutGetReserveSpaceSize(in, &reserve_size));

    void *states = zeros(state_size);
    DNN(cudnnCreateDropoutDescriptor(&dropout));
    DNN(cudnnSetDropoutDescriptor(dropout, handle, 0.5F, states, state_size, 42));
    DNN(cudnnGetDropoutDescriptor(dropout, handle, &rate, &read_states, &seed));
    CHECK(rate == 0.5F && read_states == states && seed == 42);
    DNN(cudnnDropoutForward(handle, dropout, in, UPLOAD(image), in, y, zeros(reserve_size),
                            reserve_size));
    download(kept, y, sizeof kept);
    for (int i = 0; i < 16; i++) {
        CHECK(kept[i] == 0 || kept[i] == 2 * image[i]);
        dropped += kept[i] == 0;
    }
    CHECK(dropped > 0 && dropped < 16);
}

CASE(layer_spatial_transformer)
{
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t in = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 4, 4);
    cudnnSpatialTransformerDescriptor_t transformer;
    void *mirror = UPLOAD(((float[]){-1, 0, 0, 0, 1, 0}));
    void *grid = zeros(2 * sizeof image), *y = zeros(sizeof image);
    float expected[16];

    DNN(cudnnCreateSpatialTransformerDescriptor(&transformer));
    DNN(cudnnSetSpatialTransformerNdDescriptor(transformer, CUDNN_SAMPLER_BILINEAR,
                                               CUDNN_DATA_FLOAT, 4, (int[]){1, 1, 4, 4}));
    DNN(cudnnSpatialTfGridGeneratorForward(handle, transformer, mirror, grid));
    DNN(cudnnSpatialTfSamplerForward(handle, transformer, &one, in, UPLOAD(image), grid, &zero, in,
                                     y));
    for (int i = 0; i < 16; i++)
        expected[i] = image[i ^ 3];
    HOLDS(y, expected);
}

/* One unit, with h' = relu(2 x + 3 h). */
CASE(sequence_rnn)
{
    const int steps[] = {3};
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t hidden = cube_new(1, 1, 1), matrix = cube_new(9, 9, 9);
    cudnnTensorDescriptor_t bias = cube_new(1, 1, 1);
    cudnnDropoutDescriptor_t dropout;
    cudnnRNNDataDescriptor_t data;
    cudnnRNNDescriptor_t rnn;
    size_t weight_size, work_size, reserve_size, matrix_size;

    DNN(cudnnCreateDropoutDescriptor(&dropout));
    DNN(cudnnSetDropoutDescriptor(dropout, handle, 0, NULL, 0, 0));
    DNN(cudnnCreateRNNDescriptor(&rnn));
    DNN(cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_RELU,
                                 CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                                 CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, 1, 1, 1, 1,
                                 dropout, CUDNN_RNN_PADDED_IO_ENABLED));
    DNN(cudnnCreateRNNDataDescriptor(&data));
    DNN(cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                                  3, 1, 1, steps, NULL));
    DNN(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_size));
    DNN(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_INFERENCE, data, &work_size,
                                  &reserve_size));

    void *weights = zeros(weight_size), *workspace = zeros(work_size + 1), *y = zeros(KIB);
    for (int id = 0; id < 2; id++) {
        void *weight, *offset;

        DNN(cudnnGetRNNWeightParams(handle, rnn, 0, weight_size, weights, id, matrix, &weight, bias,
                                    &offset));
        DNN(cudnnGetTensorSizeInBytes(matrix, &matrix_size));
        EQUAL(matrix_size, sizeof one);
        OK(cuMemcpyHtoD((CUdeviceptr)weight, &(float){2 + id}, sizeof one));
    }
    for (int round = 1; round <= ROUNDS; round++) {
        DNN(cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, UPLOAD(steps), data,
                            UPLOAD(((float[]){round, 0, 1})), data, y, hidden, NULL, NULL, hidden,
                            NULL, NULL, weight_size, weights, work_size, workspace, 0, NULL));
        HOLDS(y, ((float[]){2 * round, 6 * round, 18 * round + 2}));
    }
}

/* Of the 9 equally likely paths of two steps, 3 spell one letter, and 1 spells two given ones. */
CASE(sequence_ctc)
{
    const int spelling[] = {1, 2, 1}, label_lengths[] = {1, 2}, input_lengths[] = {2, 2};
    const cudnnCTCLossAlgo_t algo = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    cudnnHandle_t handle = handle_new();
    cudnnTensorDescriptor_t scores = cube_new(2, 2, 3);
    cudnnCTCLossDescriptor_t loss;
    const int *labels = at_page_end(spelling, sizeof spelling);
    void *costs = zeros(KIB);
    size_t size;

    DNN(cudnnCreateCTCLossDescriptor(&loss));
    DNN(cudnnSetCTCLossDescriptorEx(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                    CUDNN_PROPAGATE_NAN));
    DNN(cudnnGetCTCLossWorkspaceSize(handle, scores, scores, labels, label_lengths, input_lengths,
                                     algo, loss, &size));
    DNN(cudnnCTCLoss(handle, scores, zeros(KIB), labels, label_lengths, input_lengths, costs,
                     scores, zeros(KIB), algo, loss, zeros(size), size));
    HOLDS(costs, ((float[]){logf(3), logf(9)}));
}

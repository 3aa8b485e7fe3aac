/* SPDX-License-Identifier: MIT */
/* The cases that need no GPU: NVIDIA's cuDNN runs them beside the simulated driver too. */
#include <dlfcn.h>

#include "tests/gpu/libraries/cudnn/common.h"

CASE(about_versions)
{
    int major, minor, patch;

    DNN(cudnnGetProperty(MAJOR_VERSION, &major));
    DNN(cudnnGetProperty(MINOR_VERSION, &minor));
    DNN(cudnnGetProperty(PATCH_LEVEL, &patch));
    EQUAL(major, 9);
    EQUAL(cudnnGetVersion(), major * 10000 + minor * 100 + patch);
    CHECK(cudnnGetCudartVersion() >= 12000);
    CHECK(cudnnGetMaxDeviceVersion() >= 900);
}

CASE(about_errors)
{
    char why[512] = "", start[4] = "xxx";
    cudnnTensorDescriptor_t tensor = tensor_new(CUDNN_DATA_FLOAT, 1, 1, 1, 1);
    const char *name = cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED);

    CHECK(!strcmp(cudnnGetErrorString(CUDNN_STATUS_SUCCESS), "CUDNN_STATUS_SUCCESS"));
    CHECK(!strcmp(cudnnGetErrorString((cudnnStatus_t)999), "CUDNN_UNKNOWN_STATUS"));
    CHECK(!strcmp(name, "CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED"));
    for (int round = 0; round < ROUNDS; round++)
        CHECK(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, -1, 1, 1, 1));
    cudnnGetLastErrorString(why, sizeof why);
    CHECK(*why);
    cudnnGetLastErrorString(start, 2);
    EQUAL(start[2], 'x');
}

CASE(about_parts)
{
    const char *const parts[][2] = {
        {"libcudnn_graph.so.9", "cudnnGraphVersionCheck"},
        {"libcudnn_ops.so.9", "cudnnOpsVersionCheck"},
        {"libcudnn_cnn.so.9", "cudnnCnnVersionCheck"},
        {"libcudnn_adv.so.9", "cudnnAdvVersionCheck"},
    };

    for (size_t i = 0; i < LENGTH(parts); i++) {
        void *part = dlopen(parts[i][0], RTLD_NOW);

        note("%s", parts[i][0]);
        MUST(part);

        cudnnStatus_t (*check)(void) = dlvsym(part, parts[i][1], parts[i][0]);
        MUST(check);
        DNN(check());
    }
}

static size_t size_of(cudnnTensorDescriptor_t tensor)
{
    size_t size;

    DNN(cudnnGetTensorSizeInBytes(tensor, &size));
    return size;
}

CASE(descriptor_last_setter_wins)
{
    for (int round = 0; round < ROUNDS; round++) {
        cudnnTensorDescriptor_t a = tensor_new(CUDNN_DATA_FLOAT, 1, 2, 3, 4), b = cube_new(5, 1, 1);

        DNN(cudnnSetTensorNdDescriptor(a, CUDNN_DATA_FLOAT, 3, (int[]){5, 1, 1}, (int[]){1, 1, 1}));
        DNN(cudnnSetTensor4dDescriptor(b, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 2, 3, 4));
        EQUAL(size_of(a), 20);
        EQUAL(size_of(b), 96);
        DNN(cudnnDeriveBNTensorDescriptor(a, b, CUDNN_BATCHNORM_SPATIAL));
        EQUAL(size_of(a), 8);
        DNN(cudnnDestroyTensorDescriptor(a));
        DNN(cudnnDestroyTensorDescriptor(b));
    }
}

CASE(descriptor_two_derived_at_once)
{
    cudnnTensorDescriptor_t scale = cube_new(1, 1, 1), mean = cube_new(1, 1, 1);

    for (int channels = 2; channels < 2 + ROUNDS; channels++) {
        cudnnTensorDescriptor_t x = tensor_new(CUDNN_DATA_HALF, 2, channels, 3, 3);

        DNN(cudnnDeriveNormTensorDescriptor(scale, mean, x, CUDNN_NORM_PER_CHANNEL, 1));
        EQUAL(size_of(scale), channels * sizeof(float));
        EQUAL(size_of(mean), channels * sizeof(float));
    }
}

CASE(descriptor_convolution_shape)
{
    cudnnTensorDescriptor_t x = tensor_new(CUDNN_DATA_FLOAT, 2, 3, 9, 12);
    cudnnConvolutionDescriptor_t convolution;
    cudnnFilterDescriptor_t w;

    DNN(cudnnCreateFilterDescriptor(&w));
    DNN(cudnnCreateConvolutionDescriptor(&convolution));
    DNN(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 5, 3, 3, 3));
    for (int round = 0; round < ROUNDS; round++) {
        int dims[4];

        DNN(cudnnSetConvolution2dDescriptor(convolution, 1, 0, 2, 3, 1, 2, CUDNN_CROSS_CORRELATION,
                                            CUDNN_DATA_FLOAT));
        DNN(cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, 4, dims));
        SAME_BYTES(dims, ((int[]){2, 5, 5, 3}), sizeof dims);
        DNN(cudnnSetConvolutionNdDescriptor(convolution, 2, (int[]){0, 0}, (int[]){1, 1},
                                            (int[]){1, 1}, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT));
        DNN(cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, 4, dims));
        SAME_BYTES(dims, ((int[]){2, 5, 7, 10}), sizeof dims);
    }
}

CASE(descriptor_rnn_data)
{
    const int lengths[] = {3, 2};
    float *fill = at_page_end(&(float){2.5F}, sizeof(float));
    int longest, batch, width, read_lengths[2];
    cudnnRNNDataDescriptor_t data;
    cudnnRNNDataLayout_t layout;
    cudnnDataType_t type;

    DNN(cudnnCreateRNNDataDescriptor(&data));
    DNN(cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                                  3, 2, 7, at_page_end(lengths, sizeof lengths), fill));
    *fill = 0;
    DNN(cudnnGetRNNDataDescriptor(data, &type, &layout, &longest, &batch, &width, 2, read_lengths,
                                  fill));
    EQUAL(width, 7);
    SAME_BYTES(read_lengths, lengths, sizeof lengths);
    CHECK(*fill == 2.5F);
}

CASE(descriptor_attributes)
{
    const int64_t dims[] = {2, 3, 4, 5};

    for (int round = 0; round < ROUNDS; round++) {
        Descriptor tensor = operand_new(7, dims, false);
        int64_t found = 0, *read = at_page_end((int64_t[4]){0}, sizeof dims);

        /* As cudnn-frontend does, this asks for more than it has room for. */
        GET(tensor, TENSOR_DIMENSIONS, INT64, 8, &found, read);
        EQUAL(found, 4);
        SAME_BYTES(read, dims, sizeof dims);
        GET(tensor, TENSOR_UNIQUE_ID, INT64, 1, NULL, read);
        EQUAL(*read, 7);
        CHECK(cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4,
                                       dims));
        DNN(cudnnBackendDestroyDescriptor(tensor));
    }
    CHECK(cudnnBackendFinalize(descriptor_new(CUDNN_BACKEND_TENSOR_DESCRIPTOR)));
    CHECK(cudnnBackendDestroyDescriptor(NULL));
}

CASE(descriptor_in_descriptor)
{
    const int64_t dims[] = {1, 2, 3, 4};
    Descriptor how = descriptor_new(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    Descriptor operation = descriptor_new(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);

    SET(how, POINTWISE_MODE, POINTWISE_MODE, 1, &(cudnnPointwiseMode_t){CUDNN_POINTWISE_EXP});
    SET(how, POINTWISE_MATH_PREC, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    LINK(operation, OPERATION_POINTWISE_PW_DESCRIPTOR, finalized(how));
    LINK(operation, OPERATION_POINTWISE_XDESC, operand_new(1, dims, false));
    LINK(operation, OPERATION_POINTWISE_YDESC, operand_new(2, dims, false));
    finalized(operation);
}

CASE(descriptor_variant_pack)
{
    const int64_t uids[] = {1, 2};
    void *memory = zeros(KIB), *workspace = NULL;
    Descriptor pack = descriptor_new(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);

    SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, 2, uids);
    SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 1, &memory);
    EQUAL(cudnnBackendFinalize(pack), CUDNN_STATUS_BAD_PARAM);
    DNN(cudnnBackendDestroyDescriptor(pack));

    pack = pack_new(1, uids, &memory, memory);
    EQUAL(cudnnBackendFinalize(pack), CUDNN_STATUS_BAD_PARAM);
    EQUAL(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 1,
                                   uids),
          CUDNN_STATUS_BAD_PARAM);
    GET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, NULL, &workspace);
    CHECK(workspace == memory);
    DNN(cudnnBackendDestroyDescriptor(pack));
}

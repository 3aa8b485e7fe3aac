/* SPDX-License-Identifier: MIT */
#include "tests/gpu/libraries/cudnn/common.h"

#include <math.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define TOLERANCE 2e-3F

const float image[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2};
const float filter[4] = {1, -2, 3, 1};

void check_dnn(cudnnStatus_t status, const char *text, const char *file, int line)
{
    char why[512];

    if (!status)
        return;
    cudnnGetLastErrorString(why, sizeof why);
    fprintf(stderr, "# %s: %s\n", cudnnGetErrorString(status), why);
    give_up(text, file, line);
}

void check_floats(const void *device, const float *expected, size_t count, const char *file,
                  int line)
{
    float *actual = pageable_new(count * sizeof *actual);
    char text[96];

    download(actual, device, count * sizeof *actual);
    for (size_t i = 0; i < count; i++) {
        bool close = fabsf(actual[i] - expected[i]) <= TOLERANCE * (1 + fabsf(expected[i]));

        snprintf(text, sizeof text, "element %zu, %g, being %g", i, actual[i], expected[i]);
        check_equal(close, true, text, file, line);
    }
}

void *zeros(size_t size)
{
    return (void *)device_new(size);
}

void *upload(const void *bytes, size_t size)
{
    void *device = zeros(size);

    OK(cuMemcpyHtoD((CUdeviceptr)device, bytes, size));
    OK(cuCtxSynchronize());
    return device;
}

void download(void *to, const void *device, size_t size)
{
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(to, (CUdeviceptr)device, size));
}

void *at_page_end(const void *bytes, size_t size)
{
    char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    MUST(mprotect(pages, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
    return memcpy(pages + PAGE_BYTES - size, bytes, size);
}

cudnnHandle_t handle_new(void)
{
    cudnnHandle_t handle;

    skip_if_simulated("cuDNN computes only on a real GPU");
    DNN(cudnnCreate(&handle));
    return handle;
}

cudnnTensorDescriptor_t tensor_new(cudnnDataType_t type, int n, int c, int h, int w)
{
    cudnnTensorDescriptor_t tensor;

    DNN(cudnnCreateTensorDescriptor(&tensor));
    DNN(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, type, n, c, h, w));
    return tensor;
}

cudnnTensorDescriptor_t cube_new(int a, int b, int c)
{
    cudnnTensorDescriptor_t tensor;

    DNN(cudnnCreateTensorDescriptor(&tensor));
    DNN(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, 3, (int[]){a, b, c},
                                   (int[]){b * c, c, 1}));
    return tensor;
}

void correlate(float scale, float result[9])
{
    for (int i = 0; i < 9; i++) {
        const float *at = &image[i / 3 * 4 + i % 3];

        result[i] =
            scale * (at[0] * filter[0] + at[1] * filter[1] + at[4] * filter[2] + at[5] * filter[3]);
    }
}

Descriptor descriptor_new(cudnnBackendDescriptorType_t type)
{
    Descriptor descriptor;

    DNN(cudnnBackendCreateDescriptor(type, &descriptor));
    return descriptor;
}

Descriptor finalized(Descriptor descriptor)
{
    DNN(cudnnBackendFinalize(descriptor));
    return descriptor;
}

Descriptor operand_new(int64_t uid, const int64_t dims[4], bool by_value)
{
    const int64_t strides[] = {dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1};
    Descriptor tensor = descriptor_new(CUDNN_BACKEND_TENSOR_DESCRIPTOR);

    SET(tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(tensor, TENSOR_DIMENSIONS, INT64, 4, dims);
    SET(tensor, TENSOR_STRIDES, INT64, 4, strides);
    SET(tensor, TENSOR_UNIQUE_ID, INT64, 1, &uid);
    SET(tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){16});
    SET(tensor, TENSOR_IS_BY_VALUE, BOOLEAN, 1, &by_value);
    return finalized(tensor);
}

Descriptor pack_new(int64_t count, const int64_t *uids, void *const *pointers, void *workspace)
{
    Descriptor pack = descriptor_new(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);

    SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, count, pointers);
    SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, count, uids);
    SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &workspace);
    return finalized(pack);
}

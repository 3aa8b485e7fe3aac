/* SPDX-License-Identifier: MIT */
/* What the cases on cuDNN share. Their numbers are small integers, which TF32 holds exactly. */
#pragma once

#include <cudnn.h>

#include "tests/gpu/driver/harness.h"

/* Enough repeats for a call to be learnt, and then posted. */
#define ROUNDS 4
#define WORKSPACE_BYTES (32 * MIB)

#define DNN(call) check_dnn(call, #call, __FILE__, __LINE__)
#define HOLDS(device, expected) check_floats(device, expected, LENGTH(expected), __FILE__, __LINE__)
#define UPLOAD(array) upload(array, sizeof(array))

/* Ends the case after a failure. */
void check_dnn(cudnnStatus_t status, const char *text, const char *file, int line);
void check_floats(const void *device, const float *expected, size_t count, const char *file,
                  int line);
void *upload(const void *bytes, size_t size);
void *zeros(size_t size);
void download(void *to, const void *device, size_t size);
/* Copies the bytes to just before a page that cannot be touched. */
void *at_page_end(const void *bytes, size_t size);
/* Skips the case on the simulated driver. */
cudnnHandle_t handle_new(void);
/* Packed, in NCHW order. */
cudnnTensorDescriptor_t tensor_new(cudnnDataType_t type, int n, int c, int h, int w);
/* A packed tensor of three dimensions, of floats. */
cudnnTensorDescriptor_t cube_new(int a, int b, int c);

/* One image of 4 by 4, a filter of 2 by 2, and their correlation times a scale. */
extern const float image[16], filter[4];
void correlate(float scale, float result[9]);

typedef cudnnBackendDescriptor_t Descriptor;

#define SET(descriptor, name, type, count, elements)                                               \
    DNN(cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, elements))
#define GET(descriptor, name, type, wanted, found, elements)                                       \
    DNN(cudnnBackendGetAttribute(descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, wanted, found,  \
                                 elements))
#define LINK(descriptor, name, other)                                                              \
    SET(descriptor, name, BACKEND_DESCRIPTOR, 1, &(Descriptor){other})

Descriptor descriptor_new(cudnnBackendDescriptorType_t type);
Descriptor finalized(Descriptor descriptor);
/* A finalized, packed tensor of floats. */
Descriptor operand_new(int64_t uid, const int64_t dims[4], bool by_value);
Descriptor pack_new(int64_t count, const int64_t *uids, void *const *pointers, void *workspace);

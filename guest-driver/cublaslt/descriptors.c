/* SPDX-License-Identifier: MIT */
/* Descriptors, which never leave the guest alone. Like NVIDIA's, a setter checks only the size. */
#include <stdlib.h>
#include <string.h>

#include "cublaslt-remote.h"
#include "protocol/cublaslt-attributes.h"

static cublasStatus_t start(const VgpuLtSchema *schema, void *descriptor, size_t size)
{
    if (!descriptor || size < schema->size)
        return CUBLAS_STATUS_ALLOC_FAILED;
    memcpy(descriptor, schema->defaults, schema->size);
    return CUBLAS_STATUS_SUCCESS;
}

static VgpuLtField field_of(const VgpuLtSchema *schema, unsigned attribute)
{
    return attribute < schema->n_fields ? schema->fields[attribute] : (VgpuLtField){0};
}

static cublasStatus_t set(VgpuLtField field, void *descriptor, const void *value, size_t size)
{
    if (!descriptor || !value || !field.size || size != field.size)
        return CUBLAS_STATUS_INVALID_VALUE;
    memcpy((char *)descriptor + field.offset, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

/* A size of 0 asks for the attribute's. */
static cublasStatus_t get(VgpuLtField field, const void *descriptor, void *value, size_t size,
                          size_t *written)
{
    if (!descriptor || !field.size || (size ? !value || size != field.size : !written))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (size)
        memcpy(value, (const char *)descriptor + field.offset, size);
    if (written)
        *written = field.size;
    return CUBLAS_STATUS_SUCCESS;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define DESCRIPTOR(Name, Attribute, schema)                                                        \
    _Static_assert(sizeof schema##_defaults <= sizeof(Name##Opaque_t), "it fits");                 \
    cublasStatus_t Name##SetAttribute(Name##_t descriptor, Attribute attribute, const void *value, \
                                      size_t size)                                                 \
    {                                                                                              \
        return set(field_of(&schema, attribute), descriptor, value, size);                         \
    }                                                                                              \
    cublasStatus_t Name##GetAttribute(Name##_t descriptor, Attribute attribute, void *value,       \
                                      size_t size, size_t *written)                                \
    {                                                                                              \
        return get(field_of(&schema, attribute), descriptor, value, size, written);                \
    }                                                                                              \
    cublasStatus_t Name##Destroy(Name##_t descriptor)                                              \
    {                                                                                              \
        free(descriptor);                                                                          \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }

DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t, vgpu_lt_layout)
DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t, vgpu_lt_operation)
DESCRIPTOR(cublasLtEmulationDesc, cublasLtEmulationDescAttributes_t, vgpu_lt_emulation)
DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t, vgpu_lt_preference)
DESCRIPTOR(cublasLtMatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t, vgpu_lt_transform)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)

/* Initializing fails only where the allocation has. */
#define CREATE(init, created, ...)                                                                 \
    ((created) ? init(*(created) = malloc(sizeof **(created)), ##__VA_ARGS__)                      \
               : CUBLAS_STATUS_INVALID_VALUE)

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t matLayout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld)
{
    VgpuLtLayout *layout = (void *)matLayout;
    cublasStatus_t status = start(&vgpu_lt_layout, layout, size);

    if (!status) {
        layout->type = type;
        layout->rows = rows;
        layout->columns = cols;
        layout->leading_dimension = ld;
    }
    return status;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    return CREATE(cublasLtMatrixLayoutInit, matLayout, type, rows, cols, ld);
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmulDesc, size_t size,
                                               cublasComputeType_t computeType,
                                               cudaDataType_t scaleType)
{
    VgpuLtOperation *operation = (void *)matmulDesc;
    cublasStatus_t status = start(&vgpu_lt_operation, operation, size);

    if (!status) {
        operation->compute_type = computeType;
        operation->scale_type = scaleType;
    }
    return status;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType)
{
    return CREATE(cublasLtMatmulDescInit, matmulDesc, computeType, scaleType);
}

cublasStatus_t cublasLtEmulationDescInit_internal(cublasLtEmulationDesc_t emulationDesc,
                                                  size_t size)
{
    return start(&vgpu_lt_emulation, emulationDesc, size);
}

cublasStatus_t cublasLtEmulationDescCreate(cublasLtEmulationDesc_t *emulationDesc)
{
    return CREATE(cublasLtEmulationDescInit, emulationDesc);
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t pref, size_t size)
{
    return start(&vgpu_lt_preference, pref, size);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref)
{
    return CREATE(cublasLtMatmulPreferenceInit, pref);
}

cublasStatus_t cublasLtMatrixTransformDescInit_internal(cublasLtMatrixTransformDesc_t transformDesc,
                                                        size_t size, cudaDataType scaleType)
{
    VgpuLtTransform *transform = (void *)transformDesc;
    cublasStatus_t status = start(&vgpu_lt_transform, transform, size);

    if (!status)
        transform->scale_type = scaleType;
    return status;
}

cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t *transformDesc,
                                                 cudaDataType scaleType)
{
    return CREATE(cublasLtMatrixTransformDescInit, transformDesc, scaleType);
}

/* SPDX-License-Identifier: MIT */
/* Builds the library's descriptors from the guest's, on the stack, and makes the call. */
#include "cublaslt-dispatch.h"
#include "protocol/cublaslt-attributes.h"

/* The host's library may be newer than the header, and need more room. */
typedef uint64_t Descriptor[128];

typedef struct Layouts {
    cublasLtMatrixLayout_t of[4];
    Descriptor room[4];
} Layouts;

typedef struct Product {
    Descriptor operation, emulation;
    Layouts layouts;
} Product;

#define CALL(function, ...)                                                                        \
    (cublaslt_host.function ? cublaslt_host.function(__VA_ARGS__) : CUBLAS_STATUS_NOT_SUPPORTED)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        cublasStatus_t tried_ = (call);                                                            \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

/* Sets only what the guest has changed, because an older library lacks some attributes. */
#define BUILD(Name, descriptor, schema, values, ...)                                               \
    do {                                                                                           \
        TRY(CALL(Name##Init_internal, (void *)(descriptor), sizeof(Descriptor), ##__VA_ARGS__));   \
        for (unsigned n_ = 0; (n_ = next_changed(&(schema), values, n_)) < (schema).n_fields;      \
             n_++)                                                                                 \
            TRY(CALL(Name##SetAttribute, (void *)(descriptor), n_,                                 \
                     (const char *)(values) + (schema).fields[n_].offset,                          \
                     (schema).fields[n_].size));                                                   \
    } while (0)

static unsigned next_changed(const VgpuLtSchema *schema, const void *values, unsigned attribute)
{
    for (; attribute < schema->n_fields; attribute++) {
        VgpuLtField field = schema->fields[attribute];

        if (memcmp((const char *)values + field.offset,
                   (const char *)schema->defaults + field.offset, field.size) != 0)
            break;
    }
    return attribute;
}

static cublasStatus_t build_layouts(Layouts *built, const VgpuLtLayouts *layouts)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(built->of); i++) {
        built->of[i] = layouts->present >> i & 1 ? (void *)built->room[i] : NULL;
        if (built->of[i])
            BUILD(cublasLtMatrixLayout, built->of[i], vgpu_lt_layout, &layouts->of[i], 0, 0, 0, 0);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t build_product(Product *built, const VgpuLtProduct *product,
                                    const VgpuLtAddresses *addresses)
{
    if (!product)
        return CUBLAS_STATUS_INVALID_VALUE;

    VgpuLtOperation operation = product->operation;

    if (addresses)
        operation.addresses = *addresses;
    if (operation.emulation) {
        BUILD(cublasLtEmulationDesc, built->emulation, vgpu_lt_emulation, &product->emulation);
        operation.emulation = (uintptr_t)built->emulation;
    }
    BUILD(cublasLtMatmulDesc, built->operation, vgpu_lt_operation, &operation,
          operation.compute_type, operation.scale_type);
    return build_layouts(&built->layouts, &product->layouts);
}

cublasStatus_t host_vgpuLtMatmul(cublasLtHandle_t handle, const VgpuLtProduct *product,
                                 const VgpuLtAddresses *addresses, cudaDataType scale_type,
                                 const void *alpha, const void *beta, const void *a, const void *b,
                                 const void *c, void *d, const cublasLtMatmulAlgo_t *algo,
                                 void *workspace, size_t workspace_size, cudaStream_t stream)
{
    Product built;
    cublasLtMatrixLayout_t *layout = built.layouts.of;

    TRY(build_product(&built, product, addresses));
    if (!addresses || scale_type != product->operation.scale_type)
        return CUBLAS_STATUS_INVALID_VALUE;
    return CALL(cublasLtMatmul, handle, (void *)built.operation, alpha, a, layout[0], b, layout[1],
                beta, c, layout[2], d, layout[3], algo, workspace, workspace_size, stream);
}

cublasStatus_t host_vgpuLtMatrixTransform(cublasLtHandle_t handle, const VgpuLtTransform *transform,
                                          const VgpuLtLayouts *layouts, cudaDataType scale_type,
                                          const void *alpha, const void *beta, const void *a,
                                          const void *b, void *c, cudaStream_t stream)
{
    Descriptor descriptor;
    Layouts built;

    if (!transform || !layouts || scale_type != transform->scale_type)
        return CUBLAS_STATUS_INVALID_VALUE;
    BUILD(cublasLtMatrixTransformDesc, descriptor, vgpu_lt_transform, transform, scale_type);
    TRY(build_layouts(&built, layouts));
    return CALL(cublasLtMatrixTransform, handle, (void *)descriptor, alpha, a, built.of[0], beta, b,
                built.of[1], c, built.of[2], stream);
}

cublasStatus_t host_vgpuLtHeuristic(cublasLtHandle_t handle, const VgpuLtProduct *product,
                                    const VgpuLtPreference *preference,
                                    const cublasLtMatmulAlgo_t *only, int capacity,
                                    cublasLtMatmulHeuristicResult_t *results, int *count)
{
    Product built;
    Descriptor wishes;
    cublasLtMatrixLayout_t *layout = built.layouts.of;

    if (!preference || capacity <= 0 || !results || !count)
        return CUBLAS_STATUS_INVALID_VALUE;
    TRY(build_product(&built, product, NULL));
    BUILD(cublasLtMatmulPreference, wishes, vgpu_lt_preference, preference);
    if (only)
        results->algo = *only;
    return CALL(cublasLtMatmulAlgoGetHeuristic, handle, (void *)built.operation, layout[0],
                layout[1], layout[2], layout[3], (void *)wishes, capacity, results, count);
}

cublasStatus_t host_vgpuLtCheck(cublasLtHandle_t handle, const VgpuLtProduct *product,
                                const cublasLtMatmulAlgo_t *algo,
                                cublasLtMatmulHeuristicResult_t *result)
{
    Product built;
    cublasLtMatrixLayout_t *layout = built.layouts.of;

    TRY(build_product(&built, product, NULL));
    return CALL(cublasLtMatmulAlgoCheck, handle, (void *)built.operation, layout[0], layout[1],
                layout[2], layout[3], algo, result);
}

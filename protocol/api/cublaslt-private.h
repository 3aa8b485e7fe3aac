/* SPDX-License-Identifier: MIT */
/*
 * A cuBLASLt descriptor is only a set of attributes, in memory that the program may own and copy.
 * So the guest keeps it there, as one of the structures below, and sends it with each call that
 * uses it. The worker builds the library's descriptor for that call alone.
 *
 * The structures have no padding, because their bytes go into signatures.
 */
#pragma once

#include <cublasLt.h>

#include "protocol/cuda-data-type.h"

typedef struct VgpuLtLayout {
    uint64_t rows, columns, leading_dimension, batch_stride, plane_offset;
    uint32_t type, order, batch_count, batch_mode;
} VgpuLtLayout;

typedef enum VgpuLtAddress {
    VGPU_LT_BIAS,
    VGPU_LT_AUX,
    VGPU_LT_A_SCALE,
    VGPU_LT_B_SCALE,
    VGPU_LT_C_SCALE,
    VGPU_LT_D_SCALE,
    VGPU_LT_D_OUT_SCALE,
    VGPU_LT_D_AMAX,
    VGPU_LT_AUX_SCALE,
    VGPU_LT_AUX_AMAX,
    VGPU_LT_ADDRESSES,
} VgpuLtAddress;

typedef struct VgpuLtAddresses {
    uint64_t of[VGPU_LT_ADDRESSES];
} VgpuLtAddresses;

typedef struct VgpuLtOperation {
    VgpuLtAddresses addresses;
    uint64_t emulation; /* the address of an emulation descriptor on the same side */
    uint64_t bias_stride, aux_leading_dimension, aux_stride, alpha_stride;
    uint32_t compute_type, scale_type, pointer_mode, a_op, b_op, c_op, fill_mode, epilogue;
    uint32_t sm_count, aux_type, bias_type;
    uint32_t a_scaling, b_scaling, c_scaling, d_scaling, d_out_scaling, aux_scaling;
    uint8_t fast_accumulation, unused[3];
} VgpuLtOperation;

typedef struct VgpuLtEmulation {
    uint64_t bit_count_address;
    uint32_t strategy, special_values, mantissa_control, max_bit_count, bit_offset, unused;
} VgpuLtEmulation;

typedef struct VgpuLtPreference {
    uint64_t max_workspace, implementations;
    uint32_t search_mode, reductions, a_alignment, b_alignment, c_alignment, d_alignment;
    uint32_t max_waves, unused;
} VgpuLtPreference;

typedef struct VgpuLtTransform {
    uint32_t scale_type, pointer_mode, a_op, b_op;
} VgpuLtTransform;

/* Layouts by their matrices. Bit N of `present` says that the program gave the Nth. */
typedef struct VgpuLtLayouts {
    VgpuLtLayout of[4];
    uint64_t present;
} VgpuLtLayouts;

/*
 * Each of the operation's addresses is reduced to its alignment, which is all that the choice of an
 * algorithm depends on. A signature then holds wherever the program puts its bias.
 */
typedef struct VgpuLtProduct {
    VgpuLtOperation operation;
    VgpuLtEmulation emulation; /* if operation.emulation, which is 0 or 1 here */
    VgpuLtLayouts layouts;
} VgpuLtProduct;

/* NVIDIA declares it without a prototype. */
cublasStatus_t cublasLtLoggerForceDisable(void); // NOLINT(readability-redundant-declaration)

cublasStatus_t vgpuLtVersions(size_t *library, size_t *runtime);
cublasStatus_t vgpuLtDisableCpuInstructions(unsigned mask, unsigned *previous);
cublasStatus_t vgpuLtMatmul(cublasLtHandle_t handle, const VgpuLtProduct *product,
                            const VgpuLtAddresses *addresses, cudaDataType scale_type,
                            const void *alpha, const void *beta, const void *a, const void *b,
                            const void *c, void *d, const cublasLtMatmulAlgo_t *algo,
                            void *workspace, size_t workspace_size, cudaStream_t stream);
cublasStatus_t vgpuLtMatrixTransform(cublasLtHandle_t handle, const VgpuLtTransform *transform,
                                     const VgpuLtLayouts *layouts, cudaDataType scale_type,
                                     const void *alpha, const void *beta, const void *a,
                                     const void *b, void *c, cudaStream_t stream);
/* `only` is the algorithm that the search is limited to, or NULL. */
cublasStatus_t vgpuLtHeuristic(cublasLtHandle_t handle, const VgpuLtProduct *product,
                               const VgpuLtPreference *preference, const cublasLtMatmulAlgo_t *only,
                               int capacity, cublasLtMatmulHeuristicResult_t *results, int *count);
cublasStatus_t vgpuLtCheck(cublasLtHandle_t handle, const VgpuLtProduct *product,
                           const cublasLtMatmulAlgo_t *algo,
                           cublasLtMatmulHeuristicResult_t *result);

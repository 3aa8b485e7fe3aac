/* SPDX-License-Identifier: MIT */
/* Where each attribute of a cuBLASLt descriptor lies in its structure, and how it starts. */
#pragma once

#include "protocol/api/cublaslt-private.h"

typedef struct VgpuLtField {
    uint8_t offset;
    uint8_t size; /* 0 where no attribute has the number */
} VgpuLtField;

typedef struct VgpuLtSchema {
    const void *defaults;
    size_t size;
    const VgpuLtField *fields; /* by attribute */
    unsigned n_fields;
} VgpuLtSchema;

#define VGPU_LT_FIELD(Type, member)                                                                \
    {                                                                                              \
        offsetof(Type, member), sizeof((Type *)0)->member                                          \
    }
#define VGPU_LT_SCHEMA(name)                                                                       \
    static const VgpuLtSchema name = {&name##_defaults, sizeof name##_defaults, name##_fields,     \
                                      sizeof name##_fields / sizeof *name##_fields}

#define FIELD(name, member) [CUBLASLT_MATRIX_LAYOUT_##name] = VGPU_LT_FIELD(VgpuLtLayout, member)
static const VgpuLtField vgpu_lt_layout_fields[] = {
    FIELD(TYPE, type),
    FIELD(ORDER, order),
    FIELD(ROWS, rows),
    FIELD(COLS, columns),
    FIELD(LD, leading_dimension),
    FIELD(BATCH_COUNT, batch_count),
    FIELD(STRIDED_BATCH_OFFSET, batch_stride),
    FIELD(PLANE_OFFSET, plane_offset),
    FIELD(BATCH_MODE, batch_mode),
};
#undef FIELD
static const VgpuLtLayout vgpu_lt_layout_defaults = {.batch_count = 1};
VGPU_LT_SCHEMA(vgpu_lt_layout);

#define FIELD(name, member) [CUBLASLT_MATMUL_DESC_##name] = VGPU_LT_FIELD(VgpuLtOperation, member)
static const VgpuLtField vgpu_lt_operation_fields[] = {
    FIELD(COMPUTE_TYPE, compute_type),
    FIELD(SCALE_TYPE, scale_type),
    FIELD(POINTER_MODE, pointer_mode),
    FIELD(TRANSA, a_op),
    FIELD(TRANSB, b_op),
    FIELD(TRANSC, c_op),
    FIELD(FILL_MODE, fill_mode),
    FIELD(EPILOGUE, epilogue),
    FIELD(BIAS_POINTER, addresses.of[VGPU_LT_BIAS]),
    FIELD(BIAS_BATCH_STRIDE, bias_stride),
    FIELD(EPILOGUE_AUX_POINTER, addresses.of[VGPU_LT_AUX]),
    FIELD(EPILOGUE_AUX_LD, aux_leading_dimension),
    FIELD(EPILOGUE_AUX_BATCH_STRIDE, aux_stride),
    FIELD(ALPHA_VECTOR_BATCH_STRIDE, alpha_stride),
    FIELD(SM_COUNT_TARGET, sm_count),
    FIELD(A_SCALE_POINTER, addresses.of[VGPU_LT_A_SCALE]),
    FIELD(B_SCALE_POINTER, addresses.of[VGPU_LT_B_SCALE]),
    FIELD(C_SCALE_POINTER, addresses.of[VGPU_LT_C_SCALE]),
    FIELD(D_SCALE_POINTER, addresses.of[VGPU_LT_D_SCALE]),
    FIELD(AMAX_D_POINTER, addresses.of[VGPU_LT_D_AMAX]),
    FIELD(EPILOGUE_AUX_DATA_TYPE, aux_type),
    FIELD(EPILOGUE_AUX_SCALE_POINTER, addresses.of[VGPU_LT_AUX_SCALE]),
    FIELD(EPILOGUE_AUX_AMAX_POINTER, addresses.of[VGPU_LT_AUX_AMAX]),
    FIELD(FAST_ACCUM, fast_accumulation),
    FIELD(BIAS_DATA_TYPE, bias_type),
    FIELD(A_SCALE_MODE, a_scaling),
    FIELD(B_SCALE_MODE, b_scaling),
    FIELD(C_SCALE_MODE, c_scaling),
    FIELD(D_SCALE_MODE, d_scaling),
    FIELD(EPILOGUE_AUX_SCALE_MODE, aux_scaling),
    FIELD(D_OUT_SCALE_POINTER, addresses.of[VGPU_LT_D_OUT_SCALE]),
    FIELD(D_OUT_SCALE_MODE, d_out_scaling),
    FIELD(EMULATION_DESCRIPTOR, emulation),
};
#undef FIELD
static const VgpuLtOperation vgpu_lt_operation_defaults = {
    .fill_mode = CUBLAS_FILL_MODE_FULL,
    .epilogue = CUBLASLT_EPILOGUE_DEFAULT,
    .aux_type = UINT32_MAX,
    .bias_type = UINT32_MAX,
};
VGPU_LT_SCHEMA(vgpu_lt_operation);

#define FIELD(name, member)                                                                        \
    [CUBLASLT_EMULATION_DESC_##name] = VGPU_LT_FIELD(VgpuLtEmulation, member)
static const VgpuLtField vgpu_lt_emulation_fields[] = {
    FIELD(STRATEGY, strategy),
    FIELD(SPECIAL_VALUES_SUPPORT, special_values),
    FIELD(FIXEDPOINT_MANTISSA_CONTROL, mantissa_control),
    FIELD(FIXEDPOINT_MAX_MANTISSA_BIT_COUNT, max_bit_count),
    FIELD(FIXEDPOINT_MANTISSA_BIT_OFFSET, bit_offset),
    FIELD(FIXEDPOINT_MANTISSA_BIT_COUNT_POINTER, bit_count_address),
};
#undef FIELD
static const VgpuLtEmulation vgpu_lt_emulation_defaults = {
    .special_values = CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT,
};
VGPU_LT_SCHEMA(vgpu_lt_emulation);

#define FIELD(name, member) [CUBLASLT_MATMUL_PREF_##name] = VGPU_LT_FIELD(VgpuLtPreference, member)
static const VgpuLtField vgpu_lt_preference_fields[] = {
    FIELD(SEARCH_MODE, search_mode),           FIELD(MAX_WORKSPACE_BYTES, max_workspace),
    FIELD(REDUCTION_SCHEME_MASK, reductions),  FIELD(MIN_ALIGNMENT_A_BYTES, a_alignment),
    FIELD(MIN_ALIGNMENT_B_BYTES, b_alignment), FIELD(MIN_ALIGNMENT_C_BYTES, c_alignment),
    FIELD(MIN_ALIGNMENT_D_BYTES, d_alignment), FIELD(MAX_WAVES_COUNT, max_waves),
    FIELD(IMPL_MASK, implementations),
};
#undef FIELD
static const VgpuLtPreference vgpu_lt_preference_defaults = {
    .implementations = UINT64_MAX,
    .reductions = CUBLASLT_REDUCTION_SCHEME_MASK,
    .a_alignment = 256,
    .b_alignment = 256,
    .c_alignment = 256,
    .d_alignment = 256,
};
VGPU_LT_SCHEMA(vgpu_lt_preference);

#define FIELD(name, member)                                                                        \
    [CUBLASLT_MATRIX_TRANSFORM_DESC_##name] = VGPU_LT_FIELD(VgpuLtTransform, member)
static const VgpuLtField vgpu_lt_transform_fields[] = {
    FIELD(SCALE_TYPE, scale_type),
    FIELD(POINTER_MODE, pointer_mode),
    FIELD(TRANSA, a_op),
    FIELD(TRANSB, b_op),
};
#undef FIELD
static const VgpuLtTransform vgpu_lt_transform_defaults = {0};
VGPU_LT_SCHEMA(vgpu_lt_transform);

/* SPDX-License-Identifier: MIT */
#pragma once

#include <library_types.h>
#include <stddef.h>

/* The bytes in one value; 0 for a type that is unknown or smaller than a byte. */
static inline size_t vgpu_data_type_size(cudaDataType type)
{
    switch (type) {
    case CUDA_R_8I:
    case CUDA_R_8U:
    case CUDA_R_8F_E4M3:
    case CUDA_R_8F_E5M2:
    case CUDA_R_8F_UE8M0:
        return 1;
    case CUDA_C_8I:
    case CUDA_C_8U:
    case CUDA_R_16I:
    case CUDA_R_16U:
    case CUDA_R_16F:
    case CUDA_R_16BF:
        return 2;
    case CUDA_C_16I:
    case CUDA_C_16U:
    case CUDA_C_16F:
    case CUDA_C_16BF:
    case CUDA_R_32I:
    case CUDA_R_32U:
    case CUDA_R_32F:
        return 4;
    case CUDA_C_32I:
    case CUDA_C_32U:
    case CUDA_C_32F:
    case CUDA_R_64I:
    case CUDA_R_64U:
    case CUDA_R_64F:
        return 8;
    case CUDA_C_64I:
    case CUDA_C_64U:
    case CUDA_C_64F:
        return 16;
    default:
        return 0;
    }
}

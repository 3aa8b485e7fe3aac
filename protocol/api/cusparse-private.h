/* SPDX-License-Identifier: MIT */
#pragma once

#include <cusparse.h>

#include "protocol/cuda-data-type.h"

/* An address that a descriptor holds, and gives back. */
typedef void *VgpuSparseAddress;

typedef struct VgpuSparseProperties {
    cusparseMatrixType_t type;
    cusparseFillMode_t fill_mode;
    cusparseDiagType_t diagonal;
    cusparseIndexBase_t index_base;
} VgpuSparseProperties;

cusparseStatus_t vgpuSparseProperties(cusparseMatDescr_t descriptor,
                                      VgpuSparseProperties *properties);
cusparseStatus_t vgpuSparseErrorString(cusparseStatus_t error, char *text, size_t capacity);

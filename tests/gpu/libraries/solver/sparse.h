/* SPDX-License-Identifier: MIT */
#pragma once

#include <cusparse.h>

#include "tests/gpu/libraries/solver/common.h"

#define AS_IS CUSPARSE_OPERATION_NON_TRANSPOSE
#define FROM_ZERO CUSPARSE_INDEX_BASE_ZERO
#define REAL CUDA_R_64F

/* In host pointer mode, on the default stream. It skips the case on the simulated driver. */
cusparseHandle_t sparse(void);

/* SPDX-License-Identifier: MIT */
/* The functions that return something other than a status. */
#include <string.h>

#include "cusparse-remote.h"
#include "guest-driver/cuda/library.h"

#define NAME(status)                                                                               \
    case CUSPARSE_STATUS_##status:                                                                 \
        return "CUSPARSE_STATUS_" #status

const char *cusparseGetErrorName(cusparseStatus_t status)
{
    switch (status) {
        NAME(SUCCESS);
        NAME(NOT_INITIALIZED);
        NAME(ALLOC_FAILED);
        NAME(INVALID_VALUE);
        NAME(ARCH_MISMATCH);
        NAME(MAPPING_ERROR);
        NAME(EXECUTION_FAILED);
        NAME(INTERNAL_ERROR);
        NAME(MATRIX_TYPE_NOT_SUPPORTED);
        NAME(ZERO_PIVOT);
        NAME(NOT_SUPPORTED);
        NAME(INSUFFICIENT_RESOURCES);
    }
    return "unrecognized error code";
}

/* Programs match the host's words. When the error is that the host is gone, the name serves. */
const char *cusparseGetErrorString(cusparseStatus_t status)
{
    char text[128] = "";
    const char *lasting = NULL;

    if (!post_vgpuSparseErrorString(status, text, sizeof text - 1))
        lasting = vgpu_library_intern(text, strlen(text) + 1);
    return lasting ? lasting : cusparseGetErrorName(status);
}

/* These getters cannot fail, so a bad descriptor has the defaults. */
static VgpuSparseProperties properties_of(cusparseMatDescr_t descriptor)
{
    VgpuSparseProperties properties = {0};

    post_vgpuSparseProperties(descriptor, &properties);
    return properties;
}

cusparseMatrixType_t cusparseGetMatType(cusparseMatDescr_t descrA)
{
    return properties_of(descrA).type;
}

cusparseFillMode_t cusparseGetMatFillMode(cusparseMatDescr_t descrA)
{
    return properties_of(descrA).fill_mode;
}

cusparseDiagType_t cusparseGetMatDiagType(cusparseMatDescr_t descrA)
{
    return properties_of(descrA).diagonal;
}

cusparseIndexBase_t cusparseGetMatIndexBase(cusparseMatDescr_t descrA)
{
    return properties_of(descrA).index_base;
}

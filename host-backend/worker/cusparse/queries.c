/* SPDX-License-Identifier: MIT */
/* Commands for the functions that return something other than a status. */
#include "cusparse-dispatch.h"

cusparseStatus_t host_vgpuSparseErrorString(cusparseStatus_t error, char *text, size_t capacity)
{
    if (!cusparse_host.cusparseGetErrorString)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    if (!text)
        return CUSPARSE_STATUS_INVALID_VALUE;
    g_strlcpy(text, cusparse_host.cusparseGetErrorString(error), capacity);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t host_vgpuSparseProperties(cusparseMatDescr_t descriptor,
                                           VgpuSparseProperties *properties)
{
    if (!cusparse_host.cusparseGetMatType || !cusparse_host.cusparseGetMatFillMode ||
        !cusparse_host.cusparseGetMatDiagType || !cusparse_host.cusparseGetMatIndexBase)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    if (!descriptor || !properties)
        return CUSPARSE_STATUS_INVALID_VALUE;
    *properties = (VgpuSparseProperties){
        .type = cusparse_host.cusparseGetMatType(descriptor),
        .fill_mode = cusparse_host.cusparseGetMatFillMode(descriptor),
        .diagonal = cusparse_host.cusparseGetMatDiagType(descriptor),
        .index_base = cusparse_host.cusparseGetMatIndexBase(descriptor),
    };
    return CUSPARSE_STATUS_SUCCESS;
}

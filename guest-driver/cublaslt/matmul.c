/* SPDX-License-Identifier: MIT */
/* The calls that use descriptors. Each is one command, which carries them. */
#include <stdbool.h>

#include "cublaslt-remote.h"
#include "protocol/address.h"

/* No kernel asks for more. */
#define MAX_ALIGNMENT 256

static VgpuLtLayouts gather(cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                            cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d)
{
    const VgpuLtLayout *given[] = {(void *)a, (void *)b, (void *)c, (void *)d};
    VgpuLtLayouts layouts = {0};

    for (unsigned i = 0; i < sizeof given / sizeof *given; i++) {
        if (given[i]) {
            layouts.of[i] = *given[i];
            layouts.present |= 1u << i;
        }
    }
    return layouts;
}

static uint64_t alignment_of(uint64_t address)
{
    return address ? UINT64_C(1) << __builtin_ctzll(address | MAX_ALIGNMENT) : 0;
}

static VgpuLtProduct describe(cublasLtMatmulDesc_t descriptor, VgpuLtLayouts layouts)
{
    VgpuLtProduct product = {.operation = *(VgpuLtOperation *)descriptor, .layouts = layouts};
    VgpuLtOperation *operation = &product.operation;

    for (unsigned i = 0; i < VGPU_LT_ADDRESSES; i++)
        operation->addresses.of[i] = alignment_of(operation->addresses.of[i]);
    if (operation->emulation) {
        product.emulation = *(VgpuLtEmulation *)vgpu_pointer(operation->emulation);
        operation->emulation = 1;
    }
    return product;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    if (!computeDesc)
        return CUBLAS_STATUS_INVALID_VALUE;

    VgpuLtProduct product = describe(computeDesc, gather(Adesc, Bdesc, Cdesc, Ddesc));
    VgpuLtAddresses addresses = ((VgpuLtOperation *)computeDesc)->addresses;

    return post_vgpuLtMatmul(lightHandle, &product, &addresses, product.operation.scale_type, alpha,
                             beta, A, B, C, D, algo, workspace, workspaceSizeInBytes, stream);
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t lightHandle,
                                       cublasLtMatrixTransformDesc_t transformDesc,
                                       const void *alpha, const void *A,
                                       cublasLtMatrixLayout_t Adesc, const void *beta,
                                       const void *B, cublasLtMatrixLayout_t Bdesc, void *C,
                                       cublasLtMatrixLayout_t Cdesc, cudaStream_t stream)
{
    const VgpuLtTransform *transform = (void *)transformDesc;
    VgpuLtLayouts layouts = gather(Adesc, Bdesc, Cdesc, NULL);

    if (!transform)
        return CUBLAS_STATUS_INVALID_VALUE;
    return post_vgpuLtMatrixTransform(lightHandle, transform, &layouts, transform->scale_type,
                                      alpha, beta, A, B, C, stream);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    if (!operationDesc || !preference || requestedAlgoCount <= 0 || !heuristicResultsArray ||
        !returnAlgoCount)
        return CUBLAS_STATUS_INVALID_VALUE;

    VgpuLtProduct product = describe(operationDesc, gather(Adesc, Bdesc, Cdesc, Ddesc));
    const VgpuLtPreference *wishes = (void *)preference;
    bool limited = wishes->search_mode == CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID;

    *returnAlgoCount = 0;
    return post_vgpuLtHeuristic(lightHandle, &product, wishes,
                                limited ? &heuristicResultsArray->algo : NULL, requestedAlgoCount,
                                heuristicResultsArray, returnAlgoCount);
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t lightHandle,
                                       cublasLtMatmulDesc_t operationDesc,
                                       cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                       cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                       const cublasLtMatmulAlgo_t *algo,
                                       cublasLtMatmulHeuristicResult_t *result)
{
    if (!operationDesc || !result)
        return CUBLAS_STATUS_INVALID_VALUE;

    VgpuLtProduct product = describe(operationDesc, gather(Adesc, Bdesc, Cdesc, Ddesc));
    cublasLtMatmulHeuristicResult_t checked;
    cublasStatus_t status = post_vgpuLtCheck(lightHandle, &product, algo, &checked);

    if (!status) {
        checked.algo = result->algo; /* this call leaves it alone */
        *result = checked;
    }
    return status;
}

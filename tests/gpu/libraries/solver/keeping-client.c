/* SPDX-License-Identifier: MIT */
/* Cases for vgpu in front of keeping-library.c. */
#include <cusolverDn.h>

#include "tests/gpu/libraries/solver/sparse.h"

CASE(host_workspace_is_whole_and_outlives_its_call)
{
    static const size_t sizes[] = {0, 1, 4097, 100, MIB, 40 * MIB, 8, 41 * MIB};
    char untouched = 0;

    for (size_t i = 0; i < LENGTH(sizes); i++)
        GOOD(cusolverDnXpotrf(NULL, NULL, CUBLAS_FILL_MODE_LOWER, i + 1, REAL, NULL, 1, REAL, NULL,
                              0, &untouched, sizes[i], NULL));
    EQUAL(untouched, 0);
}

REPEATED_CASE(size_follows_a_count_that_the_library_found)
{
    cusparseSpMatDescr_t coo;
    size_t size;

    GOOD(cusparseCreateCoo(&coo, N, N, 0, NULL, NULL, NULL, CUSPARSE_INDEX_32I, FROM_ZERO, REAL));
    GOOD(cusparseDenseToSparse_analysis(NULL, NULL, coo, 0, NULL));
    GOOD(cusparseSparseToDense_bufferSize(NULL, coo, NULL, 0, &size));
    EQUAL(size, round_number);
}

CASE(each_info_keeps_its_own_boost)
{
    cusparseHandle_t handle;
    csrilu02Info_t infos[2];
    int position = 0;

    GOOD(cusparseCreate(&handle));
    for (int i = 0; i < 2; i++) {
        GOOD(cusparseCreateCsrilu02Info(&infos[i]));
        GOOD(cusparseDcsrilu02_numericBoost(handle, infos[i], 1, &(double){10 + 10 * i},
                                            &(double){1 + i}));
    }
    for (int i = 0; i < 2; i++) {
        EQUAL(cusparseXcsrilu02_zeroPivot(handle, infos[i], &position), CUSPARSE_STATUS_ZERO_PIVOT);
        EQUAL(position, 11 + 11 * i);
    }
}

/* SPDX-License-Identifier: MIT */
#include "tests/gpu/libraries/solver/sparse.h"

#define BY_ROW CUSPARSE_DIRECTION_ROW
#define NO_LEVELS CUSPARSE_SOLVE_POLICY_NO_LEVEL
#define BLOCK 2
#define BLOCK_ROWS (N / BLOCK)
#define BLOCKS (BLOCK_ROWS * BLOCK_ROWS)

typedef struct Compressed {
    cusparseMatDescr_t descriptor;
    double *values;
    int *offsets, *columns;
} Compressed;

#define PARTS(m) (m).values, (m).offsets, (m).columns

static Compressed compressed_new(void)
{
    Compressed made = {NULL, zeros(sizeof matrix), zeros(sizeof row_offsets), zeros(sizeof matrix)};

    GOOD(cusparseCreateMatDescr(&made.descriptor));
    return made;
}

static Compressed csr_with(const double values[ENTRIES])
{
    Compressed csr = {NULL, upload(values, sizeof entries), UPLOAD(row_offsets),
                      UPLOAD(entry_columns)};

    GOOD(cusparseCreateMatDescr(&csr.descriptor));
    return csr;
}

static Compressed bsr_new(void)
{
    Compressed csr = csr_with(entries), bsr = compressed_new();
    int count = -1;

    GOOD(cusparseXcsr2bsrNnz(sparse(), BY_ROW, N, N, csr.descriptor, csr.offsets, csr.columns,
                             BLOCK, bsr.descriptor, bsr.offsets, &count));
    MUST(count == BLOCKS);
    GOOD(cusparseDcsr2bsr(sparse(), BY_ROW, N, N, csr.descriptor, PARTS(csr), BLOCK, bsr.descriptor,
                          PARTS(bsr)));
    return bsr;
}

static void check_ints(const int *device, const int *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EQUAL(int_at(device + i), expected[i]);
}

REPEATED_CASE(host_only_errors_have_names_and_words)
{
    cusparseStatus_t status = CUSPARSE_STATUS_INVALID_VALUE;

    CHECK(strcmp(cusparseGetErrorName(status), "CUSPARSE_STATUS_INVALID_VALUE") == 0);
    CHECK(strcmp(cusparseGetErrorString(status), "invalid value") == 0);
}

REPEATED_CASE(host_only_matrix_descriptor)
{
    cusparseMatDescr_t descriptor;

    GOOD(cusparseCreateMatDescr(&descriptor));
    EQUAL(cusparseGetMatType(descriptor), CUSPARSE_MATRIX_TYPE_GENERAL);
    GOOD(cusparseSetMatType(descriptor, CUSPARSE_MATRIX_TYPE_TRIANGULAR));
    EQUAL(cusparseGetMatType(descriptor), CUSPARSE_MATRIX_TYPE_TRIANGULAR);
    GOOD(cusparseSetMatFillMode(descriptor, CUSPARSE_FILL_MODE_UPPER));
    EQUAL(cusparseGetMatFillMode(descriptor), CUSPARSE_FILL_MODE_UPPER);
    EQUAL(cusparseGetMatDiagType(descriptor), CUSPARSE_DIAG_TYPE_NON_UNIT);
    GOOD(cusparseSetMatDiagType(descriptor, CUSPARSE_DIAG_TYPE_UNIT));
    EQUAL(cusparseGetMatDiagType(descriptor), CUSPARSE_DIAG_TYPE_UNIT);
    EQUAL(cusparseGetMatIndexBase(descriptor), FROM_ZERO);
    GOOD(cusparseSetMatIndexBase(descriptor, CUSPARSE_INDEX_BASE_ONE));
    EQUAL(cusparseGetMatIndexBase(descriptor), CUSPARSE_INDEX_BASE_ONE);
    GOOD(cusparseDestroyMatDescr(descriptor));
}

REPEATED_CASE(block_products)
{
    Compressed a = bsr_new();
    double *x = UPLOAD(solution), *y = zeros(sizeof product);

    GOOD(cusparseDbsrmv(sparse(), BY_ROW, AS_IS, BLOCK_ROWS, BLOCK_ROWS, BLOCKS, &(double){3},
                        a.descriptor, PARTS(a), BLOCK, x, &(double){0}, y));
    GOOD(cusparseDbsrmm(sparse(), BY_ROW, AS_IS, AS_IS, BLOCK_ROWS, 1, BLOCK_ROWS, BLOCKS,
                        &(double){7}, a.descriptor, PARTS(a), BLOCK, x, N, &(double){-2}, y, N));
    HOLDS(y, product);
}

REPEATED_CASE(block_triangular_system)
{
    Compressed a = bsr_new();
    double *x = zeros(sizeof solution);
    int size, position = 0;
    bsrsv2Info_t info;

    GOOD(cusparseCreateBsrsv2Info(&info));
    GOOD(cusparseSetMatFillMode(a.descriptor, CUSPARSE_FILL_MODE_LOWER));
    GOOD(cusparseDbsrsv2_bufferSize(sparse(), BY_ROW, AS_IS, BLOCK_ROWS, BLOCKS, a.descriptor,
                                    PARTS(a), BLOCK, info, &size));
    void *buffer = zeros(size);
    GOOD(cusparseDbsrsv2_analysis(sparse(), BY_ROW, AS_IS, BLOCK_ROWS, BLOCKS, a.descriptor,
                                  PARTS(a), BLOCK, info, NO_LEVELS, buffer));
    GOOD(cusparseDbsrsv2_solve(sparse(), BY_ROW, AS_IS, BLOCK_ROWS, BLOCKS, &(double){1},
                               a.descriptor, PARTS(a), BLOCK, info, UPLOAD(lower_product), x,
                               NO_LEVELS, buffer));
    GOOD(cusparseXbsrsv2_zeroPivot(sparse(), info, &position));
    EQUAL(position, -1);
    HOLDS(x, solution);
    GOOD(cusparseDestroyBsrsv2Info(info));
}

/* The last pivot of this matrix is 0. Returns what became of it. */
static double factor_singular_matrix(csrilu02Info_t info)
{
    Compressed a = csr_with((double[]){1, -1, -1, 2, -1, -1, 2, -1, -1, 1});
    int size;

    GOOD(cusparseDcsrilu02_bufferSize(sparse(), N, ENTRIES, a.descriptor, PARTS(a), info, &size));
    void *buffer = zeros(size);
    GOOD(cusparseDcsrilu02_analysis(sparse(), N, ENTRIES, a.descriptor, PARTS(a), info, NO_LEVELS,
                                    buffer));
    GOOD(cusparseDcsrilu02(sparse(), N, ENTRIES, a.descriptor, PARTS(a), info, NO_LEVELS, buffer));
    return double_at(a.values + ENTRIES - 1);
}

REPEATED_CASE(zero_pivot_comes_with_its_error)
{
    csrilu02Info_t info;
    int position = -1;

    GOOD(cusparseCreateCsrilu02Info(&info));
    NEAR(factor_singular_matrix(info), 0);
    EQUAL(cusparseXcsrilu02_zeroPivot(sparse(), info, &position), CUSPARSE_STATUS_ZERO_PIVOT);
    EQUAL(position, N - 1);
    GOOD(cusparseDestroyCsrilu02Info(info));
}

REPEATED_CASE(boost_is_used_by_a_later_call)
{
    double tolerance = 1e-3, boost = round_number;
    csrilu02Info_t info;

    GOOD(cusparseCreateCsrilu02Info(&info));
    GOOD(cusparseDcsrilu02_numericBoost(sparse(), info, 1, &tolerance, &boost));
    NEAR(factor_singular_matrix(info), boost);
    GOOD(cusparseDestroyCsrilu02Info(info));
}

REPEATED_CASE(sum_of_sparse_matrices)
{
    Compressed a = csr_with(entries), c = compressed_new();
    double alpha = 1 + round_number, beta = -round_number;
    int count = -1;
    size_t size;

    GOOD(cusparseDcsrgeam2_bufferSizeExt(sparse(), N, N, &alpha, a.descriptor, ENTRIES, PARTS(a),
                                         &beta, a.descriptor, ENTRIES, PARTS(a), c.descriptor,
                                         PARTS(c), &size));
    void *buffer = zeros(size);
    GOOD(cusparseXcsrgeam2Nnz(sparse(), N, N, a.descriptor, ENTRIES, a.offsets, a.columns,
                              a.descriptor, ENTRIES, a.offsets, a.columns, c.descriptor, c.offsets,
                              &count, buffer));
    EQUAL(count, ENTRIES);
    GOOD(cusparseDcsrgeam2(sparse(), N, N, &alpha, a.descriptor, ENTRIES, PARTS(a), &beta,
                           a.descriptor, ENTRIES, PARTS(a), c.descriptor, PARTS(c), buffer));
    HOLDS(c.values, entries);
}

REPEATED_CASE(sort_and_compress_coordinates)
{
    int *rows = UPLOAD(entry_columns), *columns = UPLOAD(entry_rows);
    int *order = zeros(sizeof entry_rows), *offsets = zeros(sizeof row_offsets);
    size_t size;

    GOOD(cusparseXcoosort_bufferSizeExt(sparse(), N, N, ENTRIES, rows, columns, &size));
    GOOD(cusparseCreateIdentityPermutation(sparse(), ENTRIES, order));
    GOOD(cusparseXcoosortByRow(sparse(), N, N, ENTRIES, rows, columns, order, zeros(size)));
    GOOD(cusparseXcoo2csr(sparse(), rows, ENTRIES, N, offsets, FROM_ZERO));
    check_ints(rows, entry_rows, ENTRIES);
    check_ints(offsets, row_offsets, N + 1);
}

REPEATED_CASE(tridiagonal_system)
{
    double *below = UPLOAD(((double[]){0, -1, -1, -1})),
           *diagonal = UPLOAD(((double[]){2, 2, 2, 2}));
    double *above = UPLOAD(((double[]){-1, -1, -1, 0})), *b = UPLOAD(product);
    size_t size;

    GOOD(cusparseDgtsv2_bufferSizeExt(sparse(), N, 1, below, diagonal, above, b, N, &size));
    GOOD(cusparseDgtsv2(sparse(), N, 1, below, diagonal, above, b, N, zeros(size)));
    HOLDS(b, solution);
}

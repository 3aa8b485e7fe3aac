/* SPDX-License-Identifier: MIT */
#include "tests/gpu/libraries/solver/sparse.h"

#define INDEX CUSPARSE_INDEX_32I

static const double one = 1, zero = 0;
static size_t size;

cusparseHandle_t sparse(void)
{
    static cusparseHandle_t handle;

    skip_if_simulated("cuSPARSE needs a real GPU");
    if (!handle)
        GOOD(cusparseCreate(&handle));
    GOOD(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));
    GOOD(cusparseSetStream(handle, NULL));
    return handle;
}

static cusparseSpMatDescr_t csr_of(int count, int *offsets, int *columns, double *values)
{
    cusparseSpMatDescr_t csr;

    GOOD(cusparseCreateCsr(&csr, N, N, count, offsets, columns, values, INDEX, INDEX, FROM_ZERO,
                           REAL));
    return csr;
}

static cusparseSpMatDescr_t csr_new(void)
{
    return csr_of(ENTRIES, UPLOAD(row_offsets), UPLOAD(entry_columns), UPLOAD(entries));
}

static cusparseDnVecDescr_t vector_of(double *values)
{
    cusparseDnVecDescr_t vector;

    GOOD(cusparseCreateDnVec(&vector, N, values, REAL));
    return vector;
}

static cusparseDnMatDescr_t dense_of(double *values, int columns)
{
    cusparseDnMatDescr_t dense;

    GOOD(cusparseCreateDnMat(&dense, N, columns, N, values, REAL, CUSPARSE_ORDER_COL));
    return dense;
}

static cusparseSpMatDescr_t lower_triangle_new(void)
{
    cusparseSpMatDescr_t csr = csr_new();
    cusparseFillMode_t mode = CUSPARSE_FILL_MODE_LOWER;

    GOOD(cusparseSpMatSetAttribute(csr, CUSPARSE_SPMAT_FILL_MODE, &mode, sizeof mode));
    return csr;
}

static int64_t count_of(cusparseSpMatDescr_t csr)
{
    int64_t rows, columns, count;

    GOOD(cusparseSpMatGetSize(csr, &rows, &columns, &count));
    return count;
}

static void check_product_times(const double *device, double factor)
{
    for (int i = 0; i < N; i++)
        NEAR(double_at(device + i), factor * product[i]);
}

REPEATED_CASE(host_only_descriptors_give_back_their_addresses)
{
    double *values = UPLOAD(entries), *other = UPLOAD(entries);
    cusparseSpMatDescr_t csr = csr_of(ENTRIES, UPLOAD(row_offsets), UPLOAD(entry_columns), values);
    cusparseConstDnVecDescr_t constant;
    const void *found;

    GOOD(cusparseConstSpMatGetValues(csr, &found));
    CHECK(found == values);
    GOOD(cusparseSpMatSetValues(csr, other));
    GOOD(cusparseConstSpMatGetValues(csr, &found));
    CHECK(found == other);
    EQUAL(count_of(csr), ENTRIES);
    GOOD(cusparseDestroySpMat(csr));

    GOOD(cusparseCreateConstDnVec(&constant, N, values, REAL));
    GOOD(cusparseConstDnVecGetValues(constant, &found));
    CHECK(found == values);
    GOOD(cusparseDestroyDnVec(constant));
    EQUAL(cusparseCreateConstDnVec(&constant, -1, values, REAL), CUSPARSE_STATUS_INVALID_VALUE);
}

REPEATED_CASE(host_only_attributes)
{
    cusparseSpMatDescr_t csr = csr_new();
    cusparseFillMode_t modes[] = {CUSPARSE_FILL_MODE_UPPER, CUSPARSE_FILL_MODE_LOWER}, found;

    for (size_t i = 0; i < LENGTH(modes); i++) {
        GOOD(cusparseSpMatSetAttribute(csr, CUSPARSE_SPMAT_FILL_MODE, &modes[i], sizeof found));
        GOOD(cusparseSpMatGetAttribute(csr, CUSPARSE_SPMAT_FILL_MODE, &found, sizeof found));
        EQUAL(found, modes[i]);
    }
}

static void check_spmv(cusparsePointerMode_t mode, const double *alpha, const double *beta)
{
    cusparseHandle_t handle = sparse();
    double *result = UPLOAD(product);
    cusparseDnVecDescr_t x = vector_of(UPLOAD(solution)), y = vector_of(result);
    cusparseSpMatDescr_t a = csr_new();

    GOOD(cusparseSetPointerMode(handle, mode));
    GOOD(cusparseSpMV_bufferSize(handle, AS_IS, alpha, a, x, beta, y, REAL, 0, &size));
    GOOD(cusparseSpMV(handle, AS_IS, alpha, a, x, beta, y, REAL, 0, zeros(size)));
    GOOD(cusparseDestroySpMat(a));
    GOOD(cusparseDestroyDnVec(x));
    GOOD(cusparseDestroyDnVec(y));
    check_product_times(result, round_number + 10);
}

REPEATED_CASE(spmv_with_scalars_anywhere)
{
    double scalars[] = {round_number, 10}, *on_device = UPLOAD(scalars);
    double *pinned = memcpy(pinned_new(sizeof scalars), scalars, sizeof scalars);

    check_spmv(CUSPARSE_POINTER_MODE_HOST, scalars, scalars + 1);
    check_spmv(CUSPARSE_POINTER_MODE_HOST, pinned, pinned + 1);
    check_spmv(CUSPARSE_POINTER_MODE_DEVICE, on_device, on_device + 1);
}

REPEATED_CASE(spmm_in_a_graph)
{
    cusparseHandle_t handle = sparse();
    double *result = zeros(sizeof product), alpha = round_number;
    cusparseDnMatDescr_t b = dense_of(UPLOAD(solution), 1), c = dense_of(result, 1);
    cusparseSpMatDescr_t a = csr_new();
    CUstream stream = stream_new(0);
    CUgraph graph;

    GOOD(cusparseSetStream(handle, stream));
    GOOD(cusparseSpMM_bufferSize(handle, AS_IS, AS_IS, &alpha, a, b, &one, c, REAL, 0, &size));
    void *buffer = zeros(size);
    GOOD(cusparseSpMM(handle, AS_IS, AS_IS, &alpha, a, b, &one, c, REAL, 0, buffer));
    check_product_times(result, round_number);

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    GOOD(cusparseSpMM(handle, AS_IS, AS_IS, &alpha, a, b, &one, c, REAL, 0, buffer));
    OK(cuStreamEndCapture(stream, &graph));
    alpha = NAN;
    run_graph(instantiate(graph), stream);
    check_product_times(result, 2 * round_number);
}

REPEATED_CASE(sampled_product)
{
    double *values = zeros(sizeof entries), *x = UPLOAD(solution);
    cusparseSpMatDescr_t c = csr_of(ENTRIES, UPLOAD(row_offsets), UPLOAD(entry_columns), values);
    cusparseDnMatDescr_t a = dense_of(x, 1), b = dense_of(x, 1);
    cusparseOperation_t turned = CUSPARSE_OPERATION_TRANSPOSE;

    GOOD(cusparseSDDMM_bufferSize(sparse(), AS_IS, turned, &one, a, b, &zero, c, REAL, 0, &size));
    void *buffer = zeros(size);
    GOOD(cusparseSDDMM_preprocess(sparse(), AS_IS, turned, &one, a, b, &zero, c, REAL, 0, buffer));
    GOOD(cusparseSDDMM(sparse(), AS_IS, turned, &one, a, b, &zero, c, REAL, 0, buffer));
    for (int i = 0; i < ENTRIES; i++)
        NEAR(double_at(values + i), solution[entry_rows[i]] * solution[entry_columns[i]]);
}

REPEATED_CASE(triangular_system)
{
    double *result = zeros(sizeof solution);
    cusparseDnVecDescr_t x = vector_of(UPLOAD(lower_product)), y = vector_of(result);
    cusparseSpMatDescr_t a = lower_triangle_new();
    cusparseSpSVDescr_t plan;

    GOOD(cusparseSpSV_createDescr(&plan));
    GOOD(cusparseSpSV_bufferSize(sparse(), AS_IS, &one, a, x, y, REAL, 0, plan, &size));
    GOOD(cusparseSpSV_analysis(sparse(), AS_IS, &one, a, x, y, REAL, 0, plan, zeros(size)));
    GOOD(cusparseSpSV_solve(sparse(), AS_IS, &one, a, x, y, REAL, 0, plan));
    HOLDS(result, solution);
    GOOD(cusparseSpSV_destroyDescr(plan));
}

REPEATED_CASE(triangular_systems)
{
    double *result = zeros(sizeof solution);
    cusparseDnMatDescr_t b = dense_of(UPLOAD(lower_product), 1), c = dense_of(result, 1);
    cusparseSpMatDescr_t a = lower_triangle_new();
    cusparseSpSMDescr_t plan;

    GOOD(cusparseSpSM_createDescr(&plan));
    GOOD(cusparseSpSM_bufferSize(sparse(), AS_IS, AS_IS, &one, a, b, c, REAL, 0, plan, &size));
    GOOD(cusparseSpSM_analysis(sparse(), AS_IS, AS_IS, &one, a, b, c, REAL, 0, plan, zeros(size)));
    GOOD(cusparseSpSM_solve(sparse(), AS_IS, AS_IS, &one, a, b, c, REAL, 0, plan));
    HOLDS(result, solution);
    GOOD(cusparseSpSM_destroyDescr(plan));
}

REPEATED_CASE(product_of_sparse_matrices)
{
    static const double square[] = {5, -4, 1, -4, 6, -4, 1, 1, -4, 6, -4, 1, -4, 5};
    cusparseHandle_t handle = sparse();
    int *offsets = zeros(sizeof row_offsets);
    double *values = zeros(sizeof square);
    cusparseSpMatDescr_t a = csr_new(), c = csr_of(0, offsets, NULL, NULL);
    cusparseSpGEMMDescr_t plan;

    GOOD(cusparseSpGEMM_createDescr(&plan));
    for (int step = 0; step < 2; step++)
        GOOD(cusparseSpGEMM_workEstimation(handle, AS_IS, AS_IS, &one, a, a, &zero, c, REAL, 0,
                                           plan, &size, step ? zeros(size) : NULL));
    for (int step = 0; step < 2; step++)
        GOOD(cusparseSpGEMM_compute(handle, AS_IS, AS_IS, &one, a, a, &zero, c, REAL, 0, plan,
                                    &size, step ? zeros(size) : NULL));
    MUST(count_of(c) == LENGTH(square));
    GOOD(cusparseCsrSetPointers(c, offsets, zeros(LENGTH(square) * sizeof(int)), values));
    GOOD(cusparseSpGEMM_copy(handle, AS_IS, AS_IS, &one, a, a, &zero, c, REAL, 0, plan));
    HOLDS(values, square);
    GOOD(cusparseSpGEMM_destroyDescr(plan));
}

/* The same calls, with the same arguments, find another count in each round. */
REPEATED_CASE(dense_to_sparse_and_back)
{
    double source[N * N] = {0}, *back = UPLOAD(matrix);
    int *offsets = zeros(sizeof row_offsets);

    for (int i = 0; i < round_number; i++)
        source[3 * i] = i + 1;
    cusparseDnMatDescr_t from = dense_of(UPLOAD(source), N), to = dense_of(back, N);
    cusparseSpMatDescr_t csr = csr_of(0, offsets, NULL, NULL);

    GOOD(cusparseDenseToSparse_bufferSize(sparse(), from, csr, 0, &size));
    void *buffer = zeros(size);
    GOOD(cusparseDenseToSparse_analysis(sparse(), from, csr, 0, buffer));
    EQUAL(count_of(csr), round_number);
    GOOD(cusparseCsrSetPointers(csr, offsets, zeros(sizeof entry_columns), zeros(sizeof entries)));
    GOOD(cusparseDenseToSparse_convert(sparse(), from, csr, 0, buffer));
    GOOD(cusparseSparseToDense_bufferSize(sparse(), csr, to, 0, &size));
    GOOD(cusparseSparseToDense(sparse(), csr, to, 0, zeros(size)));
    HOLDS(back, source);
}

REPEATED_CASE(dot_product_to_host_and_device)
{
    cusparseHandle_t handle = sparse();
    int indices[] = {1, 3};
    double values[] = {round_number, 10}, on_host = 0, *on_device = zeros(sizeof on_host);
    cusparseDnVecDescr_t y = vector_of(UPLOAD(solution));
    cusparseSpVecDescr_t x;

    GOOD(cusparseCreateSpVec(&x, N, 2, UPLOAD(indices), UPLOAD(values), INDEX, FROM_ZERO, REAL));
    GOOD(cusparseSpVV_bufferSize(handle, AS_IS, x, y, &on_host, REAL, &size));
    GOOD(cusparseSpVV(handle, AS_IS, x, y, &on_host, REAL, zeros(size)));
    NEAR(on_host, round_number * solution[1] + 10 * solution[3]);
    GOOD(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_DEVICE));
    GOOD(cusparseSpVV(handle, AS_IS, x, y, on_device, REAL, zeros(size)));
    NEAR(double_at(on_device), on_host);
}

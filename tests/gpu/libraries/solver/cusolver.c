/* SPDX-License-Identifier: MIT */
#include <cusolverDn.h>
#include <cusolverSp.h>

#include "tests/gpu/libraries/solver/common.h"

#define LOWER CUBLAS_FILL_MODE_LOWER
#define VECTORS CUSOLVER_EIG_MODE_VECTOR
#define NO_VECTORS CUSOLVER_EIG_MODE_NOVECTOR
#define REAL CUDA_R_64F

/* The arguments for the workspaces of a 64-bit function, and of its query. */
#define SIZES &on_device, &on_host
#define WORKSPACES zeros(on_device), on_device, pageable_new(on_host + 1), on_host

static size_t on_device, on_host;
static int lwork;

static cusolverDnHandle_t solver(void)
{
    static cusolverDnHandle_t handle;

    skip_if_simulated("cuSOLVER needs a real GPU");
    if (!handle)
        GOOD(cusolverDnCreate(&handle));
    return handle;
}

static cusolverDnParams_t params_new(void)
{
    cusolverDnParams_t params;

    GOOD(cusolverDnCreateParams(&params));
    return params;
}

static double *work(void)
{
    return zeros(lwork * sizeof(double));
}

static double *vector_new(void)
{
    return zeros(sizeof solution);
}

static double *matrix_new(void)
{
    return zeros(sizeof matrix);
}

static int *info_new(void)
{
    return upload(&(int){-99}, sizeof(int));
}

static void check_eigenvalues(const double *values)
{
    for (int i = 0; i < N; i++)
        NEAR(double_at(values + i), eigenvalue(i));
}

static void check_singular_values(const double *values)
{
    for (int i = 0; i < N; i++)
        NEAR(double_at(values + i), eigenvalue(N - 1 - i));
}

REPEATED_CASE(host_only_options_and_version)
{
    int version = 0, major = 0;
    syevjInfo_t options;

    GOOD(cusolverGetVersion(&version));
    GOOD(cusolverGetProperty(MAJOR_VERSION, &major));
    EQUAL(major, CUSOLVER_VER_MAJOR);
    EQUAL(version / 1000, major);
    GOOD(cusolverDnCreateSyevjInfo(&options));
    GOOD(cusolverDnXsyevjSetMaxSweeps(options, 20));
    GOOD(cusolverDnDestroySyevjInfo(options));
    GOOD(cusolverDnDestroyParams(params_new()));
}

REPEATED_CASE(handle_keeps_its_settings)
{
    CUstream stream = stream_new(0), found;
    cusolverDeterministicMode_t mode;
    cusolverDnHandle_t handle;

    solver();
    GOOD(cusolverDnCreate(&handle));
    GOOD(cusolverDnSetStream(handle, stream));
    GOOD(cusolverDnGetStream(handle, &found));
    CHECK(found == stream);
    GOOD(cusolverDnSetDeterministicMode(handle, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS));
    GOOD(cusolverDnGetDeterministicMode(handle, &mode));
    EQUAL(mode, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS);
    EQUAL(cusolverDnDpotrs(handle, LOWER, -1, 1, matrix_new(), N, vector_new(), N, info_new()),
          CUSOLVER_STATUS_INVALID_VALUE);
    GOOD(cusolverDnDestroy(handle));
}

/* In the last round a call that has been learnt meets a matrix that is not positive. */
REPEATED_CASE(cholesky)
{
    bool positive = round_number < 3;
    double *a = positive ? UPLOAD(matrix) : matrix_new(), *b = UPLOAD(product);
    int *info = info_new();

    GOOD(cusolverDnDpotrf_bufferSize(solver(), LOWER, N, a, N, &lwork));
    GOOD(cusolverDnDpotrf(solver(), LOWER, N, a, N, work(), lwork, info));
    EQUAL(int_at(info), !positive);
    if (positive) {
        GOOD(cusolverDnDpotrs(solver(), LOWER, N, 1, a, N, b, N, info));
        HOLDS(b, solution);
    }
}

REPEATED_CASE(cholesky_of_a_batch)
{
    double *a[] = {UPLOAD(matrix), UPLOAD(matrix)}, *b[] = {UPLOAD(product), UPLOAD(product)};
    double **factors = UPLOAD(a);
    int *info = zeros(2 * sizeof *info);

    GOOD(cusolverDnDpotrfBatched(solver(), LOWER, N, factors, N, info, 2));
    GOOD(cusolverDnDpotrsBatched(solver(), LOWER, N, 1, factors, N, UPLOAD(b), N, info, 2));
    HOLDS(b[0], solution);
    HOLDS(b[1], solution);
}

REPEATED_CASE(cholesky_64_bit)
{
    cusolverDnParams_t params = params_new();
    double *a = UPLOAD(matrix), *b = UPLOAD(product);

    GOOD(cusolverDnXpotrf_bufferSize(solver(), params, LOWER, N, REAL, a, N, REAL, SIZES));
    GOOD(cusolverDnXpotrf(solver(), params, LOWER, N, REAL, a, N, REAL, WORKSPACES, info_new()));
    GOOD(cusolverDnXpotrs(solver(), params, LOWER, N, 1, REAL, a, N, REAL, b, N, info_new()));
    GOOD(cusolverDnDestroyParams(params));
    HOLDS(b, solution);
}

REPEATED_CASE(lu_in_a_graph)
{
    double *a = UPLOAD(matrix), *b = UPLOAD(product);
    int *pivots = zeros(N * sizeof *pivots), *info = info_new();
    CUstream stream = stream_new(0);
    CUgraph graph;

    GOOD(cusolverDnSetStream(solver(), stream));
    GOOD(cusolverDnDgetrf_bufferSize(solver(), N, N, a, N, &lwork));
    GOOD(cusolverDnDgetrf(solver(), N, N, a, N, work(), pivots, info));
    GOOD(cusolverDnDgetrs(solver(), CUBLAS_OP_N, N, 1, a, N, pivots, b, N, info));
    HOLDS(b, solution);

    b = UPLOAD(product);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    GOOD(cusolverDnDgetrs(solver(), CUBLAS_OP_N, N, 1, a, N, pivots, b, N, info));
    OK(cuStreamEndCapture(stream, &graph));
    HOLDS(b, product);
    run_graph(instantiate(graph), stream);
    HOLDS(b, solution);
    GOOD(cusolverDnSetStream(solver(), NULL));
}

/* The transpose of Q takes the first column of the matrix to that of R. */
REPEATED_CASE(qr_64_bit)
{
    double *a = UPLOAD(matrix), *column = UPLOAD(matrix), *tau = vector_new();
    cusolverDnParams_t params = params_new();

    GOOD(cusolverDnXgeqrf_bufferSize(solver(), params, N, N, REAL, a, N, REAL, tau, REAL, SIZES));
    GOOD(cusolverDnXgeqrf(solver(), params, N, N, REAL, a, N, REAL, tau, REAL, WORKSPACES,
                          info_new()));
    GOOD(cusolverDnDormqr_bufferSize(solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, N, 1, N, a, N, tau,
                                     column, N, &lwork));
    GOOD(cusolverDnDormqr(solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, N, 1, N, a, N, tau, column, N,
                          work(), lwork, info_new()));
    NEAR(fabs(double_at(a)), sqrt(5));
    HOLDS(column, ((double[N]){double_at(a)}));
}

REPEATED_CASE(eigenvalues_64_bit)
{
    double *a = UPLOAD(matrix), *w = vector_new();
    cusolverDnParams_t params = params_new();

    GOOD(cusolverDnXsyevd_bufferSize(solver(), params, VECTORS, LOWER, N, REAL, a, N, REAL, w, REAL,
                                     SIZES));
    GOOD(cusolverDnXsyevd(solver(), params, VECTORS, LOWER, N, REAL, a, N, REAL, w, REAL,
                          WORKSPACES, info_new()));
    check_eigenvalues(w);
}

REPEATED_CASE(eigenvalues_by_jacobi)
{
    double *a = UPLOAD(matrix), *w = vector_new(), residual = -1;
    syevjInfo_t options;
    int sweeps = -1;

    GOOD(cusolverDnCreateSyevjInfo(&options));
    GOOD(cusolverDnXsyevjSetTolerance(options, 1e-12));
    GOOD(cusolverDnXsyevjSetMaxSweeps(options, 30));
    GOOD(cusolverDnDsyevj_bufferSize(solver(), VECTORS, LOWER, N, a, N, w, &lwork, options));
    GOOD(
        cusolverDnDsyevj(solver(), VECTORS, LOWER, N, a, N, w, work(), lwork, info_new(), options));
    check_eigenvalues(w);
    GOOD(cusolverDnXsyevjGetSweeps(solver(), options, &sweeps));
    GOOD(cusolverDnXsyevjGetResidual(solver(), options, &residual));
    CHECK(sweeps >= 0 && sweeps <= 30);
    NEAR(residual, 0);
    GOOD(cusolverDnDestroySyevjInfo(options));
}

REPEATED_CASE(eigenvalues_in_an_interval)
{
    double *a = UPLOAD(matrix), *w = vector_new(), low = 1, high = 1 + round_number;
    cusolverDnParams_t params = params_new();
    int64_t found = -1;

    GOOD(cusolverDnXsyevdx_bufferSize(solver(), params, VECTORS, CUSOLVER_EIG_RANGE_V, LOWER, N,
                                      REAL, a, N, &low, &high, 0, 0, &found, REAL, w, REAL, SIZES));
    GOOD(cusolverDnXsyevdx(solver(), params, VECTORS, CUSOLVER_EIG_RANGE_V, LOWER, N, REAL, a, N,
                           &low, &high, 0, 0, &found, REAL, w, REAL, WORKSPACES, info_new()));
    EQUAL(found, round_number);
    NEAR(double_at(w), eigenvalue(1));
}

/* It computes on the CPU too, in the host workspace. The real parts come first, in no order. */
REPEATED_CASE(eigenvalues_of_a_general_matrix)
{
    double *a = UPLOAD(matrix), *w = zeros(2 * sizeof solution), *right = matrix_new();
    cusolverDnParams_t params = params_new();
    double determinant = 1;

    GOOD(cusolverDnXgeev_bufferSize(solver(), params, NO_VECTORS, VECTORS, N, REAL, a, N, REAL, w,
                                    REAL, NULL, 1, REAL, right, N, REAL, SIZES));
    GOOD(cusolverDnXgeev(solver(), params, NO_VECTORS, VECTORS, N, REAL, a, N, REAL, w, REAL, NULL,
                         1, REAL, right, N, REAL, WORKSPACES, info_new()));
    for (int i = 0; i < N; i++)
        determinant *= double_at(w + i);
    NEAR(determinant, N + 1);
}

REPEATED_CASE(svd_by_jacobi)
{
    double *a = UPLOAD(matrix), *s = vector_new(), *u = matrix_new(), *v = matrix_new();
    gesvdjInfo_t options;

    GOOD(cusolverDnCreateGesvdjInfo(&options));
    GOOD(cusolverDnXgesvdjSetSortEig(options, 1));
    GOOD(cusolverDnDgesvdj_bufferSize(solver(), VECTORS, 0, N, N, a, N, s, u, N, v, N, &lwork,
                                      options));
    GOOD(cusolverDnDgesvdj(solver(), VECTORS, 0, N, N, a, N, s, u, N, v, N, work(), lwork,
                           info_new(), options));
    GOOD(cusolverDnDestroyGesvdjInfo(options));
    check_singular_values(s);
}

REPEATED_CASE(svd_with_a_residual_on_the_host)
{
    double *a = UPLOAD(matrix), *s = vector_new(), *u = matrix_new(), *v = matrix_new();
    double residuals[] = {-1, -1};

    GOOD(cusolverDnDgesvdaStridedBatched_bufferSize(solver(), VECTORS, N, N, N, a, N, N * N, s, N,
                                                    u, N, N * N, v, N, N * N, &lwork, 1));
    GOOD(cusolverDnDgesvdaStridedBatched(solver(), VECTORS, N, N, N, a, N, N * N, s, N, u, N, N * N,
                                         v, N, N * N, work(), lwork, info_new(), residuals, 1));
    check_singular_values(s);
    NEAR(residuals[0], 0);
    NEAR(residuals[1], -1);
}

REPEATED_CASE(svd_by_polar_decomposition)
{
    double *a = UPLOAD(matrix), *s = vector_new(), *u = matrix_new(), *v = matrix_new(), error = -1;
    cusolverDnParams_t params = params_new();

    GOOD(cusolverDnXgesvdp_bufferSize(solver(), params, VECTORS, 1, N, N, REAL, a, N, REAL, s, REAL,
                                      u, N, REAL, v, N, REAL, SIZES));
    GOOD(cusolverDnXgesvdp(solver(), params, VECTORS, 1, N, N, REAL, a, N, REAL, s, REAL, u, N,
                           REAL, v, N, REAL, WORKSPACES, info_new(), &error));
    check_singular_values(s);
    NEAR(error, 0);
}

REPEATED_CASE(refinement_counts_its_iterations)
{
    double *a = UPLOAD(matrix), *b = UPLOAD(product), *x = vector_new();
    int *pivots = zeros(N * sizeof *pivots), iterations = 9999;

    GOOD(cusolverDnDSgesv_bufferSize(solver(), N, 1, a, N, pivots, b, N, x, N, NULL, &on_device));
    GOOD(cusolverDnDSgesv(solver(), N, 1, a, N, pivots, b, N, x, N, zeros(on_device), on_device,
                          &iterations, info_new()));
    HOLDS(x, solution);
    CHECK(iterations != 9999);
}

REPEATED_CASE(sparse_system_with_a_descriptor_from_cusparse)
{
    cusolverSpHandle_t handle;
    cusparseMatDescr_t descriptor;
    double *x = vector_new();
    int singularity = 0;

    solver();
    GOOD(cusolverSpCreate(&handle));
    GOOD(cusparseCreateMatDescr(&descriptor));
    GOOD(cusolverSpDcsrlsvqr(handle, N, ENTRIES, descriptor, UPLOAD(entries), UPLOAD(row_offsets),
                             UPLOAD(entry_columns), UPLOAD(product), 1e-9, 0, x, &singularity));
    EQUAL(singularity, -1);
    HOLDS(x, solution);
    GOOD(cusparseDestroyMatDescr(descriptor));
    GOOD(cusolverSpDestroy(handle));
}

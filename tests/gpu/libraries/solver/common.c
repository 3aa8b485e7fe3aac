/* SPDX-License-Identifier: MIT */
#include "tests/gpu/libraries/solver/common.h"

#define TOLERANCE 1e-6

int round_number;

const double matrix[] = {2, -1, 0, 0, -1, 2, -1, 0, 0, -1, 2, -1, 0, 0, -1, 2};
const int row_offsets[] = {0, 2, 5, 8, 10};
const int entry_rows[] = {0, 0, 1, 1, 1, 2, 2, 2, 3, 3};
const int entry_columns[] = {0, 1, 0, 1, 2, 1, 2, 3, 2, 3};
const double entries[] = {2, -1, -1, 2, -1, -1, 2, -1, -1, 2};
const double solution[] = {1, 3, 2, 5};
const double product[] = {-1, 3, -4, 8};
const double lower_product[] = {2, 5, 1, 8};

double eigenvalue(int index)
{
    return 2 - 2 * cos((index + 1) * M_PI / (N + 1));
}

void check_success(int status, const char *text, const char *file, int line)
{
    check_equal(status, 0, text, file, line);
    if (status)
        give_up("success", file, line);
}

void check_near(double actual, double expected, const char *text, const char *file, int line)
{
    char claim[200];

    snprintf(claim, sizeof claim, "%s, %.9g, is near %.9g", text, actual, expected);
    check_equal(fabs(actual - expected) < TOLERANCE, true, claim, file, line);
}

void check_doubles(const void *device, const double *expected, size_t count, const char *file,
                   int line)
{
    for (size_t i = 0; i < count; i++)
        check_near(double_at((const double *)device + i), expected[i], "an element", file, line);
}

void *zeros(size_t size)
{
    return (void *)device_new(size ? size : 1);
}

void *upload(const void *bytes, size_t size)
{
    void *device = zeros(size);

    OK(cuMemcpyHtoD((CUdeviceptr)device, bytes, size));
    OK(cuCtxSynchronize());
    return device;
}

static void download(void *to, const void *device, size_t size)
{
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(to, (CUdeviceptr)device, size));
}

double double_at(const double *device)
{
    double value;

    download(&value, device, sizeof value);
    return value;
}

int int_at(const int *device)
{
    int value;

    download(&value, device, sizeof value);
    return value;
}

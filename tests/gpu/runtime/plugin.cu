/* SPDX-License-Identifier: MIT */
/* Device code that a test loads with dlopen. Only plugin_append is visible outside. */
#include "tests/gpu/kernels.cu"

extern "C" __attribute__((visibility("default"))) cudaError_t plugin_append(int *number, int digit)
{
    append_digit<<<1, 1>>>(number, digit);
    return cudaGetLastError();
}

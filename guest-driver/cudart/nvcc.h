/* SPDX-License-Identifier: MIT */
/* What nvcc's generated code calls. The toolkit's crt/ headers declare it for C++ only. */
#pragma once

#include "guest-driver/cudart/runtime.h"

#pragma GCC visibility push(default)

void **__cudaRegisterFatBinary(void *fat_binary);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);

/* Each of these three is passed further arguments, which say nothing that the image does not. */
void __cudaRegisterFunction(void **handle, const char *host, char *unused, const char *name);
void __cudaRegisterVar(void **handle, char *host, char *unused, const char *name);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *unused, const char *name);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                               size_t shared, cudaStream_t stream);
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                                    size_t shared, cudaStream_t stream);

#pragma GCC visibility pop

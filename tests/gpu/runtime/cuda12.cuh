/* SPDX-License-Identifier: MIT */
/* The cases are written for CUDA 13. This lets nvcc 12 build them, with its names for the calls. */
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#if CUDART_VERSION < 13000
static const cudaError_t bad_launch_shape = cudaErrorInvalidConfiguration;

#undef cuCtxCreate
#undef cudaStreamGetCaptureInfo
#define cuCtxCreate cuCtxCreate_v4
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2

static size_t failed_copy;
#define cudaMemcpyBatchAsync(to, from, sizes, count, how, firsts, ways, stream)                    \
    cudaMemcpyBatchAsync(to, (void **)(from), sizes, count, how, firsts, ways, &failed_copy, stream)
#define cudaMemcpy3DBatchAsync(count, copies, flags, stream)                                       \
    cudaMemcpy3DBatchAsync(count, copies, &failed_copy, flags, stream)
#else
static const cudaError_t bad_launch_shape = cudaErrorInvalidValue;
#endif

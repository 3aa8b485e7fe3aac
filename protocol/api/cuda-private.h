/* SPDX-License-Identifier: MIT */
/* The commands of the CUDA module that the driver API does not have, and their types. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Kernels. `function` is the wire handle of a CUfunction or a CUkernel. */

#define VGPU_MAX_ARGUMENT_BYTES 32768u
#define VGPU_MAX_PARAMS 8192u

typedef struct VgpuParam {
    uint16_t offset;
    uint16_t size;
} VgpuParam;

typedef struct VgpuFunctionInfo {
    uint32_t n_params;
    uint32_t argument_bytes;
    uint32_t needs_cluster;
} VgpuFunctionInfo;

typedef enum VgpuLaunchForm {
    VGPU_LAUNCH_PLAIN,
    VGPU_LAUNCH_COOPERATIVE,
    VGPU_LAUNCH_WITH_ATTRIBUTES,
} VgpuLaunchForm;

typedef struct VgpuLaunch {
    uint64_t function;
    CUstream stream;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint32_t form;
} VgpuLaunch;

/* Fills as many of `params` as there is room for. */
CUresult vgpuDescribeFunction(uint64_t function, VgpuFunctionInfo *info, VgpuParam *params,
                              uint32_t capacity);
CUresult vgpuFunctionName(uint64_t function, char *text, size_t capacity, size_t *size);
CUresult vgpuLaunch(const VgpuLaunch *launch, const void *arguments, uint32_t size,
                    const CUlaunchAttribute *attributes, uint32_t n_attributes);
/* The largest cluster if `largest`, or else how many clusters can be active. */
CUresult vgpuClusterOccupancy(int *result, uint32_t largest, const VgpuLaunch *launch,
                              const CUlaunchAttribute *attributes, uint32_t n_attributes);

/* Modules. An image may be followed by prelinked fat binaries, each at a multiple of 8. */

#define VGPU_MAX_JIT_OPTIONS 64u
#define VGPU_JIT_LOG_SIZE 32768u

/* The values of the options that name a log mean nothing: the logs are here. */
typedef struct VgpuJit {
    uint32_t count;
    CUjit_option options[VGPU_MAX_JIT_OPTIONS];
    uint64_t values[VGPU_MAX_JIT_OPTIONS];
    char info_log[VGPU_JIT_LOG_SIZE];
    char error_log[VGPU_JIT_LOG_SIZE];
} VgpuJit;

CUresult vgpuLoadModule(CUmodule *module, const void *image, size_t size, uint32_t prelinked,
                        VgpuJit *jit);
CUresult vgpuLoadLibrary(CUlibrary *library, const void *image, size_t size, uint32_t prelinked,
                         VgpuJit *jit);
CUresult vgpuLinkCreate(CUlinkState *state, VgpuJit *jit);
CUresult vgpuLinkAdd(CUlinkState state, CUjitInputType type, const void *data, size_t size,
                     const char *name, VgpuJit *jit);
CUresult vgpuLinkComplete(CUlinkState state, size_t *size);
/* The link's options and logs as they are now, and the start of its completed image. */
CUresult vgpuLinkRead(CUlinkState state, VgpuJit *jit, void *image, size_t size);

/* Copies. An end in host memory lies in a blob. */

typedef struct VgpuCopyEnd {
    CUmemorytype type;
    uint64_t address;
    CUarray array;
    CUcontext context;
    uint64_t x, y, z, level;
    uint64_t pitch, height;
} VgpuCopyEnd;

typedef enum VgpuCopyForm {
    VGPU_COPY_LINEAR,
    VGPU_COPY_2D,
    VGPU_COPY_3D,
    VGPU_COPY_3D_PEER,
} VgpuCopyForm;

typedef struct VgpuCopy {
    VgpuCopyEnd from, to;
    uint64_t width, height, depth;
    VgpuCopyForm form;
} VgpuCopy;

CUresult vgpuCopyBox(const VgpuCopy *copy, CUstream stream);
CUresult vgpuUpload(CUdeviceptr to, const void *data, size_t size, CUstream stream);
/* Returns when the copy is complete. */
CUresult vgpuDownload(void *data, CUdeviceptr from, size_t size, CUstream stream);

/* Each value starts with all bits set, so that the guest can tell how much the driver wrote. */
CUresult vgpuPointerAttributes(CUdeviceptr pointer, const CUpointer_attribute *attributes,
                               uint64_t *values, uint32_t count, uint32_t strict);
CUresult vgpuReadManaged(CUdeviceptr address, void *data, size_t size);
/* Stores the bytes of `after` that differ from `before`. */
CUresult vgpuMergeManaged(CUdeviceptr address, const void *before, const void *after, size_t size);

/* Graphs. What a node's parameters point to travels in `tail`, and a copy in `copy`. */

typedef enum VgpuNodeAction {
    VGPU_NODE_ADD,
    VGPU_NODE_SET,
    VGPU_NODE_SET_IN_EXEC,
} VgpuNodeAction;

CUresult vgpuWriteNode(VgpuNodeAction action, CUgraphNode *node, CUgraph graph, CUgraphExec exec,
                       const CUgraphNode *dependencies, const CUgraphEdgeData *edges,
                       size_t n_dependencies, CUgraphNodeParams *params, const VgpuCopy *copy,
                       const void *tail, size_t tail_size, CUgraph *bodies, uint32_t n_bodies);
/* The type in `params` says what the node must be. */
CUresult vgpuReadNode(CUgraphNode node, CUgraphNodeParams *params, VgpuCopy *copy, void *tail,
                      size_t capacity, size_t *tail_size);
CUresult vgpuCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                         CUgraph *graph, CUgraphNode *dependencies, CUgraphEdgeData *edges,
                         size_t capacity, size_t *count);
CUresult vgpuDescribeGraph(CUgraph graph, unsigned flags, char *text, size_t capacity,
                           size_t *size);

/* The new context is not made current: the guest keeps the stack. */
CUresult vgpuCreateContext(CUcontext *context, const CUexecAffinityParam *affinity, int n_affinity,
                           unsigned flags, CUdevice device);
CUresult vgpuErrorString(CUresult error, char *text, size_t capacity);

/* What the worker sends to the guest's callback thread. */
typedef struct VgpuCallbackMessage {
    uint64_t cookie;
    int64_t status;
} VgpuCallbackMessage;

/* What the worker gives the driver in place of the guest's functions. */
void vgpu_relay_host_function(void *cookie);
void vgpu_relay_stream_callback(CUstream stream, CUresult status, void *cookie);
void vgpu_relay_destructor(void *cookie);

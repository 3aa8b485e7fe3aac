/* SPDX-License-Identifier: MIT */
/* What the files of the CUDA backend share. They hold the commands that are not generated. */
#pragma once

#include "cuda-dispatch.h"
#include "host-backend/worker/handles.h"
#include "protocol/address.h"

/* Calls the host's driver, which may be too old to have the function. */
#define DRIVER(function, ...)                                                                      \
    (cuda_host.function ? cuda_host.function(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

/* Where a kernel's parameters lie among its packed arguments. Equal layouts are one object. */
typedef struct VgpuLayout {
    VgpuFunctionInfo info;
    VgpuParam params[];
} VgpuLayout;

/* `function` is a CUkernel if `is_kernel`. */
CUresult vgpu_layout_read(void *function, bool is_kernel, const VgpuLayout **layout);
/* The list that the driver takes, in scratch memory; NULL if the arguments are too short. */
void **vgpu_layout_unpack(const VgpuLayout *layout, const void *arguments, size_t size);

/* Whether each end that the driver would take for host memory lies in a blob. */
bool vgpu_copy_is_confined(const VgpuCopy *copy);

/* Answers a command that returns text or bytes: what fits, and the whole size. */
CUresult vgpu_return_bytes(void *to, size_t capacity, size_t *size, const void *from,
                           size_t length);

VgpuChoice vgpu_choose_devices(const char *list, GStrv *envp);

void vgpu_ipc_start(const char *tenant_dir);
void vgpu_ipc_stop(void);

/* SPDX-License-Identifier: MIT */
#include "guest-driver/cuda/jit.h"

CUresult vgpu_jit_pack(VgpuJitOptions *given, VgpuJit **jit)
{
    *jit = NULL;
    if (!given->count)
        return CUDA_SUCCESS;
    if (given->count > VGPU_MAX_JIT_OPTIONS || !given->options || !given->values)
        return CUDA_ERROR_INVALID_VALUE;
    *jit = calloc(1, sizeof **jit);
    if (!*jit)
        return CUDA_ERROR_OUT_OF_MEMORY;

    (*jit)->count = given->count;
    for (unsigned i = 0; i < given->count; i++) {
        (*jit)->options[i] = given->options[i];
        (*jit)->values[i] = (uintptr_t)given->values[i];
        if (given->options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES)
            given->info_capacity = (uint32_t)(*jit)->values[i];
        if (given->options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            given->error_capacity = (uint32_t)(*jit)->values[i];
    }
    return CUDA_SUCCESS;
}

static void copy_log(char *to, size_t capacity, const char *log)
{
    if (!to || !capacity)
        return;

    size_t length = strnlen(log, (capacity < VGPU_JIT_LOG_SIZE ? capacity : VGPU_JIT_LOG_SIZE) - 1);
    memcpy(to, log, length);
    to[length] = '\0';
}

void vgpu_jit_unpack(const VgpuJitOptions *given, VgpuJit *jit)
{
    for (unsigned i = 0; jit && i < given->count; i++) {
        switch (given->options[i]) {
        case CU_JIT_INFO_LOG_BUFFER:
            copy_log(given->values[i], given->info_capacity, jit->info_log);
            break;
        case CU_JIT_ERROR_LOG_BUFFER:
            copy_log(given->values[i], given->error_capacity, jit->error_log);
            break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        case CU_JIT_THREADS_PER_BLOCK:
        case CU_JIT_WALL_TIME:
            given->values[i] = vgpu_pointer(jit->values[i]);
            break;
        default:
            break;
        }
    }
    free(jit);
}

/* SPDX-License-Identifier: MIT */
/* What a caller hears of a command's status. cuda-policy.h has the rules. */
#include "guest-driver/cuda/driver.h"
#include "guest-driver/cuda/signature.h"

VGPU_THREAD_LOCAL CUstream vgpu_default_stream;

static CUresult as_cuda(int32_t status)
{
    static atomic_bool said;

    switch (status) {
    case VGPU_STATUS_LOST:
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    case VGPU_STATUS_BAD_HANDLE:
        return CUDA_ERROR_INVALID_HANDLE;
    case VGPU_STATUS_BAD_VALUE:
        return CUDA_ERROR_INVALID_VALUE;
    case VGPU_STATUS_NO_MEMORY:
        return CUDA_ERROR_OUT_OF_MEMORY;
    case VGPU_STATUS_UNSUPPORTED:
        if (!atomic_exchange(&said, true))
            vgpu_report("the program made a call that the host's CUDA driver or vgpu lacks; "
                        "upgrade them");
        return CUDA_ERROR_NOT_SUPPORTED;
    default:
        return (CUresult)status;
    }
}

/* After these, the driver fails the context's later calls too. */
static bool is_lasting(CUresult status)
{
    switch (status) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return false;
    }
}

static CUresult with_posted_failure(CUresult own)
{
    uint32_t opcode;
    int32_t status = vgpu_link_take_failure(&opcode);

    if (!status)
        return own;

    /* A library's code means nothing to a caller of CUDA. */
    bool is_cuda = opcode >> 16 == VGPU_MODULE_cuda;
    CUresult posted = is_cuda ? as_cuda(status) : CUDA_ERROR_UNKNOWN;
    if (!is_cuda)
        vgpu_memo_distrust();
    if (!is_cuda || !is_lasting(posted))
        vgpu_report("%s had returned when it failed with code %d; this wait reports that",
                    vgpu_command_name(opcode), is_cuda ? (int)posted : status);
    return own ? own : posted;
}

CUresult vgpu_policy_translate(int32_t status, bool sync)
{
    CUresult result = as_cuda(status);
    bool synchronized = sync && result != CUDA_ERROR_NOT_READY;

    if (synchronized)
        result = with_posted_failure(result);
    if (vgpu_current && is_lasting(result))
        vgpu_current->healthy = false;
    if (synchronized && !result && vgpu_n_variables)
        vgpu_variables_fetch();
    return result;
}

/* SPDX-License-Identifier: MIT */
#include "opencl-policy.h"

atomic_uint open_user_events;
atomic_bool commands_have_failed;

int32_t translate_status(int32_t status, bool sync)
{
    uint32_t opcode;

    if (!status && sync) {
        status = vgpu_link_take_failure(&opcode);
        if (status)
            commands_have_failed = true;
    }
    switch (status) {
    case VGPU_STATUS_LOST:
        return CL_OUT_OF_RESOURCES;
    case VGPU_STATUS_BAD_HANDLE:
    case VGPU_STATUS_BAD_VALUE:
        return CL_INVALID_VALUE;
    case VGPU_STATUS_NO_MEMORY:
        return CL_OUT_OF_HOST_MEMORY;
    case VGPU_STATUS_UNSUPPORTED:
        return CL_INVALID_OPERATION;
    default:
        return status;
    }
}

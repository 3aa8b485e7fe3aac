/* SPDX-License-Identifier: MIT */
/* Choosing a copy's way. */
#include "guest-driver/cuda/copy.h"

#include "guest-driver/cuda/callbacks.h"
#include "guest-driver/cuda/capture.h"
#include "guest-driver/cuda/host-memory.h"

/* The address alone says what an end is, as it does natively under unified addressing. */
static CUresult plan_end(VgpuCopyPlan *plan, VgpuCopyEnd *end, VgpuAllocation *memory)
{
    VgpuRange span;

    if (end->type == CU_MEMORYTYPE_ARRAY) {
        *memory = (VgpuAllocation){.kind = VGPU_MEMORY_DEVICE};
        return CUDA_SUCCESS;
    }
    if (!end->type || end->type > CU_MEMORYTYPE_UNIFIED || !end->address ||
        !vgpu_copy_span(&plan->copy, end, &span))
        return CUDA_ERROR_INVALID_VALUE;
    *memory = vgpu_allocation_at(span.start);

    bool inside = vgpu_range_holds(memory->range, span.start, span.size);
    if (memory->kind == VGPU_MEMORY_DEVICE) {
        plan->certain &= inside;
        end->type = CU_MEMORYTYPE_DEVICE;
        /* The driver sees a staged copy only in pieces, each of which may be valid. */
        return inside || !memory->bounded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    }
    if (memory->kind == VGPU_MEMORY_PAGEABLE ? end->type == CU_MEMORYTYPE_DEVICE : !inside)
        return CUDA_ERROR_INVALID_VALUE;
    if (memory->registration && vgpu_registered_alias(memory, span.start)) {
        end->address += vgpu_registered_alias(memory, span.start) - span.start;
        memory->kind = VGPU_MEMORY_PINNED;
    }
    end->type = CU_MEMORYTYPE_HOST;
    return CUDA_SUCCESS;
}

CUresult vgpu_copy_plan(const VgpuCopy *copy, VgpuCopyPlan *plan)
{
    plan->copy = *copy;
    plan->certain = copy->form == VGPU_COPY_LINEAR;
    TRY(plan_end(plan, &plan->copy.from, &plan->from));
    return plan_end(plan, &plan->copy.to, &plan->to);
}

CUresult vgpu_copy_issue(const VgpuCopy *copy, CUstream stream, bool certain)
{
    CUdeviceptr to = copy->to.address + copy->to.x, from = copy->from.address + copy->from.x;
    bool to_host = copy->to.type == CU_MEMORYTYPE_HOST;
    bool from_host = copy->from.type == CU_MEMORYTYPE_HOST;
    size_t size = copy->width;

    if (copy->form != VGPU_COPY_LINEAR)
        return remote_vgpuCopyBox(copy, stream);
    /* The driver may block in this one, which a posted command must not. */
    if (to_host && from_host)
        return remote_cuMemcpyAsync(to, from, size, stream);
    if (to_host)
        return (certain ? post_cuMemcpyDtoHAsync_v2
                        : remote_cuMemcpyDtoHAsync_v2)(vgpu_pointer(to), from, size, stream);
    if (from_host)
        return (certain ? post_cuMemcpyHtoDAsync_v2
                        : remote_cuMemcpyHtoDAsync_v2)(to, vgpu_pointer(from), size, stream);
    return (certain ? post_cuMemcpyDtoDAsync_v2 : remote_cuMemcpyDtoDAsync_v2)(to, from, size,
                                                                               stream);
}

VgpuCopyEnd vgpu_dense_end(const VgpuCopy *copy, const void *memory)
{
    return (VgpuCopyEnd){
        .type = CU_MEMORYTYPE_HOST,
        .address = (uintptr_t)memory,
        .pitch = copy->width,
        .height = copy->height,
    };
}

static void *row_of(const VgpuCopyEnd *end, uint64_t y, uint64_t z)
{
    uint64_t offset = 0;

    vgpu_copy_offset(end, 0, y, z, &offset);
    return vgpu_pointer(end->address + offset);
}

void vgpu_copy_on_cpu(const VgpuCopy *copy)
{
    bool dense = copy->from.pitch == copy->width && copy->to.pitch == copy->width;
    uint64_t rows = dense ? copy->height : 1;

    for (uint64_t z = 0; z < copy->depth; z++)
        for (uint64_t y = 0; y < copy->height; y += rows)
            vgpu_parallel_copy(row_of(&copy->to, y, z), row_of(&copy->from, y, z),
                               rows * copy->width);
}

static CUresult copy_private(const VgpuCopyPlan *plan, CUstream stream, VgpuCopyMode mode)
{
    bool pageable =
        plan->from.kind == VGPU_MEMORY_PAGEABLE || plan->to.kind == VGPU_MEMORY_PAGEABLE;
    bool uploads = plan->to.kind == VGPU_MEMORY_DEVICE, captured;

    TRY(vgpu_stream_is_captured(stream, &captured));
    if (mode == VGPU_COPY_ASYNC && (captured || !pageable))
        return vgpu_copy_ordered(plan, stream, captured);
    if (captured)
        return remote_cuStreamSynchronize(stream); /* which fails, as the copy must */

    if (!uploads && plan->from.kind != VGPU_MEMORY_DEVICE) {
        TRY(remote_cuStreamSynchronize(stream));
        vgpu_copy_on_cpu(&plan->copy);
        return CUDA_SUCCESS;
    }
    /* Only a callback can still be writing to the source. */
    if (uploads && mode == VGPU_COPY_SYNC && vgpu_callbacks_used())
        TRY(remote_cuStreamSynchronize(stream));
    TRY(vgpu_copy_staged(plan, stream));
    return uploads && mode == VGPU_COPY_SYNC ? remote_cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

/* Not only host ends: a __managed__ variable and registered memory have device pointers. */
static bool is_seen(const VgpuCopyEnd *end)
{
    return end->type != CU_MEMORYTYPE_ARRAY && vgpu_host_sees(end->address);
}

/* Managed memory is host memory to the driver, and it blocks in a copy within that. */
static bool would_block_unlike_native(const VgpuCopyPlan *plan)
{
    return plan->copy.from.type == CU_MEMORYTYPE_HOST && plan->copy.to.type == CU_MEMORYTYPE_HOST &&
           (plan->from.kind == VGPU_MEMORY_MANAGED || plan->to.kind == VGPU_MEMORY_MANAGED);
}

CUresult vgpu_copy(const VgpuCopy *copy, CUstream stream, VgpuCopyMode mode)
{
    VgpuCopyPlan plan;

    TRY(vgpu_require_context());
    if (vgpu_copy_is_empty(copy))
        return CUDA_SUCCESS;
    TRY(vgpu_copy_plan(copy, &plan));
    if (vgpu_is_private(&plan.from) || vgpu_is_private(&plan.to))
        return copy_private(&plan, stream, mode);
    if (mode == VGPU_COPY_ASYNC && would_block_unlike_native(&plan) && !vgpu_active_captures)
        return vgpu_copy_ordered(&plan, stream, false);

    TRY(vgpu_copy_issue(&plan.copy, stream, plan.certain));
    return mode == VGPU_COPY_SYNC && (is_seen(&plan.copy.from) || is_seen(&plan.copy.to))
               ? remote_cuStreamSynchronize(stream)
               : CUDA_SUCCESS;
}

CUresult vgpu_copy_linear(CUdeviceptr to, CUmemorytype to_type, CUdeviceptr from,
                          CUmemorytype from_type, size_t size, CUstream stream, VgpuCopyMode mode)
{
    VgpuCopy copy = {
        .from = {.type = from_type, .address = from},
        .to = {.type = to_type, .address = to},
        .width = size,
        .height = 1,
        .depth = 1,
        .form = VGPU_COPY_LINEAR,
    };

    return vgpu_copy(&copy, stream, mode);
}

/* SPDX-License-Identifier: MIT */
/* Copies of rectangles and boxes, and copies with arrays. All become the driver's 3D copy. */
#include "guest-driver/cudart/copy.h"
#include "guest-driver/cudart/format.h"

RT_DECLARE_PER_THREAD(cuMemcpy3D_v2);
RT_DECLARE_PER_THREAD(cuMemcpy3DPeer);

/* One end of a copy, laid out as each half of a CUDA_MEMCPY3D and a CUDA_MEMCPY3D_PEER is. */
typedef struct {
    size_t x_bytes, y, z, level;
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    CUcontext context;
    size_t pitch, height;
} End;

typedef union {
    struct {
        End src, dst;
        size_t width_bytes, height, depth;
    };
    CUDA_MEMCPY3D plain;
    CUDA_MEMCPY3D_PEER peer;
} Copy;

#define SAME(ours, theirs)                                                                         \
    (RT_SAME_FIELD(Copy, ours, CUDA_MEMCPY3D, theirs) &&                                           \
     RT_SAME_FIELD(Copy, ours, CUDA_MEMCPY3D_PEER, theirs))
/* NOLINTBEGIN(bugprone-macro-parentheses): `end` is a member's name */
#define SAME_END(end)                                                                              \
    (SAME(end.x_bytes, end##XInBytes) && SAME(end.y, end##Y) && SAME(end.z, end##Z) &&             \
     SAME(end.type, end##MemoryType) && SAME(end.host, end##Host) &&                               \
     SAME(end.device, end##Device) && SAME(end.array, end##Array) &&                               \
     SAME(end.pitch, end##Pitch) && SAME(end.height, end##Height) &&                               \
     RT_SAME_FIELD(Copy, end.context, CUDA_MEMCPY3D_PEER, end##Context))
/* NOLINTEND(bugprone-macro-parentheses) */

_Static_assert(SAME_END(src) && SAME_END(dst) && SAME(width_bytes, WidthInBytes) &&
                   SAME(height, Height) && SAME(depth, Depth),
               "a Copy is the driver's");

static End in_memory(const void *pointer, size_t pitch)
{
    return (End){.host = pointer, .pitch = pitch};
}

static End in_array(cudaArray_const_t array, size_t x_bytes, size_t y)
{
    return (End){.type = CU_MEMORYTYPE_ARRAY, .array = (CUarray)array, .x_bytes = x_bytes, .y = y};
}

static bool is_array(const End *end)
{
    return end->type == CU_MEMORYTYPE_ARRAY;
}

static bool is_empty(const Copy *copy)
{
    return !copy->width_bytes || !copy->height || !copy->depth;
}

/* Checks an end that is in memory, and tells the driver which memory that is. */
static RtStatus complete_end(End *end, const Copy *copy, CUmemorytype type)
{
    if (is_array(end))
        return cudaSuccess;
    /* One row needs no pitch and one slice no height, but the driver wants both. */
    if (end->pitch < end->x_bytes + copy->width_bytes) {
        if (copy->height > 1 || copy->depth > 1 || end->y || end->z)
            return end->pitch < copy->width_bytes ? cudaErrorInvalidPitchValue
                                                  : cudaErrorInvalidValue;
        end->pitch = end->x_bytes + copy->width_bytes;
    }
    if (end->height < end->y + copy->height && copy->depth <= 1 && !end->z)
        end->height = end->y + copy->height;
    end->type = type;
    if (type != CU_MEMORYTYPE_HOST) {
        end->device = (CUdeviceptr)end->host;
        end->host = NULL;
    }
    return cudaSuccess;
}

static RtStatus complete(Copy *copy, enum cudaMemcpyKind kind)
{
    static const CUmemorytype types[][2] = {
        [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
        [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
        [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
        [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
        [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
    };

    if (kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    RT_TRY(complete_end(&copy->src, copy, types[kind][0]));
    return complete_end(&copy->dst, copy, types[kind][1]);
}

static RtStatus issue(const Copy *copy, RtOrder order)
{
    if (is_empty(copy))
        return cudaSuccess;
    return RT_ISSUE(order, cuMemcpy3D_v2, cuMemcpy3DAsync, &copy->plain);
}

static RtStatus copy_rectangle(End dst, End src, size_t width, size_t height,
                               enum cudaMemcpyKind kind, RtOrder order)
{
    Copy copy = {.src = src, .dst = dst, .width_bytes = width, .height = height, .depth = 1};

    if (is_empty(&copy))
        return cudaSuccess;
    if ((is_array(&src) && (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice)) ||
        (is_array(&dst) && (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)))
        return cudaErrorInvalidMemcpyDirection;
    RT_TRY(complete(&copy, kind));
    return issue(&copy, order);
}

RtStatus rt_cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind, RtOrder order)
{
    return copy_rectangle(in_memory(dst, dpitch), in_memory(src, spitch), width, height, kind,
                          order);
}

RtStatus rt_cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                                size_t spitch, size_t width, size_t height,
                                enum cudaMemcpyKind kind, RtOrder order)
{
    return copy_rectangle(in_array(dst, wOffset, hOffset), in_memory(src, spitch), width, height,
                          kind, order);
}

RtStatus rt_cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height,
                                  enum cudaMemcpyKind kind, RtOrder order)
{
    return copy_rectangle(in_memory(dst, dpitch), in_array(src, wOffset, hOffset), width, height,
                          kind, order);
}

RtStatus rt_cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, enum cudaMemcpyKind kind,
                                     RtOrder order)
{
    return copy_rectangle(in_array(dst, wOffsetDst, hOffsetDst),
                          in_array(src, wOffsetSrc, hOffsetSrc), width, height, kind, order);
}

/* A run of bytes wraps around an array's rows: a partial row, whole rows, and a partial row. */
static RtStatus copy_run(End array, const char *memory, size_t count, bool to_array,
                         enum cudaMemcpyKind kind, RtOrder order)
{
    RtBlock block;
    size_t row;

    RT_TRY(rt_array_block(array.array, &block, &row));
    if (array.x_bytes >= row)
        return cudaErrorInvalidValue;
    while (count) {
        size_t width = count < row - array.x_bytes ? count : row - array.x_bytes;
        size_t height = width == row ? count / row : 1;
        End other = in_memory(memory, width);

        RT_TRY(to_array ? copy_rectangle(array, other, width, height, kind, order)
                        : copy_rectangle(other, array, width, height, kind, order));
        memory += width * height;
        count -= width * height;
        array.x_bytes = 0;
        array.y += height;
    }
    return cudaSuccess;
}

RtStatus rt_cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                              size_t count, enum cudaMemcpyKind kind, RtOrder order)
{
    return copy_run(in_array(dst, wOffset, hOffset), src, count, true, kind, order);
}

RtStatus rt_cudaMemcpyFromArray(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, enum cudaMemcpyKind kind, RtOrder order)
{
    return copy_run(in_array(src, wOffset, hOffset), dst, count, false, kind, order);
}

/* The two arrays' rows need not line up, so the bytes pass through linear memory. */
RtStatus rt_cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                   cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                   size_t count, enum cudaMemcpyKind kind, RtOrder order)
{
    void *between;

    if (kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (!count)
        return cudaSuccess;
    RT_TRY(rt_cudaMalloc(&between, count));
    RtStatus status =
        rt_cudaMemcpyFromArray(between, src, wOffsetSrc, hOffsetSrc, count, kind, order);
    if (!status)
        status = rt_cudaMemcpyToArray(dst, wOffsetDst, hOffsetDst, between, count, kind, order);
    RtStatus freed = cuMemFree((CUdeviceptr)between);
    return status ?: freed;
}

/* The units of one end of a 3D copy, and of its extent, which an array at either end decides. */
static RtStatus units(const End *end, RtBlock *own, RtBlock *extent)
{
    *own = (RtBlock){1, 1};
    if (!is_array(end))
        return cudaSuccess;
    RT_TRY(rt_array_block(end->array, own, NULL));
    *extent = *own;
    return cudaSuccess;
}

static RtStatus end_to_driver(cudaArray_t array, struct cudaPitchedPtr memory, struct cudaPos at,
                              End *end, RtBlock *extent)
{
    RtBlock own;

    if (!array == !memory.ptr)
        return cudaErrorInvalidValue;
    *end = array ? in_array(array, 0, 0) : in_memory(memory.ptr, memory.pitch);
    RT_TRY(units(end, &own, extent));
    end->x_bytes = at.x / own.side * own.bytes;
    end->y = at.y / own.side;
    end->z = at.z;
    end->height = array ? 0 : memory.ysize;
    return cudaSuccess;
}

RtStatus rt_copy_to_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *copy)
{
    Copy made = {0};
    RtBlock unit = {1, 1};

    if (!params)
        return cudaErrorInvalidValue;
    RT_TRY(end_to_driver(params->srcArray, params->srcPtr, params->srcPos, &made.src, &unit));
    size_t src_bytes = unit.bytes;
    RT_TRY(end_to_driver(params->dstArray, params->dstPtr, params->dstPos, &made.dst, &unit));
    if (params->srcArray && src_bytes != unit.bytes)
        return cudaErrorInvalidValue;
    made.width_bytes = (params->extent.width + unit.side - 1) / unit.side * unit.bytes;
    made.height = (params->extent.height + unit.side - 1) / unit.side;
    made.depth = params->extent.depth;
    RT_TRY(complete(&made, params->kind));
    *copy = made.plain;
    return cudaSuccess;
}

static RtStatus end_from_driver(const End *end, cudaArray_t *array, struct cudaPitchedPtr *memory,
                                struct cudaPos *at, RtBlock *extent)
{
    void *pointer = end->type == CU_MEMORYTYPE_HOST ? (void *)end->host : (void *)end->device;
    RtBlock own;

    RT_TRY(units(end, &own, extent));
    *at = (struct cudaPos){end->x_bytes / own.bytes * own.side, end->y * own.side, end->z};
    if (is_array(end))
        *array = (cudaArray_t)end->array;
    else
        *memory = (struct cudaPitchedPtr){pointer, end->pitch, end->pitch, end->height};
    return cudaSuccess;
}

static enum cudaMemcpyKind kind_between(CUmemorytype src, CUmemorytype dst)
{
    if (src == CU_MEMORYTYPE_UNIFIED || dst == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (src == CU_MEMORYTYPE_HOST)
        return dst == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    return dst == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

RtStatus rt_copy_from_driver(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *params)
{
    const Copy given = {.plain = *copy};
    RtBlock unit = {1, 1};

    *params = (struct cudaMemcpy3DParms){.kind = kind_between(given.src.type, given.dst.type)};
    RT_TRY(end_from_driver(&given.src, &params->srcArray, &params->srcPtr, &params->srcPos, &unit));
    RT_TRY(end_from_driver(&given.dst, &params->dstArray, &params->dstPtr, &params->dstPos, &unit));
    params->extent = (struct cudaExtent){given.width_bytes / unit.bytes * unit.side,
                                         given.height * unit.side, given.depth};
    return cudaSuccess;
}

RtStatus rt_cudaMemcpy3D(const struct cudaMemcpy3DParms *p, RtOrder order)
{
    Copy copy;

    return rt_copy_to_driver(p, &copy.plain) ?: issue(&copy, order);
}

RtStatus rt_cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p, RtOrder order)
{
    Copy copy;

    if (!p)
        return cudaErrorInvalidValue;
    const struct cudaMemcpy3DParms within = {
        p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
        p->dstPos,   p->dstPtr, p->extent, cudaMemcpyDeviceToDevice};
    RT_TRY(rt_copy_to_driver(&within, &copy.plain));
    RT_TRY(rt_primary_context(p->srcDevice, &copy.src.context));
    RT_TRY(rt_primary_context(p->dstDevice, &copy.dst.context));
    if (is_empty(&copy))
        return cudaSuccess;
    return RT_ISSUE(order, cuMemcpy3DPeer, cuMemcpy3DPeerAsync, &copy.peer);
}

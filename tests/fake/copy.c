/* SPDX-License-Identifier: MIT */
/*
 * Copies. Every form becomes a CUDA_MEMCPY3D. How long the caller waits is as NVIDIA documents:
 *
 * - Pageable memory is read before the call returns, though the device may get the data later.
 * - A copy to pageable memory, or from host to host memory, is complete when the call returns.
 * - Otherwise the synchronous forms wait if either end is host memory, and the others never do.
 */
#include "tests/fake/fake.h"

#define HOST CU_MEMORYTYPE_HOST
#define ARRAY CU_MEMORYTYPE_ARRAY
#define FROM_HOST(pointer) .srcMemoryType = HOST, .srcHost = (pointer)
#define FROM_DEVICE(address) .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (address)
#define FROM_ANY(address) .srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = (address)
#define FROM_ARRAY(array, x) .srcMemoryType = ARRAY, .srcArray = (array), .srcXInBytes = (x)
#define TO_HOST(pointer) .dstMemoryType = HOST, .dstHost = (pointer)
#define TO_DEVICE(address) .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (address)
#define TO_ANY(address) .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = (address)
#define TO_ARRAY(array, x) .dstMemoryType = ARRAY, .dstArray = (array), .dstXInBytes = (x)
#define LINE(size, ...)                                                                            \
    (&(CUDA_MEMCPY3D){__VA_ARGS__, .WidthInBytes = (size), .Height = 1, .Depth = 1})

#define SIDE(copy, side)                                                                           \
    ((Side){(copy)->side##MemoryType,                                                              \
            (copy)->side##MemoryType == HOST ? (CUdeviceptr)(copy)->side##Host                     \
                                             : (copy)->side##Device,                               \
            (copy)->side##Array, (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z,         \
            (copy)->side##Pitch, (copy)->side##Height})

/* One end of a copy, as it was given. */
typedef struct Side {
    CUmemorytype type;
    CUdeviceptr base;
    CUarray array;
    size_t x, y, z, pitch, rows;
} Side;

/* One end of a copy, once it is found. */
typedef struct Box {
    uint8_t *first;
    size_t pitch, slice;
    bool on_host, pageable;
} Box;

static CUresult find_box(Side side, const CUDA_MEMCPY3D *copy, Box *box)
{
    const Region *region;
    CUdeviceptr first;
    size_t span;

    VALID(side.type >= HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
    if (side.type == ARRAY) {
        HANDLE(side.array, KIND_ARRAY);
        side.base = (CUdeviceptr)side.array->data;
        side.pitch = side.array->pitch;
        side.rows = side.array->rows;
        VALID(side.x + copy->WidthInBytes <= side.pitch && side.y + copy->Height <= side.rows);
        VALID(side.z + copy->Depth <= side.array->slices);
    }
    VALID(side.base);
    VALID((copy->Height == 1 && copy->Depth == 1) || copy->WidthInBytes <= side.pitch);
    VALID(copy->Depth == 1 || copy->Height <= side.rows);
    first = side.base + (side.z * side.rows + side.y) * side.pitch + side.x;
    *box = (Box){as_pointer(first), side.pitch, side.pitch * side.rows, false, false};
    if (side.type == ARRAY)
        return CUDA_SUCCESS;

    span = (copy->Depth - 1) * box->slice + (copy->Height - 1) * box->pitch + copy->WidthInBytes;
    region = region_at(first);
    VALID(region ? device_reaches(first, span) : side.type != CU_MEMORYTYPE_DEVICE);
    box->pageable = !region;
    box->on_host = !region || region_is_host(region);
    return CUDA_SUCCESS;
}

static CUresult find_boxes(const CUDA_MEMCPY3D *copy, Box *to, Box *from)
{
    TRY(find_box(SIDE(copy, dst), copy, to));
    return find_box(SIDE(copy, src), copy, from);
}

static void move(const Box *to, const Box *from, const CUDA_MEMCPY3D *copy)
{
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            memmove(to->first + z * to->slice + y * to->pitch,
                    from->first + z * from->slice + y * from->pitch, copy->WidthInBytes);
}

static bool is_empty(const CUDA_MEMCPY3D *copy)
{
    return !copy->WidthInBytes || !copy->Height || !copy->Depth;
}

CUresult copy_check(const CUDA_MEMCPY3D *copy)
{
    Box to, from;

    VALID(!is_empty(copy) && !copy->srcLOD && !copy->dstLOD);
    return find_boxes(copy, &to, &from);
}

CUresult copy_run(const CUDA_MEMCPY3D *copy)
{
    Box to, from;

    REQUIRE(find_boxes(copy, &to, &from) == CUDA_SUCCESS, ILLEGAL_ADDRESS);
    driver_unlock();
    move(&to, &from, copy);
    driver_lock();
    return CUDA_SUCCESS;
}

/* Reads the source now, into memory that the operation owns. */
static void stage(Operation *operation, const Box *from)
{
    CUDA_MEMCPY3D *copy = &operation->params.memcpy.copyParams;
    size_t slice = copy->WidthInBytes * copy->Height;

    operation->storage = g_malloc_n(copy->Depth, slice);
    move(&(Box){operation->storage, copy->WidthInBytes, slice, true, true}, from, copy);
    copy->srcMemoryType = HOST;
    copy->srcHost = operation->storage;
    copy->srcXInBytes = copy->srcY = copy->srcZ = 0;
    copy->srcPitch = copy->WidthInBytes;
    copy->srcHeight = copy->Height;
}

static CUresult submit(const CUDA_MEMCPY3D *copy, CUstream stream, bool synchronous)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEMCPY};
    Operation *operation;
    Box to, from;
    bool waits;

    ENTER_STREAM(stream);
    VALID(copy);
    if (is_empty(copy))
        return CUDA_SUCCESS;
    params.memcpy.copyParams = *copy;
    if (synchronous)
        TRY(capture_forbid(stream));
    if (stream->capture)
        return stream_submit(stream, &params);

    TRY(capture_check_stream(stream));
    TRY(find_boxes(copy, &to, &from));
    if (synchronous && from.pageable)
        TRY(stream_finish(stream));
    TRY(operation_new(&params, stream->context, &operation));
    waits = to.pageable || (to.on_host && from.on_host) ||
            (synchronous && !from.pageable && (to.on_host || from.on_host));
    if (from.pageable && !waits)
        stage(operation, &from);
    stream_enqueue(stream, operation);
    return waits ? stream_finish(stream) : CUDA_SUCCESS;
}

static CUresult submit_2d(const CUDA_MEMCPY2D *flat, CUstream stream, bool synchronous)
{
#define SAME(field) .field = flat->field
#define SAME_SIDE(side)                                                                            \
    SAME(side##XInBytes), SAME(side##Y), SAME(side##MemoryType), SAME(side##Host),                 \
        SAME(side##Device), SAME(side##Array), SAME(side##Pitch)
    VALID(flat);
    return submit(&(CUDA_MEMCPY3D){SAME_SIDE(src), SAME_SIDE(dst), SAME(WidthInBytes), SAME(Height),
                                   .Depth = 1},
                  stream, synchronous);
}

static CUresult submit_peer(const CUDA_MEMCPY3D_PEER *peer, CUstream stream, bool synchronous)
{
    CUDA_MEMCPY3D copy;

    G_STATIC_ASSERT(sizeof copy == sizeof *peer);
    ENTER();
    VALID(peer);
    REQUIRE(object_is(peer->srcContext, KIND_CONTEXT) && object_is(peer->dstContext, KIND_CONTEXT),
            INVALID_CONTEXT);
    memcpy(&copy, peer, sizeof copy);
    copy.reserved0 = copy.reserved1 = NULL;
    return submit(&copy, stream, synchronous);
}

/* Defines a copy's synchronous form, and its form with a stream. */
#define BOTH_FORMS(name, async_name, function, copy, ...)                                          \
    CUresult name(__VA_ARGS__)                                                                     \
    {                                                                                              \
        return function(copy, NULL, true);                                                         \
    }                                                                                              \
    CUresult async_name(__VA_ARGS__, CUstream stream)                                              \
    {                                                                                              \
        return function(copy, stream, false);                                                      \
    }

BOTH_FORMS(cuMemcpy, cuMemcpyAsync, submit, LINE(size, TO_ANY(to), FROM_ANY(from)), CUdeviceptr to,
           CUdeviceptr from, size_t size)
BOTH_FORMS(cuMemcpyHtoD, cuMemcpyHtoDAsync, submit, LINE(size, TO_DEVICE(to), FROM_HOST(from)),
           CUdeviceptr to, const void *from, size_t size)
BOTH_FORMS(cuMemcpyDtoH, cuMemcpyDtoHAsync, submit, LINE(size, TO_HOST(to), FROM_DEVICE(from)),
           void *to, CUdeviceptr from, size_t size)
BOTH_FORMS(cuMemcpyDtoD, cuMemcpyDtoDAsync, submit, LINE(size, TO_DEVICE(to), FROM_DEVICE(from)),
           CUdeviceptr to, CUdeviceptr from, size_t size)
BOTH_FORMS(cuMemcpyHtoA, cuMemcpyHtoAAsync, submit, LINE(size, TO_ARRAY(to, x), FROM_HOST(from)),
           CUarray to, size_t x, const void *from, size_t size)
BOTH_FORMS(cuMemcpyAtoH, cuMemcpyAtoHAsync, submit, LINE(size, TO_HOST(to), FROM_ARRAY(from, x)),
           void *to, CUarray from, size_t x, size_t size)
BOTH_FORMS(cuMemcpy2D, cuMemcpy2DAsync, submit_2d, copy, const CUDA_MEMCPY2D *copy)
BOTH_FORMS(cuMemcpy3D, cuMemcpy3DAsync, submit, copy, const CUDA_MEMCPY3D *copy)
BOTH_FORMS(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, submit_peer, copy, const CUDA_MEMCPY3D_PEER *copy)
BOTH_FORMS(cuMemcpyPeer, cuMemcpyPeerAsync, submit_peer,
           (&(CUDA_MEMCPY3D_PEER){TO_DEVICE(to), FROM_DEVICE(from), .dstContext = to_context,
                                  .srcContext = from_context, .WidthInBytes = size, .Height = 1,
                                  .Depth = 1}),
           CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
           size_t size)

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy)
{
    return submit_2d(copy, NULL, true);
}

CUresult cuMemcpyDtoA(CUarray to, size_t x, CUdeviceptr from, size_t size)
{
    return submit(LINE(size, TO_ARRAY(to, x), FROM_DEVICE(from)), NULL, true);
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t x, size_t size)
{
    return submit(LINE(size, TO_DEVICE(to), FROM_ARRAY(from, x)), NULL, true);
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_x, CUarray from, size_t from_x, size_t size)
{
    return submit(LINE(size, TO_ARRAY(to, to_x), FROM_ARRAY(from, from_x)), NULL, true);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *starts, size_t n_attributes,
                            CUstream stream)
{
    VALID(to && from && sizes && count && stream && stream != CU_STREAM_LEGACY);
    VALID(attributes && starts && n_attributes && starts[0] == 0);
    for (size_t i = 0; i < count; i++)
        TRY(cuMemcpyAsync(to[i], from[i], sizes[i], stream));
    return CUDA_SUCCESS;
}

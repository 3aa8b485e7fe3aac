/* SPDX-License-Identifier: MIT */
/* 2D and 3D copies between all kinds of memory and arrays, against a model. */
#include "tests/gpu/driver/buffer.h"

#define ARRAY N_KINDS
#define X 8
#define Y 2

typedef struct Extent {
    size_t width, height, depth;
} Extent;

/* Memory with room around a box. */
typedef struct Volume {
    Buffer buffer;
    CUarray array;
    size_t pitch, rows, slices, size;
    size_t z;
} Volume;

typedef CUresult (*Copy)(const CUDA_MEMCPY3D *copy, CUstream stream);

#define SET_SIDE(copy, side, volume, by_address)                                                   \
    do {                                                                                           \
        (copy).side##MemoryType = memory_type(volume, by_address);                                 \
        (copy).side##Array = (volume)->array;                                                      \
        if ((copy).side##MemoryType == CU_MEMORYTYPE_HOST)                                         \
            (copy).side##Host = (volume)->buffer.host;                                             \
        else                                                                                       \
            (copy).side##Device = (volume)->buffer.address;                                        \
        (copy).side##Pitch = (volume)->pitch;                                                      \
        (copy).side##Height = (volume)->rows;                                                      \
    } while (0)

static CUmemorytype memory_type(const Volume *volume, bool by_address)
{
    if (volume->array)
        return CU_MEMORYTYPE_ARRAY;
    if (by_address)
        return CU_MEMORYTYPE_UNIFIED;
    return volume->buffer.kind >= MANAGED ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

static Volume volume_new(Kind kind, Extent box, size_t margin)
{
    Volume volume = {.buffer.name = "array", .z = box.depth > 1};

    volume.pitch = box.width + X + 4 * margin;
    if (kind == DEVICE || kind == MANAGED)
        volume.pitch = (volume.pitch / 512 + margin) * 512;
    volume.rows = box.height + Y + margin;
    volume.slices = box.depth + volume.z;
    volume.size = volume.pitch * volume.rows * volume.slices;
    if (kind == ARRAY)
        OK(cuArray3DCreate(&volume.array,
                           &(CUDA_ARRAY3D_DESCRIPTOR){volume.pitch / 4, volume.rows,
                                                      volume.z ? volume.slices : 0,
                                                      CU_AD_FORMAT_SIGNED_INT32, 1, 0}));
    else
        volume.buffer = buffer_new(kind, volume.size);
    return volume;
}

static void volume_free(const Volume *volume)
{
    if (volume->array)
        OK(cuArrayDestroy(volume->array));
    else
        buffer_free(volume->buffer, volume->size);
}

static void copy_whole(const Volume *to, const Volume *from)
{
    CUDA_MEMCPY3D copy = {.WidthInBytes = to->pitch, .Height = to->rows, .Depth = to->slices};

    SET_SIDE(copy, dst, to, false);
    SET_SIDE(copy, src, from, false);
    OK(cuMemcpy3D(&copy));
    OK(cuStreamSynchronize(NULL));
}

static Volume on_host(const Volume *like, const uint8_t *data)
{
    Volume volume = *like;

    volume.array = NULL;
    volume.buffer = (Buffer){.kind = PAGEABLE, .host = (uint8_t *)data};
    return volume;
}

static void volume_write(const Volume *volume, const uint8_t *data)
{
    Volume host = on_host(volume, data);

    if (volume->array)
        copy_whole(volume, &host);
    else
        buffer_write(volume->buffer, data, volume->size);
}

static void volume_check(const Volume *volume, const uint8_t *expected)
{
    Volume host = volume->array ? on_host(volume, malloc(volume->size)) : *volume;

    if (volume->array)
        copy_whole(&host, volume);
    buffer_check(host.buffer, expected, volume->size);
    if (volume->array)
        free(host.buffer.host);
}

static void check_box(Copy run, const Volume *to, const Volume *from, Extent box, bool async)
{
    static CUstream stream;
    uint8_t *expected = memcpy(malloc(to->size), noise(2), to->size);
    CUDA_MEMCPY3D copy = {.srcXInBytes = X, .srcY = Y - 1, .dstXInBytes = X - 4, .dstY = Y};

    note("%zu x %zu x %zu from %s to %s, async %d", box.width, box.height, box.depth,
         from->buffer.name, to->buffer.name, async);
    stream = stream ? stream : stream_new(CU_STREAM_NON_BLOCKING);
    copy.srcZ = from->z;
    copy.WidthInBytes = box.width;
    copy.Height = box.height;
    copy.Depth = box.depth;
    SET_SIDE(copy, src, from, async);
    SET_SIDE(copy, dst, to, async);
    for (size_t z = 0; z < box.depth; z++)
        for (size_t y = 0; y < box.height; y++)
            memcpy(expected + (z * to->rows + y + copy.dstY) * to->pitch + copy.dstXInBytes,
                   noise(1) + ((z + copy.srcZ) * from->rows + y + copy.srcY) * from->pitch + X,
                   box.width);
    volume_write(to, noise(2));
    OK(run(&copy, async ? stream : NULL));
    if (async || to->array || to->buffer.kind >= MANAGED)
        OK(cuStreamSynchronize(async ? stream : NULL));
    volume_check(to, expected);
    free(expected);
}

static void check_each_pair(Copy run, Extent box)
{
    Volume targets[ARRAY + 1];

    for (Kind kind = 0; kind <= ARRAY; kind++)
        targets[kind] = volume_new(kind, box, 1);
    for (Kind kind = 0; kind <= ARRAY; kind++) {
        Volume from = volume_new(kind, box, 3);

        volume_write(&from, noise(1));
        for (Kind to = 0; to <= ARRAY; to++) {
            check_box(run, &targets[to], &from, box, false);
            check_box(run, &targets[to], &from, box, true);
        }
        volume_free(&from);
    }
    for (Kind kind = 0; kind <= ARRAY; kind++)
        volume_free(&targets[kind]);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return stream ? cuMemcpy3DAsync(copy, stream) : cuMemcpy3D(copy);
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    CUDA_MEMCPY3D_PEER peer;

    memcpy(&peer, copy, sizeof peer);
    peer.srcContext = peer.dstContext = primary;
    return stream ? cuMemcpy3DPeerAsync(&peer, stream) : cuMemcpy3DPeer(&peer);
}

static CUresult copy_2d(const CUDA_MEMCPY3D *c, CUstream stream)
{
    CUDA_MEMCPY2D flat = {
        c->srcXInBytes, c->srcY,          c->srcMemoryType, c->srcHost,
        c->srcDevice,   c->srcArray,      c->srcPitch,      c->dstXInBytes,
        c->dstY,        c->dstMemoryType, c->dstHost,       c->dstDevice,
        c->dstArray,    c->dstPitch,      c->WidthInBytes,  c->Height,
    };

    if (stream)
        return cuMemcpy2DAsync(&flat, stream);
    return c->Height % 2 ? cuMemcpy2DUnaligned(&flat) : cuMemcpy2D(&flat);
}

CASE(box_2d_small)
{
    check_each_pair(copy_2d, (Extent){4, 1, 1});
    check_each_pair(copy_2d, (Extent){52, 6, 1});
}

CASE(box_2d_large)
{
    check_each_pair(copy_2d, (Extent){3004, 1001, 1});
}

CASE(box_3d_small)
{
    check_each_pair(copy_3d, (Extent){44, 5, 3});
}

CASE(box_3d_large)
{
    check_each_pair(copy_3d, (Extent){1004, 131, 23});
}

CASE(box_with_rows_or_slices_of_megabytes)
{
    static const Extent boxes[] = {{MIB + 1004, 3, 1}, {1004, 1201, 2}};

    for (size_t i = 0; i < LENGTH(boxes); i++) {
        Volume host = volume_new(PAGEABLE, boxes[i], 1), device = volume_new(DEVICE, boxes[i], 3);

        volume_write(&host, noise(1));
        check_box(i ? copy_3d : copy_2d, &device, &host, boxes[i], false);
        volume_write(&device, noise(1));
        check_box(i ? copy_3d : copy_2d, &host, &device, boxes[i], true);
    }
}

static CUresult copy_by_graph(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    CUgraphNode node;
    CUgraph graph;

    if (stream) {
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        OK(cuMemcpy3DAsync(copy, stream));
        OK(cuStreamEndCapture(stream, &graph));
    } else {
        OK(cuGraphCreate(&graph, 0));
        OK(cuGraphAddMemcpyNode(&node, graph, NULL, 0, copy, primary));
    }
    run_graph(instantiate(graph), stream);
    return cuGraphDestroy(graph);
}

CASE(box_in_a_graph)
{
    check_each_pair(copy_by_graph, (Extent){44, 5, 3});
}

CASE(box_3d_peer)
{
    const Extent box = {44, 5, 3};
    Volume from = volume_new(DEVICE, box, 3), to = volume_new(ARRAY, box, 1);

    volume_write(&from, noise(1));
    check_box(copy_3d_peer, &to, &from, box, false);
    check_box(copy_3d_peer, &to, &from, box, true);
}

CASE(box_errors)
{
    const Extent box = {64, 4, 1};
    Volume host = volume_new(PAGEABLE, box, 1), array = volume_new(ARRAY, box, 1);
    CUDA_MEMCPY3D copy = {.WidthInBytes = box.width, .Height = box.height, .Depth = 1};

    SET_SIDE(copy, src, &host, false);
    SET_SIDE(copy, dst, &array, false);
    copy.srcPitch = box.width - 4;
    GIVES(INVALID_VALUE, copy_2d(&copy, NULL));
    copy.srcPitch = host.pitch;
    copy.dstY = array.rows;
    GIVES(INVALID_VALUE, copy_3d(&copy, NULL));
    copy.dstY = 0;
    copy.srcMemoryType = 0;
    GIVES(INVALID_VALUE, copy_3d(&copy, NULL));
}

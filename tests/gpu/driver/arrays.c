/* SPDX-License-Identifier: MIT */
/* Arrays, textures and surfaces. */
#include "tests/gpu/driver/buffer.h"

enum {
    WIDTH = 128,
    HEIGHT = 8,
    PITCH = WIDTH * sizeof(int),
    BYTES = PITCH * HEIGHT
};

static const CUDA_ARRAY3D_DESCRIPTOR plane = {
    WIDTH, HEIGHT, 0, CU_AD_FORMAT_SIGNED_INT32, 1, CUDA_ARRAY3D_SURFACE_LDST};

static const CUDA_TEXTURE_DESC nearest = {
    .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
    .flags = CU_TRSF_READ_AS_INTEGER,
};

static CUdeviceptr device_noise(unsigned seed)
{
    Buffer buffer = buffer_new(DEVICE, BYTES);

    buffer_write(buffer, noise(seed), BYTES);
    return buffer.address;
}

static void upload(CUarray array, const void *texels)
{
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                   .srcHost = texels,
                                   .srcPitch = PITCH,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = array,
                                   .WidthInBytes = PITCH,
                                   .Height = HEIGHT}));
}

static void check_texture(CUDA_RESOURCE_DESC resource, const void *texels)
{
    bool linear = resource.resType == CU_RESOURCE_TYPE_LINEAR;
    Buffer out = buffer_new(DEVICE, BYTES);
    CUDA_RESOURCE_DESC described;
    CUDA_TEXTURE_DESC sampling;
    CUtexObject texture;

    OK(cuTexObjectCreate(&texture, &resource, &nearest, NULL));
    LAUNCH(linear ? "read_linear_texture" : "read_texture", HEIGHT, WIDTH, NULL, &texture,
           &out.address, &(int){WIDTH});
    buffer_check(out, texels, BYTES);
    OK(cuTexObjectGetResourceDesc(&described, texture));
    EQUAL(described.resType, resource.resType);
    EQUAL(described.res.linear.devPtr, resource.res.linear.devPtr);
    OK(cuTexObjectGetTextureDesc(&sampling, texture));
    EQUAL(sampling.addressMode[1], CU_TR_ADDRESS_MODE_CLAMP);
    OK(cuTexObjectDestroy(texture));
}

static CUDA_RESOURCE_DESC array_resource(CUarray array)
{
    return (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_ARRAY, .res.array = {array}};
}

CASE(array_descriptors)
{
    CUDA_ARRAY_DESCRIPTOR flat = {5, 3, CU_AD_FORMAT_HALF, 4}, back;
    CUDA_ARRAY3D_DESCRIPTOR deep;
    CUarray array;

    OK(cuArrayCreate(&array, &flat));
    OK(cuArrayGetDescriptor(&back, array));
    SAME_BYTES(&back, &flat, sizeof flat);
    OK(cuArray3DGetDescriptor(&deep, array));
    CHECK(deep.Width == 5 && deep.Height == 3 && deep.Depth == 0);
    OK(cuArrayDestroy(array));
    flat.NumChannels = 3;
    GIVES(INVALID_VALUE, cuArrayCreate(&array, &flat));
}

CASE(array_linear_copies)
{
    const CUDA_ARRAY_DESCRIPTOR line = {1024, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CUstream stream = stream_new(0);
    CUdeviceptr device = device_new(500);
    uint8_t back[500], *pinned = pinned_new(sizeof back);
    CUarray first, second;

    OK(cuArrayCreate(&first, &line));
    OK(cuArrayCreate(&second, &line));
    OK(cuMemcpyHtoA(first, 3, noise(1), sizeof back));
    OK(cuMemcpyAtoA(second, 5, first, 3, sizeof back));
    OK(cuMemcpyAtoD(device, second, 5, sizeof back));
    OK(cuMemcpyDtoA(first, 511, device, sizeof back));
    OK(cuMemcpyAtoH(back, first, 511, sizeof back));
    SAME_BYTES(back, noise(1), sizeof back);
    OK(cuMemcpyHtoAAsync(first, 7, noise(2), sizeof back, stream));
    OK(cuMemcpyAtoHAsync(pinned, first, 7, sizeof back, stream));
    OK(cuStreamSynchronize(stream));
    SAME_BYTES(pinned, noise(2), sizeof back);
}

CASE(texture_over_linear_memory)
{
    check_texture((CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_LINEAR,
                                       .res.linear = {device_noise(1), plane.Format, 1, BYTES}},
                  noise(1));
}

CASE(texture_over_pitched_memory)
{
    check_texture((CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_PITCH2D,
                                       .res.pitch2D = {device_noise(2), plane.Format, 1, WIDTH,
                                                       HEIGHT, PITCH}},
                  noise(2));
}

CASE(texture_over_an_array)
{
    CUarray array;

    OK(cuArray3DCreate(&array, &plane));
    upload(array, noise(3));
    check_texture(array_resource(array), noise(3));
}

/* A GPU scales a mipmap's coordinates, so all texels are alike. */
CASE(texture_over_a_mipmap)
{
    const void *uniform = memset(pageable_new(BYTES), 0x3c, BYTES);
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUmipmappedArray mipmap;
    CUarray level, again;

    OK(cuMipmappedArrayCreate(&mipmap, &plane, 3));
    OK(cuMipmappedArrayGetLevel(&level, mipmap, 2));
    OK(cuArray3DGetDescriptor(&shape, level));
    CHECK(shape.Width == WIDTH / 4 && shape.Height == HEIGHT / 4);
    OK(cuMipmappedArrayGetLevel(&again, mipmap, 2));
    CHECK(again == level);
    GIVES(INVALID_VALUE, cuMipmappedArrayGetLevel(&level, mipmap, 3));
    OK(cuMipmappedArrayGetLevel(&level, mipmap, 0));
    upload(level, uniform);
    check_texture(
        (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {mipmap}},
        uniform);
    OK(cuMipmappedArrayDestroy(mipmap));
}

CASE(texture_sees_what_a_surface_wrote)
{
    CUDA_RESOURCE_DESC resource, described;
    CUsurfObject surface;
    CUarray array;

    OK(cuArray3DCreate(&array, &plane));
    resource = array_resource(array);
    OK(cuSurfObjectCreate(&surface, &resource));
    LAUNCH("write_surface", HEIGHT, WIDTH, NULL, &surface, &(CUdeviceptr){device_noise(5)},
           &(int){WIDTH});
    check_texture(resource, noise(5));
    OK(cuSurfObjectGetResourceDesc(&described, surface));
    CHECK(described.res.array.hArray == array);
    OK(cuSurfObjectDestroy(surface));
}

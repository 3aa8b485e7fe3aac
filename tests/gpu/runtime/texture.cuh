/* SPDX-License-Identifier: MIT */
/* Arrays' formats, textures and surfaces. */

static cudaResourceDesc resource_of(cudaArray_t array)
{
    cudaResourceDesc resource = {cudaResourceTypeArray};

    resource.res.array.array = array;
    return resource;
}

static Ints sample_all(const cudaResourceDesc &resource, int width, int height)
{
    const cudaTextureDesc sampling = {};
    cudaResourceDesc got;
    Buffer texels(width * height);
    Texture texture;

    OK(cudaCreateTextureObject(texture.out(), &resource, &sampling, nullptr));
    OK(cudaGetTextureObjectResourceDesc(&got, texture));
    TRUE(!memcmp(&got, &resource, offsetof(cudaResourceDesc, res) + sizeof(got.res)));
    if (resource.resType == cudaResourceTypeLinear)
        read_linear_texture<<<1, width>>>(texture, texels);
    else
        read_texture<<<1, width * height>>>(texture, texels, width);
    return texels.read();
}

static void check_format(cudaChannelFormatDesc element, cudaExtent extent, unsigned flags = 0)
{
    Array array;
    cudaChannelFormatDesc got;
    cudaExtent size;
    unsigned got_flags;

    OK(cudaMalloc3DArray(array.out(), &element, extent, flags));
    OK(cudaArrayGetInfo(&got, &size, &got_flags, array));
    EACH(5, ((int *)&got)[i], ((int *)&element)[i]);
    TRUE(!memcmp(&size, &extent, sizeof(size)));
    EQUAL(got_flags, flags);
}

CASE(array_keeps_its_format)
{
    cudaArray_t array;
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    cudaChannelFormatDesc uneven = {8, 16, 0, 0, cudaChannelFormatKindSigned};

    check_format(cudaCreateChannelDesc<uchar4>(), {5, 0, 0});
    check_format(cudaCreateChannelDesc<short2>(), {5, 3, 0}, cudaArraySurfaceLoadStore);
    check_format(cudaCreateChannelDesc<float>(), {5, 3, 2}, cudaArrayLayered);
    check_format(cudaCreateChannelDescHalf2(), {4, 4, 6}, cudaArrayCubemap);
    FAILS(cudaMallocArray(&array, &three, 4, 4), cudaErrorInvalidChannelDescriptor);
    FAILS(cudaMallocArray(&array, &uneven, 4, 4), cudaErrorInvalidChannelDescriptor);
}

GPU_CASE(array_of_packed_elements)
{
    cudaChannelFormatDesc compressed =
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
    Ints blocks = counting(2 * 2 * 2);
    cudaMemcpy3DParms up = {};
    Array array;

    check_format(cudaCreateChannelDesc<cudaChannelFormatKindSignedNormalized16X2>(), {8, 8, 0});
    check_format(cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized1010102>(),
                 {8, 8, 0});
    check_format(compressed, {8, 8, 0});
    OK(cudaMallocArray(array.out(), &compressed, 8, 8));
    up.srcPtr = {blocks.data(), 4 * INT, 8, 2};
    up.dstArray = array;
    up.extent = {8, 8, 1};
    up.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&up));
    TRUE(read_array(array, 4, 2) == blocks);
}

CASE(texture_over_each_resource)
{
    const Ints values = counting(16 * 3);
    Buffer memory(values);
    Array array;
    cudaResourceDesc resource;

    make_array(array, values, 16);
    memset(&resource, 0, sizeof(resource));
    resource.res.array.array = array;
    TRUE(sample_all(resource, 16, 3) == values);
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.devPtr = memory;
    resource.res.linear.desc = cudaCreateChannelDesc<int>();
    resource.res.linear.sizeInBytes = memory.bytes;
    TRUE(sample_all(resource, 48, 1) == values);
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D.width = 2;
    resource.res.pitch2D.height = 3;
    resource.res.pitch2D.pitchInBytes = 16 * INT;
    TRUE(sample_all(resource, 2, 3) == (Ints{1, 2, 17, 18, 33, 34}));
}

CASE(texture_sampling_is_checked_and_kept)
{
    Array array;
    Texture texture;
    cudaTextureDesc sampling = {}, got;
    cudaTextureObject_t refused;

    make_array(array, counting(4), 2);
    cudaResourceDesc resource = resource_of(array);
    sampling.filterMode = cudaFilterModeLinear;
    FAILS(cudaCreateTextureObject(&refused, &resource, &sampling, nullptr),
          cudaErrorInvalidFilterSetting);
    sampling = {};
    sampling.readMode = cudaReadModeNormalizedFloat;
    FAILS(cudaCreateTextureObject(&refused, &resource, &sampling, nullptr),
          cudaErrorInvalidNormSetting);
    sampling = {{cudaAddressModeMirror, cudaAddressModeBorder}};
    sampling.normalizedCoords = 1;
    OK(cudaCreateTextureObject(texture.out(), &resource, &sampling, nullptr));
    OK(cudaGetTextureObjectTextureDesc(&got, texture));
    EQUAL(got.addressMode[1], cudaAddressModeBorder);
    EQUAL(got.normalizedCoords, 1);
    EQUAL(got.readMode, cudaReadModeElementType);
}

CASE(surface_is_written)
{
    Array array;
    Buffer source(counting(5 * 3));
    Owned<cudaSurfaceObject_t, cudaDestroySurfaceObject> surface;

    make_array(array, Ints(5 * 3), 5, cudaArraySurfaceLoadStore);
    cudaResourceDesc resource = resource_of(array), got;
    OK(cudaCreateSurfaceObject(surface.out(), &resource));
    OK(cudaGetSurfaceObjectResourceDesc(&got, surface));
    EQUAL(got.res.array.array, array.handle);
    write_surface<<<1, 15>>>(surface, source, 5);
    TRUE(read_array(array, 5, 3) == counting(15));
}

static __global__ void sample_percent(cudaTextureObject_t texture, float level, int *out)
{
    *out = __float2int_rn(100 * tex2DLod<float>(texture, 0.5f, 0.5f, level));
}

/* A hundred times the value in the middle of the texture. */
static int percent(const cudaResourceDesc &resource, cudaTextureReadMode mode, float level = 0,
                   const cudaResourceViewDesc *view = nullptr)
{
    cudaTextureDesc sampling = {{}, cudaFilterModeLinear, mode};
    Texture texture;
    Buffer out;

    sampling.normalizedCoords = 1;
    sampling.mipmapFilterMode = cudaFilterModeLinear;
    sampling.maxMipmapLevelClamp = 1;
    OK(cudaCreateTextureObject(texture.out(), &resource, &sampling, view));
    sample_percent<<<1, 1>>>(texture, level, out);
    return out.read()[0];
}

GPU_CASE(texture_is_filtered)
{
    const unsigned char bytes[] = {0, 255, 0, 0};
    const float levels[][4] = {{1, 2, 3, 4}, {10}};
    cudaChannelFormatDesc byte = cudaCreateChannelDesc<unsigned char>();
    cudaChannelFormatDesc real = cudaCreateChannelDesc<float>();
    Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    cudaResourceViewDesc smaller = {cudaResViewFormatFloat1, 2, 2, 0, 1, 1};
    Array array;

    OK(cudaMallocArray(array.out(), &byte, 2, 2));
    OK(cudaMemcpy2DToArray(array, 0, 0, bytes, 2, 2, 2, cudaMemcpyHostToDevice));
    EQUAL(percent(resource_of(array), cudaReadModeNormalizedFloat), 25);

    OK(cudaMallocMipmappedArray(mipmap.out(), &real, {2, 2, 0}, 2));
    for (size_t level = 0, side = 2; level < 2; level++, side--) {
        cudaArray_t one;

        OK(cudaGetMipmappedArrayLevel(&one, mipmap, level));
        OK(cudaMemcpy2DToArray(one, 0, 0, levels[level], side * sizeof(float), side * sizeof(float),
                               side, cudaMemcpyHostToDevice));
    }
    resource.res.mipmap.mipmap = mipmap;
    EQUAL(percent(resource, cudaReadModeElementType), 250);
    EQUAL(percent(resource, cudaReadModeElementType, 0.5f), 625);
    EQUAL(percent(resource, cudaReadModeElementType, 0, &smaller), 1000);
}

/* SPDX-License-Identifier: MIT */
#include "guest-driver/cudart/format.h"

#include <limits.h>
#include <string.h>

enum {
    COMPRESSED_SIDE = 4
};

typedef struct {
    enum cudaChannelFormatKind kind;
    CUarray_format format;
    int bits;
    unsigned channels;   /* zero: one, two or four */
    unsigned compressed; /* the bytes of a block */
} Format;

#define FORMAT(kind, format, bits, channels, compressed)                                           \
    {                                                                                              \
        cudaChannelFormatKind##kind, CU_AD_FORMAT_##format, bits, channels, compressed             \
    }

static const Format formats[] = {
    FORMAT(Signed, SIGNED_INT8, 8, 0, 0),
    FORMAT(Signed, SIGNED_INT16, 16, 0, 0),
    FORMAT(Signed, SIGNED_INT32, 32, 0, 0),
    FORMAT(Unsigned, UNSIGNED_INT8, 8, 0, 0),
    FORMAT(Unsigned, UNSIGNED_INT16, 16, 0, 0),
    FORMAT(Unsigned, UNSIGNED_INT32, 32, 0, 0),
    FORMAT(Float, HALF, 16, 0, 0),
    FORMAT(Float, FLOAT, 32, 0, 0),
    FORMAT(NV12, NV12, 8, 3, 0),
    FORMAT(UnsignedNormalized8X1, UNORM_INT8X1, 8, 1, 0),
    FORMAT(UnsignedNormalized8X2, UNORM_INT8X2, 8, 2, 0),
    FORMAT(UnsignedNormalized8X4, UNORM_INT8X4, 8, 4, 0),
    FORMAT(UnsignedNormalized16X1, UNORM_INT16X1, 16, 1, 0),
    FORMAT(UnsignedNormalized16X2, UNORM_INT16X2, 16, 2, 0),
    FORMAT(UnsignedNormalized16X4, UNORM_INT16X4, 16, 4, 0),
    FORMAT(SignedNormalized8X1, SNORM_INT8X1, 8, 1, 0),
    FORMAT(SignedNormalized8X2, SNORM_INT8X2, 8, 2, 0),
    FORMAT(SignedNormalized8X4, SNORM_INT8X4, 8, 4, 0),
    FORMAT(SignedNormalized16X1, SNORM_INT16X1, 16, 1, 0),
    FORMAT(SignedNormalized16X2, SNORM_INT16X2, 16, 2, 0),
    FORMAT(SignedNormalized16X4, SNORM_INT16X4, 16, 4, 0),
    FORMAT(UnsignedNormalized1010102, UNORM_INT_101010_2, 10, 4, 0),
    FORMAT(UnsignedBlockCompressed1, BC1_UNORM, 8, 4, 8),
    FORMAT(UnsignedBlockCompressed1SRGB, BC1_UNORM_SRGB, 8, 4, 8),
    FORMAT(UnsignedBlockCompressed2, BC2_UNORM, 8, 4, 16),
    FORMAT(UnsignedBlockCompressed2SRGB, BC2_UNORM_SRGB, 8, 4, 16),
    FORMAT(UnsignedBlockCompressed3, BC3_UNORM, 8, 4, 16),
    FORMAT(UnsignedBlockCompressed3SRGB, BC3_UNORM_SRGB, 8, 4, 16),
    FORMAT(UnsignedBlockCompressed4, BC4_UNORM, 8, 1, 8),
    FORMAT(SignedBlockCompressed4, BC4_SNORM, 8, 1, 8),
    FORMAT(UnsignedBlockCompressed5, BC5_UNORM, 8, 2, 16),
    FORMAT(SignedBlockCompressed5, BC5_SNORM, 8, 2, 16),
    FORMAT(UnsignedBlockCompressed6H, BC6H_UF16, 16, 3, 16),
    FORMAT(SignedBlockCompressed6H, BC6H_SF16, 16, 3, 16),
    FORMAT(UnsignedBlockCompressed7, BC7_UNORM, 8, 4, 16),
    FORMAT(UnsignedBlockCompressed7SRGB, BC7_UNORM_SRGB, 8, 4, 16),
};

RT_EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                             enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static struct cudaChannelFormatDesc describe(const Format *format, unsigned channels)
{
    int bits = format->bits;
    int last = format->format == CU_AD_FORMAT_UNORM_INT_101010_2 ? 2 : bits;

    return cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                 channels > 3 ? last : 0, format->kind);
}

static const Format *find(CUarray_format wanted)
{
    for (size_t i = 0; i < RT_LENGTH(formats); i++)
        if (formats[i].format == wanted)
            return &formats[i];
    return NULL;
}

RtStatus rt_format_to_driver(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                             unsigned *channels)
{
    if (!desc)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < RT_LENGTH(formats); i++) {
        unsigned count = formats[i].channels ?: desc->z ? 4 : 1 + !!desc->y;
        struct cudaChannelFormatDesc offered = describe(&formats[i], count);

        if (!memcmp(&offered, desc, sizeof(offered))) {
            *format = formats[i].format;
            *channels = count;
            return cudaSuccess;
        }
    }
    return cudaErrorInvalidChannelDescriptor;
}

RtStatus rt_format_from_driver(CUarray_format format, unsigned channels,
                               struct cudaChannelFormatDesc *desc)
{
    const Format *found = find(format);

    if (!found)
        return cudaErrorInvalidChannelDescriptor;
    *desc = describe(found, found->channels ?: channels);
    return cudaSuccess;
}

RtStatus rt_array_block(CUarray array, RtBlock *block, size_t *row_bytes)
{
    CUDA_ARRAY3D_DESCRIPTOR layout;
    struct cudaChannelFormatDesc desc;

    RT_TRY(cuArray3DGetDescriptor(&layout, array));
    RT_TRY(rt_format_from_driver(layout.Format, layout.NumChannels, &desc));
    unsigned compressed = find(layout.Format)->compressed;
    if (compressed)
        *block = (RtBlock){compressed, COMPRESSED_SIDE};
    else
        *block = (RtBlock){(desc.x + desc.y + desc.z + desc.w) / CHAR_BIT, 1};
    if (row_bytes)
        *row_bytes = (layout.Width + block->side - 1) / block->side * block->bytes;
    return cudaSuccess;
}

RtStatus rt_cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                 const struct cudaChannelFormatDesc *fmtDesc,
                                                 int device)
{
    CUarray_format format;
    unsigned channels;

    RT_TRY(rt_format_to_driver(fmtDesc, &format, &channels));
    return cuDeviceGetTexture1DLinearMaxWidth(maxWidthInElements, format, channels, device);
}

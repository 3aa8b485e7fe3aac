/* SPDX-License-Identifier: MIT */
/* Arrays and mipmapped arrays. */
#include "guest-driver/cudart/format.h"

_Static_assert(cudaArrayLayered == CUDA_ARRAY3D_LAYERED &&
                   cudaArraySurfaceLoadStore == CUDA_ARRAY3D_SURFACE_LDST &&
                   cudaArrayCubemap == CUDA_ARRAY3D_CUBEMAP &&
                   cudaArrayTextureGather == CUDA_ARRAY3D_TEXTURE_GATHER &&
                   cudaArraySparse == CUDA_ARRAY3D_SPARSE &&
                   cudaArrayDeferredMapping == CUDA_ARRAY3D_DEFERRED_MAPPING,
               "array flags pass as they are");

static RtStatus lay_out(const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
                        unsigned flags, CUDA_ARRAY3D_DESCRIPTOR *layout)
{
    *layout = (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
    return rt_format_to_driver(desc, &layout->Format, &layout->NumChannels);
}

RtStatus rt_cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR layout;

    RT_TRY(lay_out(desc, extent, flags, &layout));
    return cuArray3DCreate((CUarray *)array, &layout);
}

RtStatus rt_cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                            size_t width, size_t height, unsigned flags)
{
    if (flags & (cudaArrayLayered | cudaArrayCubemap))
        return cudaErrorInvalidValue;
    return rt_cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

RtStatus rt_cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                     const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned numLevels, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR layout;

    RT_TRY(lay_out(desc, extent, flags, &layout));
    return cuMipmappedArrayCreate((CUmipmappedArray *)mipmappedArray, &layout, numLevels);
}

RtStatus rt_cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR layout;

    RT_TRY(cuArray3DGetDescriptor(&layout, (CUarray)array));
    if (extent)
        *extent = (struct cudaExtent){layout.Width, layout.Height, layout.Depth};
    if (flags)
        *flags = layout.Flags;
    return desc ? rt_format_from_driver(layout.Format, layout.NumChannels, desc) : cudaSuccess;
}

RtStatus rt_cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array)
{
    return desc ? rt_cudaArrayGetInfo(desc, NULL, NULL, (cudaArray_t)array) : cudaErrorInvalidValue;
}

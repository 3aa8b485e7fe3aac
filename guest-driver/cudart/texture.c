/* SPDX-License-Identifier: MIT */
/* Texture and surface objects. */
#include "guest-driver/cudart/format.h"

#include <string.h>

_Static_assert(sizeof(struct cudaResourceViewDesc) <= sizeof(CUDA_RESOURCE_VIEW_DESC) &&
                   RT_SAME_FIELD(struct cudaResourceViewDesc, lastLayer, CUDA_RESOURCE_VIEW_DESC,
                                 lastLayer),
               "views begin alike");
_Static_assert((int)cudaResourceTypePitch2D == CU_RESOURCE_TYPE_PITCH2D &&
                   (int)cudaAddressModeBorder == CU_TR_ADDRESS_MODE_BORDER &&
                   (int)cudaFilterModeLinear == CU_TR_FILTER_MODE_LINEAR,
               "the modes have the same numbers");

static RtStatus resource_to_driver(const struct cudaResourceDesc *ours, CUDA_RESOURCE_DESC *theirs)
{
    if (!ours)
        return cudaErrorInvalidValue;
    memset(theirs, 0, sizeof(*theirs));
    theirs->resType = (CUresourcetype)ours->resType;
    switch (ours->resType) {
    case cudaResourceTypeArray:
        theirs->res.array.hArray = (CUarray)ours->res.array.array;
        return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        theirs->res.mipmap.hMipmappedArray = (CUmipmappedArray)ours->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        theirs->res.linear.devPtr = (CUdeviceptr)ours->res.linear.devPtr;
        theirs->res.linear.sizeInBytes = ours->res.linear.sizeInBytes;
        return rt_format_to_driver(&ours->res.linear.desc, &theirs->res.linear.format,
                                   &theirs->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        theirs->res.pitch2D.devPtr = (CUdeviceptr)ours->res.pitch2D.devPtr;
        theirs->res.pitch2D.width = ours->res.pitch2D.width;
        theirs->res.pitch2D.height = ours->res.pitch2D.height;
        theirs->res.pitch2D.pitchInBytes = ours->res.pitch2D.pitchInBytes;
        return rt_format_to_driver(&ours->res.pitch2D.desc, &theirs->res.pitch2D.format,
                                   &theirs->res.pitch2D.numChannels);
    }
    return cudaErrorInvalidValue;
}

static RtStatus resource_from_driver(const CUDA_RESOURCE_DESC *theirs,
                                     struct cudaResourceDesc *ours)
{
    if (!ours)
        return cudaErrorInvalidValue;
    memset(ours, 0, sizeof(*ours));
    ours->resType = (enum cudaResourceType)theirs->resType;
    switch (theirs->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        ours->res.array.array = (cudaArray_t)theirs->res.array.hArray;
        return cudaSuccess;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        ours->res.mipmap.mipmap = (cudaMipmappedArray_t)theirs->res.mipmap.hMipmappedArray;
        return cudaSuccess;
    case CU_RESOURCE_TYPE_LINEAR:
        ours->res.linear.devPtr = (void *)theirs->res.linear.devPtr;
        ours->res.linear.sizeInBytes = theirs->res.linear.sizeInBytes;
        return rt_format_from_driver(theirs->res.linear.format, theirs->res.linear.numChannels,
                                     &ours->res.linear.desc);
    case CU_RESOURCE_TYPE_PITCH2D:
        ours->res.pitch2D.devPtr = (void *)theirs->res.pitch2D.devPtr;
        ours->res.pitch2D.width = theirs->res.pitch2D.width;
        ours->res.pitch2D.height = theirs->res.pitch2D.height;
        ours->res.pitch2D.pitchInBytes = theirs->res.pitch2D.pitchInBytes;
        return rt_format_from_driver(theirs->res.pitch2D.format, theirs->res.pitch2D.numChannels,
                                     &ours->res.pitch2D.desc);
    }
    return cudaErrorInvalidValue;
}

static RtStatus element_of(const struct cudaResourceDesc *resource,
                           struct cudaChannelFormatDesc *element)
{
    CUarray level;

    switch (resource->resType) {
    case cudaResourceTypeArray:
        return rt_cudaGetChannelDesc(element, resource->res.array.array);
    case cudaResourceTypeMipmappedArray:
        RT_TRY(cuMipmappedArrayGetLevel(&level, (CUmipmappedArray)resource->res.mipmap.mipmap, 0));
        return rt_cudaGetChannelDesc(element, (cudaArray_t)level);
    case cudaResourceTypeLinear:
        *element = resource->res.linear.desc;
        return cudaSuccess;
    default:
        *element = resource->res.pitch2D.desc;
        return cudaSuccess;
    }
}

/* Integers can be filtered only as floats, and only narrow ones can be read as floats. */
static RtStatus check_sampling(const struct cudaResourceDesc *resource,
                               const struct cudaTextureDesc *texture)
{
    struct cudaChannelFormatDesc element;

    RT_TRY(element_of(resource, &element));
    if (element.f != cudaChannelFormatKindSigned && element.f != cudaChannelFormatKindUnsigned)
        return cudaSuccess;
    if (texture->readMode == cudaReadModeNormalizedFloat)
        return element.x > 16 ? cudaErrorInvalidNormSetting : cudaSuccess;
    if (texture->filterMode == cudaFilterModeLinear && resource->resType != cudaResourceTypeLinear)
        return cudaErrorInvalidFilterSetting;
    return cudaSuccess;
}

static CUDA_TEXTURE_DESC texture_to_driver(const struct cudaTextureDesc *ours)
{
    CUDA_TEXTURE_DESC theirs = {
        .filterMode = (CUfilter_mode)ours->filterMode,
        .flags = (ours->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (ours->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (ours->sRGB ? CU_TRSF_SRGB : 0) |
                 (ours->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (ours->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = ours->maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)ours->mipmapFilterMode,
        .mipmapLevelBias = ours->mipmapLevelBias,
        .minMipmapLevelClamp = ours->minMipmapLevelClamp,
        .maxMipmapLevelClamp = ours->maxMipmapLevelClamp,
    };

    memcpy(theirs.addressMode, ours->addressMode, sizeof(theirs.addressMode));
    memcpy(theirs.borderColor, ours->borderColor, sizeof(theirs.borderColor));
    return theirs;
}

RtStatus rt_cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                    const struct cudaResourceDesc *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc)
{
    CUDA_RESOURCE_DESC resource;
    CUDA_RESOURCE_VIEW_DESC view = {0};

    if (!pTexDesc)
        return cudaErrorInvalidValue;
    RT_TRY(resource_to_driver(pResDesc, &resource));
    /* Programs often leave the reserved words of a view unset, and the driver checks them. */
    if (pResViewDesc)
        memcpy(&view, pResViewDesc, offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
    if (view.format == CU_RES_VIEW_FORMAT_NONE)
        RT_TRY(check_sampling(pResDesc, pTexDesc));
    CUDA_TEXTURE_DESC texture = texture_to_driver(pTexDesc);
    /* Compressed blocks are always read as floats. */
    if (view.format >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1)
        texture.flags &= ~CU_TRSF_READ_AS_INTEGER;
    return cuTexObjectCreate(pTexObject, &resource, &texture, pResViewDesc ? &view : NULL);
}

RtStatus rt_cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc,
                                            cudaTextureObject_t texObject)
{
    CUDA_TEXTURE_DESC theirs;

    if (!pTexDesc)
        return cudaErrorInvalidValue;
    RT_TRY(cuTexObjectGetTextureDesc(&theirs, texObject));
    *pTexDesc = (struct cudaTextureDesc){
        .filterMode = (enum cudaTextureFilterMode)theirs.filterMode,
        .readMode = theirs.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType
                                                           : cudaReadModeNormalizedFloat,
        .sRGB = !!(theirs.flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(theirs.flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = theirs.maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)theirs.mipmapFilterMode,
        .mipmapLevelBias = theirs.mipmapLevelBias,
        .minMipmapLevelClamp = theirs.minMipmapLevelClamp,
        .maxMipmapLevelClamp = theirs.maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(theirs.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(theirs.flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(pTexDesc->addressMode, theirs.addressMode, sizeof(theirs.addressMode));
    memcpy(pTexDesc->borderColor, theirs.borderColor, sizeof(theirs.borderColor));
    return cudaSuccess;
}

#if RT_CUDA_12
/* This view lacks the driver's reserved words. */
RtStatus rt_cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *pResViewDesc,
                                                 cudaTextureObject_t texObject)
{
    CUDA_RESOURCE_VIEW_DESC view;

    if (!pResViewDesc)
        return cudaErrorInvalidValue;
    RT_TRY(cuTexObjectGetResourceViewDesc(&view, texObject));
    memcpy(pResViewDesc, &view, sizeof(*pResViewDesc));
    return cudaSuccess;
}
#endif

RtStatus rt_cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaTextureObject_t texObject)
{
    CUDA_RESOURCE_DESC resource;

    RT_TRY(cuTexObjectGetResourceDesc(&resource, texObject));
    return resource_from_driver(&resource, pResDesc);
}

RtStatus rt_cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                    const struct cudaResourceDesc *pResDesc)
{
    CUDA_RESOURCE_DESC resource;

    RT_TRY(resource_to_driver(pResDesc, &resource));
    return cuSurfObjectCreate(pSurfObject, &resource);
}

RtStatus rt_cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaSurfaceObject_t surfObject)
{
    CUDA_RESOURCE_DESC resource;

    RT_TRY(cuSurfObjectGetResourceDesc(&resource, surfObject));
    return resource_from_driver(&resource, pResDesc);
}

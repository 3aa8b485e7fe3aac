/* SPDX-License-Identifier: MIT */
/* Arrays, and the textures and surfaces over them. */
#include "tests/fake/fake.h"

#define MAX_EXTENT 131072
#define MAX_LEVELS 18

struct CUmipmappedArray_st {
    Object object;
    CUarray levels[MAX_LEVELS];
};

/* A texture or a surface. */
typedef struct View {
    Object object;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC texture;
    uint8_t *data;
    size_t pitch;
} View;

static size_t format_size(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

CUresult cuArray3DCreate(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    CUarray array;

    ENTER_CONTEXT();
    VALID(out && shape && shape->Width && format_size(shape->Format));
    VALID(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4);
    VALID(MAX(shape->Width, MAX(shape->Height, shape->Depth)) <= MAX_EXTENT);
    array = object_new(KIND_ARRAY, sizeof *array, context);
    array->shape = *shape;
    array->pitch = shape->Width * shape->NumChannels * format_size(shape->Format);
    array->rows = MAX(shape->Height, 1);
    array->slices = MAX(shape->Depth, 1);
    array->data = g_try_malloc0_n(array->rows * array->slices, array->pitch);
    REQUIRE(array->data, OUT_OF_MEMORY);
    return ANSWER(out, array);
}

CUresult cuArrayCreate(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    VALID(flat);
    return cuArray3DCreate(out, &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0,
                                                           flat->Format, flat->NumChannels, 0});
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    ENTER_CONTEXT();
    HANDLE(array, KIND_ARRAY);
    return ANSWER(shape, array->shape);
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR *flat, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;

    TRY(cuArray3DGetDescriptor(&shape, array));
    VALID(flat && shape.Depth == 0);
    *flat = (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels};
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER_CONTEXT();
    context_drain(context);
    HANDLE(array, KIND_ARRAY);
    object_destroy(array);
    g_clear_pointer(&array->data, g_free);
    return CUDA_SUCCESS;
}

static size_t halve(size_t extent)
{
    return extent > 1 ? extent / 2 : extent;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned n_levels)
{
    CUDA_ARRAY3D_DESCRIPTOR level;

    ENTER_CONTEXT();
    VALID(out && shape);
    *out = object_new(KIND_MIPMAP, sizeof **out, context);
    level = *shape;
    for (unsigned i = 0; i < CLAMP(n_levels, 1, MAX_LEVELS); i++) {
        TRY(cuArray3DCreate(&(*out)->levels[i], &level));
        level.Width = halve(level.Width);
        level.Height = halve(level.Height);
        level.Depth = halve(level.Depth);
    }
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayGetLevel(CUarray *out, CUmipmappedArray mipmap, unsigned level)
{
    ENTER_CONTEXT();
    HANDLE(mipmap, KIND_MIPMAP);
    VALID(level < MAX_LEVELS && mipmap->levels[level]);
    return ANSWER(out, mipmap->levels[level]);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap)
{
    ENTER_CONTEXT();
    HANDLE(mipmap, KIND_MIPMAP);
    for (unsigned i = 0; i < MAX_LEVELS && mipmap->levels[i]; i++)
        TRY(cuArrayDestroy(mipmap->levels[i]));
    object_destroy(mipmap);
    return CUDA_SUCCESS;
}

static CUresult locate(View *view)
{
    const __typeof__(view->resource.res) *res = &view->resource.res;
    CUarray array = res->array.hArray;

    switch (view->resource.resType) {
    case CU_RESOURCE_TYPE_LINEAR:
        VALID(device_reaches(res->linear.devPtr, res->linear.sizeInBytes));
        view->data = as_pointer(res->linear.devPtr);
        return CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_PITCH2D:
        view->pitch = res->pitch2D.pitchInBytes;
        VALID(device_reaches(res->pitch2D.devPtr, view->pitch * res->pitch2D.height));
        view->data = as_pointer(res->pitch2D.devPtr);
        return CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        TRY(cuMipmappedArrayGetLevel(&array, res->mipmap.hMipmappedArray, 0));
        G_GNUC_FALLTHROUGH;
    case CU_RESOURCE_TYPE_ARRAY:
        HANDLE(array, KIND_ARRAY);
        view->data = array->data;
        view->pitch = array->pitch;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult view_new(unsigned long long *out, Kind kind, const CUDA_RESOURCE_DESC *resource,
                         const CUDA_TEXTURE_DESC *texture)
{
    View *view;

    ENTER_CONTEXT();
    VALID(resource && texture);
    view = object_new(kind, sizeof *view, context);
    view->resource = *resource;
    view->texture = *texture;
    TRY(locate(view));
    return ANSWER(out, (uintptr_t)view);
}

static CUresult view_resource(CUDA_RESOURCE_DESC *out, const View *view, Kind kind)
{
    ENTER_CONTEXT();
    VALID(object_is(view, kind));
    return ANSWER(out, view->resource);
}

static CUresult view_destroy(View *view, Kind kind)
{
    ENTER_CONTEXT();
    VALID(!view || object_is(view, kind));
    object_destroy(view);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view)
{
    REQUIRE(!view, NOT_SUPPORTED);
    return view_new(out, KIND_TEXTURE, resource, texture);
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *out, CUtexObject texture)
{
    return view_resource(out, as_pointer(texture), KIND_TEXTURE);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *out, CUtexObject texture)
{
    const View *view = as_pointer(texture);

    ENTER_CONTEXT();
    VALID(object_is(view, KIND_TEXTURE));
    return ANSWER(out, view->texture);
}

CUresult cuTexObjectDestroy(CUtexObject texture)
{
    return view_destroy(as_pointer(texture), KIND_TEXTURE);
}

CUresult cuSurfObjectCreate(CUsurfObject *out, const CUDA_RESOURCE_DESC *resource)
{
    VALID(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY);
    return view_new(out, KIND_SURFACE, resource, &(CUDA_TEXTURE_DESC){0});
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *out, CUsurfObject surface)
{
    return view_resource(out, as_pointer(surface), KIND_SURFACE);
}

CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
    return view_destroy(as_pointer(surface), KIND_SURFACE);
}

static int *texel_at(const View *view, int x, int y)
{
    return (int *)(view->data + y * view->pitch) + x;
}

int texture_read(CUtexObject texture, int x, int y)
{
    return *texel_at(as_pointer(texture), x, y);
}

void surface_write(CUsurfObject surface, int x, int y, int value)
{
    *texel_at(as_pointer(surface), x, y) = value;
}

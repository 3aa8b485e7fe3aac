/* SPDX-License-Identifier: MIT */
/* Images. The layers of a 1D array count as rows here, as they do in a region. */
#include "info.h"
#include "memory.h"
#include "pending.h"

bool image_has_slices(cl_mem image)
{
    return image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ||
           image->type == CL_MEM_OBJECT_IMAGE2D_ARRAY || image->type == CL_MEM_OBJECT_IMAGE3D;
}

bool image_layout(cl_mem image, const size_t region[3], size_t row_pitch, size_t slice_pitch,
                  Layout *layout)
{
    const size_t extent[] = {region[0] * image->element_size, region[1], region[2]};

    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return layout_init(layout, extent, slice_pitch ? slice_pitch : row_pitch, 0);
    return layout_init(layout, extent, row_pitch, image_has_slices(image) ? slice_pitch : 0);
}

size_t image_slice_pitch_of(cl_mem image, const size_t pitches[2])
{
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return pitches[0];
    return image_has_slices(image) ? pitches[1] : 0;
}

static bool find_extent(const cl_image_desc *description, size_t extent[3])
{
    extent[0] = description->image_width;
    extent[1] = extent[2] = 1;
    switch (description->image_type) {
    case CL_MEM_OBJECT_IMAGE1D:
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        return true;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        extent[1] = description->image_array_size;
        return true;
    case CL_MEM_OBJECT_IMAGE2D:
        extent[1] = description->image_height;
        return true;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
    case CL_MEM_OBJECT_IMAGE3D:
        extent[1] = description->image_height;
        extent[2] = description->image_type == CL_MEM_OBJECT_IMAGE3D
                        ? description->image_depth
                        : description->image_array_size;
        return true;
    default:
        return false;
    }
}

static bool parent_fits(const cl_image_desc *description, cl_context context)
{
    cl_mem parent = description->buffer;

    if (!parent)
        return description->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
    return is_a(parent, &memory_class) && parent->base.context == context &&
           (description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER ||
            description->image_type == CL_MEM_OBJECT_IMAGE2D);
}

/* Replaces the host's empty image by one with the application's pixels. */
static cl_int fill_image(cl_mem image, const VgpuClImageShape *shape, const Layout *layout)
{
    Staging *staging = pending_find_staging(layout_size(layout));
    cl_mem filled = NULL;
    cl_bool lingers;

    if (!staging)
        return CL_OUT_OF_HOST_MEMORY;
    layout_pack(layout, staging->bytes);
    remote_vgpuClReleaseMemory(WIRE(image), 0, &lingers);

    cl_int status =
        remote_vgpuClCreateImage(WIRE(image->base.context), flags_for_host(image->flags), shape,
                                 NULL, layout_size(layout), staging->bytes, &filled);
    WIRE(image) = status ? NULL : filled;
    staging_drop(staging);
    return status;
}

/* The empty image comes first: the host then has checked the shape, and knows a pixel's size. */
static cl_int create_image(cl_mem image, cl_mem_flags flags, const VgpuClImageShape *shape,
                           size_t slice_pitch, void *pixels)
{
    cl_mem parent = image->base.parent;
    cl_mem wire = NULL;
    Layout layout;
    cl_int status = remote_vgpuClCreateImage(WIRE(image->base.context), flags_for_host(flags),
                                             shape, parent ? WIRE(parent) : NULL, 0, NULL, &wire);

    if (status)
        return status;
    WIRE(image) = wire;
    image->format = shape->format;
    memcpy(image->extent, shape->extent, sizeof image->extent);
    status = remote_clGetImageInfo(wire, CL_IMAGE_ELEMENT_SIZE, sizeof image->element_size,
                                   &image->element_size, NULL);
    if (status)
        return status;
    if (!image_layout(image, image->extent, shape->row_pitch, slice_pitch, &layout))
        return CL_INVALID_IMAGE_DESCRIPTOR;
    memcpy(image->pitches, layout.pitches, sizeof image->pitches);
    layout.start = pixels;
    return pixels ? fill_image(image, shape, &layout) : CL_SUCCESS;
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                     const cl_image_desc *image_desc, void *host_ptr, cl_int *errcode_ret)
{
    VgpuClImageShape shape;
    cl_int status;

    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, errcode_ret);
    if (!image_format)
        return fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, errcode_ret);
    if (!image_desc || !find_extent(image_desc, shape.extent) || image_desc->num_mip_levels ||
        image_desc->num_samples || !parent_fits(image_desc, context))
        return fail(CL_INVALID_IMAGE_DESCRIPTOR, errcode_ret);
    shape.format = *image_format;
    shape.type = image_desc->image_type;
    shape.row_pitch = image_desc->image_row_pitch;

    cl_mem image =
        memory_new(context, image_desc->buffer, image_desc->image_type, flags, host_ptr, &status);
    if (!image)
        return fail(status, errcode_ret);
    status = create_image(image, flags, &shape, image_desc->image_slice_pitch, host_ptr);
    return object_publish(image, WIRE(image), status, errcode_ret);
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                   cl_mem_flags flags, const cl_image_format *image_format,
                                   const cl_image_desc *image_desc, void *host_ptr,
                                   cl_int *errcode_ret)
{
    if (properties && properties[0])
        return fail(CL_INVALID_PROPERTY, errcode_ret);
    return memory_keep_properties(
        clCreateImage(context, flags, image_format, image_desc, host_ptr, errcode_ret), properties,
        errcode_ret);
}

/* OpenCL 1.1 has no descriptor to blame. */
static cl_mem create_old_image(cl_context context, cl_mem_flags flags,
                               const cl_image_format *format, const cl_image_desc *description,
                               void *host_ptr, cl_int *errcode_ret)
{
    cl_mem image = clCreateImage(context, flags, format, description, host_ptr, errcode_ret);

    if (errcode_ret && *errcode_ret == CL_INVALID_IMAGE_DESCRIPTOR)
        *errcode_ret = CL_INVALID_IMAGE_SIZE;
    return image;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_row_pitch,
                       void *host_ptr, cl_int *errcode_ret)
{
    const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                       .image_width = image_width,
                                       .image_height = image_height,
                                       .image_row_pitch = image_row_pitch};

    return create_old_image(context, flags, image_format, &description, host_ptr, errcode_ret);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_depth,
                       size_t image_row_pitch, size_t image_slice_pitch, void *host_ptr,
                       cl_int *errcode_ret)
{
    const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                                       .image_width = image_width,
                                       .image_height = image_height,
                                       .image_depth = image_depth,
                                       .image_row_pitch = image_row_pitch,
                                       .image_slice_pitch = image_slice_pitch};

    return create_old_image(context, flags, image_format, &description, host_ptr, errcode_ret);
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags,
                                  cl_mem_object_type image_type, cl_uint num_entries,
                                  cl_image_format *image_formats, cl_uint *num_image_formats)
{
    cl_uint count = 0;

    if (!is_a(context, &context_class))
        return CL_INVALID_CONTEXT;
    if (image_formats && !num_entries)
        return CL_INVALID_VALUE;

    cl_int status =
        remote_clGetSupportedImageFormats(WIRE(context), flags, image_type, 0, NULL, &count);
    if (!status && image_formats && count)
        status = remote_clGetSupportedImageFormats(WIRE(context), flags, image_type,
                                                   count < num_entries ? count : num_entries,
                                                   image_formats, NULL);
    if (!status && num_image_formats)
        *num_image_formats = count;
    return status;
}

cl_int clGetImageInfo(cl_mem image, cl_image_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_image(image))
        return CL_INVALID_MEM_OBJECT;
    switch (param_name) {
    case CL_IMAGE_BUFFER:
        return ANSWER(&answer, cl_mem, image->base.parent);
    case CL_IMAGE_ROW_PITCH:
        return ANSWER(&answer, size_t, image->pitches[0]);
    case CL_IMAGE_SLICE_PITCH:
        return ANSWER(&answer, size_t, image_slice_pitch_of(image, image->pitches));
    default:
        return answer_constant(&answer, QUERY(QUERY_IMAGE, image, param_name));
    }
}

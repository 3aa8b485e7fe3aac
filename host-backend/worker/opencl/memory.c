/* SPDX-License-Identifier: MIT */
/* Memory objects and transfers. The host's ICD touches no byte outside the blob that was named. */
#include "host.h"

_Atomic uint64_t host_releases = 1;

/* The object that this thread is releasing, until the host's ICD deletes it. */
static _Thread_local cl_mem releasing;

static gboolean extent_fills(const size_t extent[3], size_t element_size, size_t size)
{
    size_t total = element_size;

    for (int i = 0; i < 3; i++)
        if (!g_size_checked_mul(&total, total, extent[i]))
            return FALSE;
    return total && total == size;
}

static size_t pixel_size(cl_mem image)
{
    size_t size = 0;

    host_cl->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof size, &size, NULL);
    return size;
}

cl_int host_vgpuClCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size,
                                  cl_mem *part)
{
    const cl_buffer_region region = {origin, size};
    cl_int status = CL_INVALID_VALUE;

    if (part && origin + size >= origin)
        *part = host_cl->clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, &region,
                                           &status);
    return status;
}

static cl_image_desc describe_image(const VgpuClImageShape *shape, cl_mem buffer)
{
    cl_image_desc image = {
        .image_type = shape->type,
        .image_width = shape->extent[0],
        .image_row_pitch = buffer ? shape->row_pitch : 0,
        .buffer = buffer,
    };

    switch (image.image_type) {
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        image.image_array_size = shape->extent[1];
        break;
    case CL_MEM_OBJECT_IMAGE2D:
        image.image_height = shape->extent[1];
        break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
        image.image_height = shape->extent[1];
        image.image_array_size = shape->extent[2];
        break;
    case CL_MEM_OBJECT_IMAGE3D:
        image.image_height = shape->extent[1];
        image.image_depth = shape->extent[2];
        break;
    default:
        break;
    }
    return image;
}

cl_int host_vgpuClCreateImage(cl_context context, cl_mem_flags flags, const VgpuClImageShape *shape,
                              cl_mem buffer, size_t size, void *pixels, cl_mem *image)
{
    cl_int status;

    if (!shape || !image)
        return CL_INVALID_VALUE;

    const cl_image_desc description = describe_image(shape, buffer);
    *image = host_cl->clCreateImage(context, flags, &shape->format, &description, NULL, &status);
    if (status || !pixels)
        return status;

    /* Only the ICD knows how many bytes it would read, and the empty image makes it tell. */
    gboolean fits = extent_fills(shape->extent, pixel_size(*image), size);
    host_cl->clReleaseMemObject(*image);
    if (!fits || buffer)
        return CL_INVALID_VALUE;
    *image = host_cl->clCreateImage(context, flags | CL_MEM_COPY_HOST_PTR, &shape->format,
                                    &description, pixels, &status);
    return status;
}

static void CL_CALLBACK report_deletion(cl_mem memory, void *cookie)
{
    if (memory == releasing)
        releasing = NULL;
    else
        send_notice(cookie, CL_SUCCESS);
}

cl_int host_vgpuClReleaseMemory(cl_mem memory, uint64_t cookie, cl_bool *lingers)
{
    if (!lingers)
        return CL_INVALID_VALUE;
    if (cookie && !host_cl->clSetMemObjectDestructorCallback(memory, report_deletion,
                                                             cookie_to_pointer(cookie)))
        releasing = memory;
    host_releases++;

    cl_int status = host_cl->clReleaseMemObject(memory);
    *lingers = releasing != NULL;
    releasing = NULL;
    return status;
}

cl_int host_clReleaseSampler(cl_sampler sampler)
{
    host_releases++;
    return host_cl->clReleaseSampler(sampler);
}

cl_int host_vgpuClTransfer(cl_command_queue queue, cl_mem memory, const VgpuClRegion *region,
                           cl_bool writes, cl_bool blocks, size_t size, void *data, cl_uint n_waits,
                           const cl_event *waits, cl_event *event)
{
    static const size_t corner[3];

    if (!region || !data ||
        !extent_fills(region->extent, region->shape == VGPU_CL_IMAGE ? pixel_size(memory) : 1,
                      size))
        return CL_INVALID_VALUE;

    const size_t *origin = region->origin;
    const size_t *extent = region->extent;
    switch (region->shape) {
    case VGPU_CL_LINEAR:
        if (writes)
            return host_cl->clEnqueueWriteBuffer(queue, memory, blocks, origin[0], size, data,
                                                 n_waits, waits, event);
        return host_cl->clEnqueueReadBuffer(queue, memory, blocks, origin[0], size, data, n_waits,
                                            waits, event);
    case VGPU_CL_RECT:
        if (writes)
            return host_cl->clEnqueueWriteBufferRect(queue, memory, blocks, origin, corner, extent,
                                                     region->row_pitch, region->slice_pitch, 0, 0,
                                                     data, n_waits, waits, event);
        return host_cl->clEnqueueReadBufferRect(queue, memory, blocks, origin, corner, extent,
                                                region->row_pitch, region->slice_pitch, 0, 0, data,
                                                n_waits, waits, event);
    case VGPU_CL_IMAGE:
        if (writes)
            return host_cl->clEnqueueWriteImage(queue, memory, blocks, origin, extent, 0, 0, data,
                                                n_waits, waits, event);
        return host_cl->clEnqueueReadImage(queue, memory, blocks, origin, extent, 0, 0, data,
                                           n_waits, waits, event);
    default:
        return CL_INVALID_VALUE;
    }
}

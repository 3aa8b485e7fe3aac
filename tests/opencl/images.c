/* SPDX-License-Identifier: MIT */
/* Images and samplers. A pixel is four bytes, so that it can be handled as one integer. */
#include "cases.h"

static const cl_image_format bytes = {CL_RGBA, CL_UNSIGNED_INT8};
static const size_t corner[3];

static cl_mem image_2d(cl_mem_flags flags, size_t row_pitch, void *pixels)
{
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = 8,
                                 .image_height = 4,
                                 .image_row_pitch = row_pitch};

    need_images();
    return MAKE(clCreateImage, context, flags, &bytes, &shape, pixels);
}

CASE(images_of_every_type_keep_their_pixels)
{
    const struct {
        cl_image_desc shape;
        size_t region[3];
    } kinds[] = {
        {{CL_MEM_OBJECT_IMAGE1D, .image_width = 24}, {24, 1, 1}},
        {{CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 8, .image_array_size = 3}, {8, 3, 1}},
        {{CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 3}, {8, 3, 1}},
        {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 3, .image_array_size = 2}, {4, 3, 2}},
        {{CL_MEM_OBJECT_IMAGE3D, 4, 3, .image_depth = 2}, {4, 3, 2}},
    };

    need_images();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const size_t *region = kinds[i].region;
        cl_int *pixels = sequence(24, 0);
        cl_mem image = MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &bytes, &kinds[i].shape,
                            sequence(24, 50));

        SAME(INFO(size_t, clGetImageInfo, image, CL_IMAGE_WIDTH), region[0]);
        SAME(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE), 4);
        OK(clEnqueueReadImage(queue, image, CL_TRUE, corner, region, 0, 0, pixels, NO_EVENTS));
        EXPECT_SERIES(pixels, 24, 50, 1);
        OK(clEnqueueWriteImage(queue, image, CL_FALSE, corner, region, 0, 0, sequence(24, 900),
                               NO_EVENTS));
        OK(clEnqueueReadImage(queue, image, CL_FALSE, corner, region, 0, 0, pixels, NO_EVENTS));
        OK(clFinish(queue));
        EXPECT_SERIES(pixels, 24, 900, 1);
        OK(clReleaseMemObject(image));
    }
}

CASE(image_pitches_are_honoured)
{
    cl_mem image = image_2d(CL_MEM_COPY_HOST_PTR, 40, sequence(40, 0));
    cl_int *pixels = sequence(10, -10);

    OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){1, 2, 0}, (size_t[]){3, 2, 1}, 20, 0,
                          pixels, NO_EVENTS));
    EXPECT_SERIES(pixels, 3, 21, 1);
    EXPECT_SERIES(pixels + 3, 2, -7, 1);
    EXPECT_SERIES(pixels + 5, 3, 31, 1);
    SAME(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){6, 0, 0}, (size_t[]){3, 1, 1}, 0, 0,
                            pixels, NO_EVENTS),
         CL_INVALID_VALUE);
}

CASE(images_are_filled_and_copied)
{
    const size_t all[] = {8, 4, 1};
    const cl_uint4 color = {{1, 2, 3, 4}};
    cl_mem first = image_2d(0, 0, NULL);
    cl_mem second = image_2d(0, 0, NULL);
    cl_mem buffer = buffer_of(32, 0);

    OK(clEnqueueCopyBufferToImage(queue, buffer, first, 0, corner, all, NO_EVENTS));
    OK(clEnqueueFillImage(queue, first, &color, (size_t[]){0, 1, 0}, (size_t[]){8, 1, 1},
                          NO_EVENTS));
    OK(clEnqueueCopyImage(queue, first, second, corner, corner, all, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, second, buffer, corner, all, 0, NO_EVENTS));

    const cl_int *pixels = read_back(buffer, 32);
    EXPECT_SERIES(pixels, 8, 0, 1);
    EXPECT_SERIES(pixels + 8, 8, 0x04030201, 0);
    EXPECT_SERIES(pixels + 16, 16, 16, 1);
}

CASE(images_are_mapped)
{
    const cl_mem_flags ways[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        cl_int *pixels = sequence(32, 0);
        cl_int *result = sequence(32, 0);
        cl_mem image = image_2d(ways[i], 0, pixels);
        size_t pitch;
        cl_int *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                              (size_t[]){2, 1, 0}, (size_t[]){3, 2, 1}, &pitch, NULL, NO_EVENTS);

        if (ways[i] == CL_MEM_USE_HOST_PTR)
            SAME(mapped, pixels + 10);
        EXPECT_SERIES(mapped + pitch / 4, 3, 18, 1);
        mapped[pitch / 4 + 1] = 777;
        OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, corner, (size_t[]){8, 4, 1}, 0, 0, result,
                              NO_EVENTS));
        EXPECT_SERIES(result, 19, 0, 1);
        SAME(result[19], 777);
        OK(clReleaseMemObject(image));
    }
}

CASE(an_image_shares_a_buffer)
{
    cl_mem buffer = buffer_of(64, 7);
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 64, .buffer = buffer};
    cl_int *pixels = sequence(64, 0);

    need_images();
    cl_mem image = MAKE(clCreateImage, context, 0, &bytes, &shape, NULL);
    SAME(INFO(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER), buffer);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, corner, (size_t[]){64, 1, 1}, 0, 0, pixels,
                          NO_EVENTS));
    EXPECT_SERIES(pixels, 64, 7, 1);
}

CASE(image_formats_are_listed)
{
    cl_image_format formats[512];
    cl_uint count = 0;
    bool found = false;

    need_images();
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D,
                                  COUNT_OF(formats), formats, &count));
    for (cl_uint i = 0; i < count && i < COUNT_OF(formats); i++)
        found |= !memcmp(&formats[i], &bytes, sizeof bytes);
    EXPECT(found);
}

/* Every argument is eight bytes long, and only some of them are objects. */
#define SAMPLING_SOURCE                                                                            \
    "kernel void k(read_only image2d_t image, sampler_t sampler, long shift, global int *out,"     \
    "              local int *scratch)"                                                            \
    "{ int i = get_global_id(0); scratch[get_local_id(0)] = (int)(shift >> 32);"                   \
    "  out[i] = read_imageui(image, sampler, (int2)(i, 1)).x + scratch[get_local_id(0)]; }"

static void check_sampling(cl_program program)
{
    cl_kernel kernel = kernel_of(program);
    cl_mem out = buffer_of(12, 0);

    SET_ARG(kernel, 0, cl_mem, image_2d(CL_MEM_COPY_HOST_PTR, 0, sequence(32, 0)));
    SET_ARG(kernel, 1, cl_sampler,
            MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
    SET_ARG(kernel, 2, cl_long, (cl_long)100 << 32);
    SET_ARG(kernel, 3, cl_mem, out);
    OK(clSetKernelArg(kernel, 4, 48, NULL));
    run_kernel(kernel, 12);

    const cl_int *values = read_back(out, 12);
    EXPECT_SERIES(values, 8, 108, 1);
    EXPECT_SERIES(values + 8, 4, 115, 0);
}

CASE(a_kernel_samples_an_image)
{
    need_images();
    check_sampling(build(SAMPLING_SOURCE, NULL));
}

CASE(a_kernel_beside_one_without_arguments_samples_an_image)
{
    need_images();

    cl_program program = build(SAMPLING_SOURCE "kernel void idle(void) {}", NULL);
    OK(clEnqueueTask(queue, MAKE(clCreateKernel, program, "idle"), NO_EVENTS));
    check_sampling(program);
}

CASE(a_kernel_from_a_binary_samples_an_image)
{
    need_images();

    cl_program original = build(SAMPLING_SOURCE, "");
    size_t size = INFO(size_t, clGetProgramInfo, original, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *binary = (unsigned char *)sequence(size / 4 + 1, 0);
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));

    cl_program restored =
        MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
    OK(clBuildProgram(restored, 0, NULL, "", NULL, NULL));
    check_sampling(restored);
}

/* SPDX-License-Identifier: MIT */
/* Programs, kernels and their arguments. */
#include "cases.h"

enum {
    N = 256
};

CASE(each_launch_has_the_arguments_of_its_moment)
{
    cl_mem buffers[] = {buffer_of(N, 0), buffer_of(N, 0)};
    cl_kernel kernel = scale_kernel(buffers[0], 1);

    for (int i = 0; i < 2000; i++) {
        SET_ARG(kernel, 0, cl_mem, buffers[i % 2]);
        SET_ARG(kernel, 1, cl_int, i == 1 ? 2 : 1);
        run_kernel(kernel, N);
    }
    EXPECT_SERIES(read_back(buffers[0], N), N, 1000, 1);
    EXPECT_SERIES(read_back(buffers[1], N), N, 1000, 2);
}

CASE(values_of_all_sizes_arrive_in_any_order)
{
    const struct {
        cl_int parts[25];
    } large = {{[24] = 5}};
    cl_kernel kernel = kernel_of(build(
        "typedef struct { int parts[25]; } Large;"
        "kernel void k(char a, Large b, global int *out, int4 c, short d, global int *none)"
        "{ out[0] = a; out[1] = b.parts[24]; out[2] = c.w; out[3] = d; out[4] = none ? 0 : 8; }",
        NULL));
    cl_mem out = buffer_of(5, 0);

    SET_ARG(kernel, 4, cl_short, 7);
    SET_ARG(kernel, 0, cl_char, 4);
    OK(clSetKernelArg(kernel, 3, sizeof(cl_int4), &(cl_int4){{0, 0, 0, 6}}));
    SET_ARG(kernel, 2, cl_mem, out);
    OK(clSetKernelArg(kernel, 5, sizeof(cl_mem), NULL));
    SAME(clEnqueueTask(queue, kernel, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
    OK(clSetKernelArg(kernel, 1, sizeof large, &large));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    EXPECT_SERIES(read_back(out, 5), 5, 4, 1);
}

CASE(a_number_that_equals_a_handle_stays_a_number)
{
    cl_kernel kernel =
        kernel_of(build("kernel void k(global ulong *out, ulong n) { *out = n; }", NULL));
    cl_mem out = buffer_of(2, 0);

    SET_ARG(kernel, 0, cl_mem, out);
    SET_ARG(kernel, 1, cl_ulong, (cl_ulong)out);
    run_kernel(kernel, 1);
    SAME(memcmp(read_back(out, 2), (void *)&out, sizeof(cl_mem)), 0);
}

CASE(bad_launches_fail_at_their_call_after_good_ones)
{
    cl_kernel kernel = scale_kernel(buffer_of(N, 0), 1);
    size_t huge = 2 * INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);

    for (int i = 0; i < 3; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, &(size_t){16}, NO_EVENTS));
    SAME(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N - 1}, &(size_t){16}, NO_EVENTS),
         CL_INVALID_WORK_GROUP_SIZE);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &huge, &huge, NO_EVENTS) < 0);
    SAME(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &huge, NULL, NO_EVENTS),
         CL_INVALID_WORK_DIMENSION);
    SAME(clSetKernelArg(kernel, 2, 4, &huge), CL_INVALID_ARG_INDEX);
    SAME(clSetKernelArg(kernel, 1, 8, &huge), CL_INVALID_ARG_SIZE);
    SAME(clSetKernelArg(kernel, 0, 4, &huge), CL_INVALID_ARG_SIZE);
}

CASE(ranges_have_offsets_and_three_dimensions)
{
    cl_kernel kernel = kernel_of(build(
        "kernel void k(global int *out)"
        "{ int i = get_global_id(0) - 1 + 4 * (get_global_id(1) - 2) + 8 * (get_global_id(2) - 3);"
        "  out[i] = i * get_local_size(0); }",
        NULL));
    cl_mem out = buffer_of(24, 99);

    SET_ARG(kernel, 0, cl_mem, out);
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, (size_t[]){1, 2, 3}, (size_t[]){4, 2, 3},
                              (size_t[]){2, 1, 1}, NO_EVENTS));
    EXPECT_SERIES(read_back(out, 24), 24, 0, 2);
}

CASE(a_clone_has_its_own_arguments)
{
    need_opencl_3();

    cl_mem buffer = buffer_of(N, 0);
    cl_kernel kernel = scale_kernel(buffer, 2);
    cl_kernel clone = MAKE(clCloneKernel, kernel);

    SET_ARG(kernel, 1, cl_int, 5);
    run_kernel(clone, N);
    run_kernel(kernel, N);
    EXPECT_SERIES(read_back(buffer, N), N, 6, 10);
}

CASE(kernels_describe_themselves)
{
    const char *options = "-cl-kernel-arg-info -DUNUSED=1";
    cl_program program = build("kernel void k(local float *work) { work[get_local_id(0)] = 1; }"
                               "kernel void other(int a, int b) {}",
                               options);
    cl_kernel kernels[2];
    cl_uint count;
    char text[256];

    OK(clCreateKernelsInProgram(program, 2, kernels, &count));
    SAME(count, 2);
    SAME(INFO(cl_uint, clGetKernelInfo, kernels[0], CL_KERNEL_NUM_ARGS) +
             INFO(cl_uint, clGetKernelInfo, kernels[1], CL_KERNEL_NUM_ARGS),
         3);
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    SAME(strncmp(text, options, strlen(options)), 0);

    cl_kernel kernel = kernel_of(program);
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    SAME(strcmp(text, "work"), 0);
    OK(clSetKernelArg(kernel, 0, 4096, NULL));
    EXPECT(INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) >=
           4096);
    SAME(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
}

static cl_program from_source(const char *source)
{
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static cl_int result_of(cl_program program)
{
    cl_kernel kernel = kernel_of(program);
    cl_mem out = buffer_of(1, 0);

    SET_ARG(kernel, 0, cl_mem, out);
    run_kernel(kernel, 1);
    return *read_back(out, 1);
}

static void CL_CALLBACK count_build(cl_program program, void *counter)
{
    (void)program;
    ++*(atomic_int *)counter;
}

CASE(programs_are_compiled_with_headers_and_linked)
{
    static atomic_int builds;
    const char *name = "twice.h";
    cl_program header = from_source("int twice(int x);\n#define START 21\n");
    cl_program parts[] = {
        from_source(
            "#include \"twice.h\"\nkernel void k(global int *out) { *out = twice(START); }"),
        from_source("int twice(int x) { return 2 * x; }"),
    };

    OK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(parts[1], 0, NULL, NULL, 0, NULL, NULL, count_build, &builds));
    await(&builds, 1);
    SAME(INFO(cl_uint, clGetProgramBuildInfo, parts[0], device, CL_PROGRAM_BINARY_TYPE),
         CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);

    cl_program linked = MAKE(clLinkProgram, context, 0, NULL, "", 2, parts, count_build, &builds);
    await(&builds, 2);
    SAME(result_of(linked), 42);
}

CASE(a_program_includes_the_applications_files)
{
    const char *source =
        "#include <vgpu-answer.h>\nkernel void k(global int *out) { *out = ANSWER; }";
    char directory[] = "/tmp/opencl-cases-XXXXXX";
    char path[64];
    char text[256];

    EXPECT(mkdtemp(directory));
    snprintf(path, sizeof path, "%s/vgpu-answer.h", directory);

    FILE *header = fopen(path, "w");
    EXPECT(header);
    fputs("#define ANSWER 17", header);
    OK(fclose(header));
    OK(chdir("/tmp"));
    snprintf(text, sizeof text, "-I %s", strrchr(directory, '/') + 1);

    cl_program program = build(source, text);
    OK(unlink(path));
    OK(rmdir(directory));
    SAME(result_of(program), 17);
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    SAME(strcmp(text, source), 0);
}

CASE(a_kernel_prints)
{
    cl_kernel kernel =
        kernel_of(build("kernel void k(int n) { printf(\"n is %d\\n\", n); }", NULL));
    FILE *capture = tmpfile();
    int saved = dup(STDOUT_FILENO);
    char text[32] = "";

    EXPECT(capture && saved >= 0);
    SET_ARG(kernel, 0, cl_int, 123);
    dup2(fileno(capture), STDOUT_FILENO);

    cl_int status = clEnqueueTask(queue, kernel, NO_EVENTS) | clFinish(queue) | fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    OK(status);
    SAME(pread(fileno(capture), text, sizeof text - 1, 0), 9);
    SAME(strcmp(text, "n is 123\n"), 0);
    close(saved);
    fclose(capture);
}

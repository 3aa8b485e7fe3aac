/* SPDX-License-Identifier: MIT */
/*
 * OpenCL calls that exist only between the ICD and its worker. They stand in for those of the API
 * that carry pointers to pointers, functions or memory of a size that only the host's ICD knows.
 * The worker needs nothing newer than OpenCL 1.2 for any of them.
 */
#pragma once

#include <CL/cl.h>
#include <stdint.h>

/* The worker puts this before every program's options, to learn the kinds of arguments. */
#define VGPU_CL_OPTIONS_PREFIX "-cl-kernel-arg-info "

/* A host's kernel, with what the worker knows of its arguments. */
typedef struct VgpuClKernel *vgpu_cl_kernel;

typedef enum VgpuClArgKind {
    VGPU_CL_ARG_VALUE = 0,
    VGPU_CL_ARG_MEMORY = 1,
    VGPU_CL_ARG_SAMPLER = 2,
    VGPU_CL_ARG_LOCAL = 3,
    VGPU_CL_ARG_UNSUPPORTED = 4, /* such as a device queue */
} VgpuClArgKind;

/* In a launch, each value starts at a multiple of this. */
#define VGPU_CL_VALUE_ALIGN 8u

typedef struct VgpuClRange {
    cl_uint dimensions;
    cl_uint has_local;
    size_t offset[3];
    size_t global[3];
    size_t local[3];
} VgpuClRange;

typedef enum VgpuClShape {
    VGPU_CL_LINEAR = 0,
    VGPU_CL_RECT = 1,
    VGPU_CL_IMAGE = 2,
} VgpuClShape;

/* The part of a memory object that a transfer moves. In the blob, its rows have no gaps. */
typedef struct VgpuClRegion {
    uint64_t shape;
    size_t origin[3];
    size_t extent[3];
    size_t row_pitch; /* in the buffer, for VGPU_CL_RECT */
    size_t slice_pitch;
} VgpuClRegion;

typedef struct VgpuClImageShape {
    cl_image_format format;
    uint64_t type;
    size_t extent[3]; /* as in a region: the layers of an array follow its last dimension */
    size_t row_pitch; /* only for an image of a buffer */
} VgpuClImageShape;

/* The message of a callback. A context's error report has its text after this. */
typedef struct VgpuClNotice {
    uint64_t cookie;
    int64_t status;
} VgpuClNotice;

cl_int vgpuClGetDevices(cl_device_type type, cl_uint capacity, cl_device_id *devices,
                        cl_uint *count);
cl_int vgpuClPartitionDevice(cl_device_id device, cl_uint n_properties,
                             const cl_device_partition_property *properties, cl_uint capacity,
                             cl_device_id *devices, cl_uint *count);
/* With a cookie other than 0, the context's error reports come back as notices. */
cl_int vgpuClCreateContext(cl_uint n_devices, const cl_device_id *devices, uint64_t cookie,
                           cl_context *context);

cl_int vgpuClCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, size_t origin, size_t size,
                             cl_mem *part);
cl_int vgpuClCreateImage(cl_context context, cl_mem_flags flags, const VgpuClImageShape *shape,
                         cl_mem buffer, size_t size, void *pixels, cl_mem *image);
/* With a cookie other than 0, an object that lingers sends a notice when it is deleted. */
cl_int vgpuClReleaseMemory(cl_mem memory, uint64_t cookie, cl_bool *lingers);

cl_int vgpuClTransfer(cl_command_queue queue, cl_mem memory, const VgpuClRegion *region,
                      cl_bool writes, cl_bool blocks, size_t size, void *data, cl_uint n_waits,
                      const cl_event *waits, cl_event *event);
/* A command without work. Unlike a marker, it waits for no more than a transfer would. */
cl_int vgpuClEnqueueNothing(cl_command_queue queue, cl_uint n_waits, const cl_event *waits,
                            cl_event *event);

/* Reads the last event's status first, so an event never seems to end before an earlier one. */
cl_int vgpuClPollEvents(cl_uint count, const cl_event *events, cl_int *statuses);
cl_int vgpuClWatchEvent(cl_event event, cl_int status, uint64_t cookie);
/* Unlike clWaitForEvents(), it leaves the failure of a posted command for the application. */
cl_int vgpuClAwaitEvent(cl_event event);

cl_int vgpuClCreateProgram(cl_context context, const char *source, cl_program *program);
/* `statuses` is `inout` only so that it also comes back from a failure. */
cl_int vgpuClLoadProgram(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                         const size_t *lengths, size_t size, const void *binaries, cl_int *statuses,
                         cl_program *program);
cl_int vgpuClBuildProgram(cl_program program, cl_uint n_devices, const cl_device_id *devices,
                          const char *options, cl_bool only_compile);
/* Succeeds whenever there is a program, if only for its log. `outcome` is the link's status. */
cl_int vgpuClLinkProgram(cl_context context, cl_uint n_devices, const cl_device_id *devices,
                         const char *options, cl_uint n_inputs, const cl_program *inputs,
                         cl_int *outcome, cl_program *program);
cl_int vgpuClGetBinary(cl_program program, cl_device_id device, size_t capacity, void *binary,
                       size_t *size);

cl_int vgpuClCreateKernel(cl_program program, const char *name, cl_uint *n_args,
                          vgpu_cl_kernel *kernel);
cl_int vgpuClReleaseKernel(vgpu_cl_kernel kernel);
cl_int vgpuClGetArgKinds(vgpu_cl_kernel kernel, cl_uint n_args, cl_uchar *kinds);
cl_int vgpuClGetKernelInfo(vgpu_cl_kernel kernel, cl_uint name, size_t capacity, void *value,
                           size_t *size);
cl_int vgpuClGetArgInfo(vgpu_cl_kernel kernel, cl_uint index, cl_uint name, size_t capacity,
                        void *value, size_t *size);
cl_int vgpuClGetWorkGroupInfo(vgpu_cl_kernel kernel, cl_device_id device, cl_uint name,
                              size_t capacity, void *value, size_t *size);
/* The argument's kind says which of `value`, `memory` and `sampler` counts. */
cl_int vgpuClSetArg(vgpu_cl_kernel kernel, cl_uint index, size_t size, const void *value,
                    cl_mem memory, cl_sampler sampler);
/*
 * A launch carries all its arguments, each kind in order, so that none can outlive its object.
 * `version` changes whenever they do.
 */
cl_int vgpuClLaunch(cl_command_queue queue, vgpu_cl_kernel kernel, const VgpuClRange *range,
                    uint64_t version, cl_uint n_args, const size_t *sizes, size_t values_size,
                    const void *values, cl_uint n_memories, const cl_mem *memories,
                    cl_uint n_samplers, const cl_sampler *samplers, cl_uint n_waits,
                    const cl_event *waits, cl_event *event);

/* SPDX-License-Identifier: MIT */
/* The table through which the loader calls the ICD, and the calls that are refused. */
#include "command.h"

/* Names the call, once. */
#define REFUSAL(status)                                                                            \
    ({                                                                                             \
        static atomic_flag said;                                                                   \
        if (!atomic_flag_test_and_set(&said))                                                      \
            vgpu_report("%s is not supported", __func__);                                          \
        status;                                                                                    \
    })
#define REFUSE(name, status, ...)                                                                  \
    cl_int name(__VA_ARGS__)                                                                       \
    {                                                                                              \
        return REFUSAL(status);                                                                    \
    }
#define REFUSE_CREATION(type, name, status, ...)                                                   \
    type name(__VA_ARGS__, cl_int *errcode_ret)                                                    \
    {                                                                                              \
        return fail(REFUSAL(status), errcode_ret);                                                 \
    }

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-non-const-parameter,misc-unused-parameters): the API's signatures */

/* The optional parts of OpenCL 3.0, with the errors that it prescribes when they are absent. */
REFUSE(clSetCommandQueueProperty, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_command_queue_properties properties, cl_bool enable,
       cl_command_queue_properties *old_properties)
REFUSE(clEnqueueNativeKernel, CL_INVALID_OPERATION, cl_command_queue command_queue,
       void(CL_CALLBACK *user_func)(void *), void *args, size_t cb_args, cl_uint num_mem_objects,
       const cl_mem *mem_list, const void **args_mem_loc, EVENT_PARAMETERS)
REFUSE_CREATION(cl_mem, clCreatePipe, CL_INVALID_OPERATION, cl_context context, cl_mem_flags flags,
                cl_uint pipe_packet_size, cl_uint pipe_max_packets,
                const cl_pipe_properties *properties)
REFUSE(clGetPipeInfo, CL_INVALID_MEM_OBJECT, cl_mem pipe, cl_pipe_info param_name,
       size_t param_value_size, void *param_value, size_t *param_value_size_ret)
REFUSE(clEnqueueSVMFree, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_uint num_svm_pointers, void *svm_pointers[],
       void(CL_CALLBACK *pfn_free_func)(cl_command_queue queue, cl_uint num_svm_pointers,
                                        void *svm_pointers[], void *user_data),
       void *user_data, EVENT_PARAMETERS)
REFUSE(clEnqueueSVMMemcpy, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_bool blocking_copy, void *dst_ptr, const void *src_ptr, size_t size, EVENT_PARAMETERS)
REFUSE(clEnqueueSVMMemFill, CL_INVALID_OPERATION, cl_command_queue command_queue, void *svm_ptr,
       const void *pattern, size_t pattern_size, size_t size, EVENT_PARAMETERS)
REFUSE(clEnqueueSVMMap, CL_INVALID_OPERATION, cl_command_queue command_queue, cl_bool blocking_map,
       cl_map_flags flags, void *svm_ptr, size_t size, EVENT_PARAMETERS)
REFUSE(clEnqueueSVMUnmap, CL_INVALID_OPERATION, cl_command_queue command_queue, void *svm_ptr,
       EVENT_PARAMETERS)
REFUSE(clSetKernelArgSVMPointer, CL_INVALID_OPERATION, cl_kernel kernel, cl_uint arg_index,
       const void *arg_value)
REFUSE(clSetKernelExecInfo, CL_INVALID_OPERATION, cl_kernel kernel, cl_kernel_exec_info param_name,
       size_t param_value_size, const void *param_value)
REFUSE_CREATION(cl_program, clCreateProgramWithIL, CL_INVALID_OPERATION, cl_context context,
                const void *il, size_t length)
REFUSE(clEnqueueSVMMigrateMem, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_uint num_svm_pointers, const void **svm_pointers, const size_t *sizes,
       cl_mem_migration_flags flags, EVENT_PARAMETERS)
REFUSE(clGetDeviceAndHostTimer, CL_INVALID_OPERATION, cl_device_id device,
       cl_ulong *device_timestamp, cl_ulong *host_timestamp)
REFUSE(clGetHostTimer, CL_INVALID_OPERATION, cl_device_id device, cl_ulong *host_timestamp)
REFUSE(clGetKernelSubGroupInfo, CL_INVALID_OPERATION, cl_kernel kernel, cl_device_id device,
       cl_kernel_sub_group_info param_name, size_t input_value_size, const void *input_value,
       size_t param_value_size, void *param_value, size_t *param_value_size_ret)
REFUSE(clSetDefaultDeviceCommandQueue, CL_INVALID_OPERATION, cl_context context,
       cl_device_id device, cl_command_queue command_queue)
REFUSE(clSetProgramReleaseCallback, CL_INVALID_OPERATION, cl_program program,
       void(CL_CALLBACK *pfn_notify)(cl_program program, void *user_data), void *user_data)
REFUSE(clSetProgramSpecializationConstant, CL_INVALID_OPERATION, cl_program program,
       cl_uint spec_id, size_t spec_size, const void *spec_value)

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return REFUSAL(NULL);
}

void clSVMFree(cl_context context, void *svm_pointer)
{
}

/* Loaders export these whatever the extension lists say. No context or object comes from OpenGL. */
REFUSE_CREATION(cl_mem, clCreateFromGLBuffer, CL_INVALID_CONTEXT, cl_context context,
                cl_mem_flags flags, cl_GLuint bufobj)
REFUSE_CREATION(cl_mem, clCreateFromGLRenderbuffer, CL_INVALID_CONTEXT, cl_context context,
                cl_mem_flags flags, cl_GLuint renderbuffer)
REFUSE(clGetGLObjectInfo, CL_INVALID_GL_OBJECT, cl_mem memobj, cl_gl_object_type *gl_object_type,
       cl_GLuint *gl_object_name)
REFUSE(clGetGLTextureInfo, CL_INVALID_GL_OBJECT, cl_mem memobj, cl_gl_texture_info param_name,
       size_t param_value_size, void *param_value, size_t *param_value_size_ret)
REFUSE(clEnqueueAcquireGLObjects, CL_INVALID_CONTEXT, cl_command_queue command_queue,
       cl_uint num_objects, const cl_mem *mem_objects, EVENT_PARAMETERS)
REFUSE(clEnqueueReleaseGLObjects, CL_INVALID_CONTEXT, cl_command_queue command_queue,
       cl_uint num_objects, const cl_mem *mem_objects, EVENT_PARAMETERS)
REFUSE(clGetGLContextInfoKHR, CL_INVALID_OPERATION, const cl_context_properties *properties,
       cl_gl_context_info param_name, size_t param_value_size, void *param_value,
       size_t *param_value_size_ret)
REFUSE(clCreateSubDevicesEXT, CL_INVALID_OPERATION, cl_device_id in_device,
       const cl_device_partition_property_ext *properties, cl_uint num_entries,
       cl_device_id *out_devices, cl_uint *num_devices)
REFUSE_CREATION(cl_event, clCreateEventFromGLsyncKHR, CL_INVALID_CONTEXT, cl_context context,
                cl_GLsync sync)
REFUSE_CREATION(cl_mem, clCreateFromGLTexture, CL_INVALID_CONTEXT, cl_context context,
                cl_mem_flags flags, cl_GLenum target, cl_GLint miplevel, cl_GLuint texture)
REFUSE_CREATION(cl_mem, clCreateFromEGLImageKHR, CL_INVALID_OPERATION, cl_context context,
                CLeglDisplayKHR egldisplay, CLeglImageKHR eglimage, cl_mem_flags flags,
                const cl_egl_image_properties_khr *properties)
REFUSE(clEnqueueAcquireEGLObjectsKHR, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_uint num_objects, const cl_mem *mem_objects, EVENT_PARAMETERS)
REFUSE(clEnqueueReleaseEGLObjectsKHR, CL_INVALID_OPERATION, cl_command_queue command_queue,
       cl_uint num_objects, const cl_mem *mem_objects, EVENT_PARAMETERS)
REFUSE_CREATION(cl_event, clCreateEventFromEGLSyncKHR, CL_INVALID_OPERATION, cl_context context,
                CLeglSyncKHR sync, CLeglDisplayKHR display)

/* NOLINTEND(readability-non-const-parameter,misc-unused-parameters) */

#define OWN(name) .name = name /* NOLINT(bugprone-macro-parentheses) */

const cl_icd_dispatch icd_dispatch = {
    .clGetPlatformIDs = clIcdGetPlatformIDsKHR,
    .clRetainDeviceEXT = clRetainDevice,
    .clReleaseDeviceEXT = clReleaseDevice,
    .clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    .clCreateFromGLTexture2D = clCreateFromGLTexture,
    .clCreateFromGLTexture3D = clCreateFromGLTexture,
    OWN(clBuildProgram),
    OWN(clCloneKernel),
    OWN(clCompileProgram),
    OWN(clCreateBuffer),
    OWN(clCreateBufferWithProperties),
    OWN(clCreateCommandQueue),
    OWN(clCreateCommandQueueWithProperties),
    OWN(clCreateContext),
    OWN(clCreateContextFromType),
    OWN(clCreateEventFromEGLSyncKHR),
    OWN(clCreateEventFromGLsyncKHR),
    OWN(clCreateFromEGLImageKHR),
    OWN(clCreateFromGLBuffer),
    OWN(clCreateFromGLRenderbuffer),
    OWN(clCreateFromGLTexture),
    OWN(clCreateImage),
    OWN(clCreateImage2D),
    OWN(clCreateImage3D),
    OWN(clCreateImageWithProperties),
    OWN(clCreateKernel),
    OWN(clCreateKernelsInProgram),
    OWN(clCreatePipe),
    OWN(clCreateProgramWithBinary),
    OWN(clCreateProgramWithBuiltInKernels),
    OWN(clCreateProgramWithIL),
    OWN(clCreateProgramWithSource),
    OWN(clCreateSampler),
    OWN(clCreateSamplerWithProperties),
    OWN(clCreateSubBuffer),
    OWN(clCreateSubDevices),
    OWN(clCreateSubDevicesEXT),
    OWN(clCreateUserEvent),
    OWN(clEnqueueAcquireEGLObjectsKHR),
    OWN(clEnqueueAcquireGLObjects),
    OWN(clEnqueueBarrier),
    OWN(clEnqueueBarrierWithWaitList),
    OWN(clEnqueueCopyBuffer),
    OWN(clEnqueueCopyBufferRect),
    OWN(clEnqueueCopyBufferToImage),
    OWN(clEnqueueCopyImage),
    OWN(clEnqueueCopyImageToBuffer),
    OWN(clEnqueueFillBuffer),
    OWN(clEnqueueFillImage),
    OWN(clEnqueueMapBuffer),
    OWN(clEnqueueMapImage),
    OWN(clEnqueueMarker),
    OWN(clEnqueueMarkerWithWaitList),
    OWN(clEnqueueMigrateMemObjects),
    OWN(clEnqueueNDRangeKernel),
    OWN(clEnqueueNativeKernel),
    OWN(clEnqueueReadBuffer),
    OWN(clEnqueueReadBufferRect),
    OWN(clEnqueueReadImage),
    OWN(clEnqueueReleaseEGLObjectsKHR),
    OWN(clEnqueueReleaseGLObjects),
    OWN(clEnqueueSVMFree),
    OWN(clEnqueueSVMMap),
    OWN(clEnqueueSVMMemFill),
    OWN(clEnqueueSVMMemcpy),
    OWN(clEnqueueSVMMigrateMem),
    OWN(clEnqueueSVMUnmap),
    OWN(clEnqueueTask),
    OWN(clEnqueueUnmapMemObject),
    OWN(clEnqueueWaitForEvents),
    OWN(clEnqueueWriteBuffer),
    OWN(clEnqueueWriteBufferRect),
    OWN(clEnqueueWriteImage),
    OWN(clFinish),
    OWN(clFlush),
    OWN(clGetCommandQueueInfo),
    OWN(clGetContextInfo),
    OWN(clGetDeviceAndHostTimer),
    OWN(clGetDeviceIDs),
    OWN(clGetDeviceInfo),
    OWN(clGetEventInfo),
    OWN(clGetEventProfilingInfo),
    OWN(clGetExtensionFunctionAddress),
    OWN(clGetExtensionFunctionAddressForPlatform),
    OWN(clGetGLContextInfoKHR),
    OWN(clGetGLObjectInfo),
    OWN(clGetGLTextureInfo),
    OWN(clGetHostTimer),
    OWN(clGetImageInfo),
    OWN(clGetKernelArgInfo),
    OWN(clGetKernelInfo),
    OWN(clGetKernelSubGroupInfo),
    OWN(clGetKernelWorkGroupInfo),
    OWN(clGetMemObjectInfo),
    OWN(clGetPipeInfo),
    OWN(clGetPlatformInfo),
    OWN(clGetProgramBuildInfo),
    OWN(clGetProgramInfo),
    OWN(clGetSamplerInfo),
    OWN(clGetSupportedImageFormats),
    OWN(clLinkProgram),
    OWN(clReleaseCommandQueue),
    OWN(clReleaseContext),
    OWN(clReleaseDevice),
    OWN(clReleaseEvent),
    OWN(clReleaseKernel),
    OWN(clReleaseMemObject),
    OWN(clReleaseProgram),
    OWN(clReleaseSampler),
    OWN(clRetainCommandQueue),
    OWN(clRetainContext),
    OWN(clRetainDevice),
    OWN(clRetainEvent),
    OWN(clRetainKernel),
    OWN(clRetainMemObject),
    OWN(clRetainProgram),
    OWN(clRetainSampler),
    OWN(clSVMAlloc),
    OWN(clSVMFree),
    OWN(clSetCommandQueueProperty),
    OWN(clSetContextDestructorCallback),
    OWN(clSetDefaultDeviceCommandQueue),
    OWN(clSetEventCallback),
    OWN(clSetKernelArg),
    OWN(clSetKernelArgSVMPointer),
    OWN(clSetKernelExecInfo),
    OWN(clSetMemObjectDestructorCallback),
    OWN(clSetProgramReleaseCallback),
    OWN(clSetProgramSpecializationConstant),
    OWN(clSetUserEventStatus),
    OWN(clUnloadCompiler),
    OWN(clUnloadPlatformCompiler),
    OWN(clWaitForEvents),
};

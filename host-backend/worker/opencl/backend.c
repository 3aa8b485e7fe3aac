/* SPDX-License-Identifier: MIT */
/* The OpenCL backend: one platform of the host, its devices and their contexts. */
#include "host.h"

#define FUNCTION(name)                                                                             \
    {                                                                                              \
#name, offsetof(cl_icd_dispatch, name)                                                     \
    }

/* The functions that generated code calls. */
static const struct {
    const char *name;
    size_t offset;
} forwarded[] = {
    FUNCTION(clCreateBuffer),
    FUNCTION(clCreateCommandQueue),
    FUNCTION(clCreateProgramWithBuiltInKernels),
    FUNCTION(clCreateSampler),
    FUNCTION(clCreateUserEvent),
    FUNCTION(clEnqueueBarrierWithWaitList),
    FUNCTION(clEnqueueCopyBuffer),
    FUNCTION(clEnqueueCopyBufferRect),
    FUNCTION(clEnqueueCopyBufferToImage),
    FUNCTION(clEnqueueCopyImage),
    FUNCTION(clEnqueueCopyImageToBuffer),
    FUNCTION(clEnqueueFillBuffer),
    FUNCTION(clEnqueueFillImage),
    FUNCTION(clEnqueueMarkerWithWaitList),
    FUNCTION(clEnqueueMigrateMemObjects),
    FUNCTION(clFinish),
    FUNCTION(clFlush),
    FUNCTION(clGetDeviceInfo),
    FUNCTION(clGetEventProfilingInfo),
    FUNCTION(clGetImageInfo),
    FUNCTION(clGetMemObjectInfo),
    FUNCTION(clGetProgramBuildInfo),
    FUNCTION(clGetProgramInfo),
    FUNCTION(clGetSupportedImageFormats),
    FUNCTION(clReleaseCommandQueue),
    FUNCTION(clReleaseContext),
    FUNCTION(clReleaseDevice),
    FUNCTION(clReleaseEvent),
    FUNCTION(clReleaseProgram),
    FUNCTION(clReleaseSampler),
    FUNCTION(clSetUserEventStatus),
    FUNCTION(clWaitForEvents),
};

static void *find_function(const char *name, G_GNUC_UNUSED void *data)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forwarded); i++)
        if (g_str_equal(name, forwarded[i].name))
            return G_STRUCT_MEMBER(void *, host_cl, forwarded[i].offset);
    return NULL;
}

static gboolean start(const VgpuWorkerOptions *options, GError **error)
{
    if (!host_choose_platform(options->library, error))
        return FALSE;
    vgpu_opencl_load_with(find_function, NULL);
    return TRUE;
}

const VgpuBackend vgpu_opencl_backend = {
    .name = "opencl",
    .api = VGPU_API_OPENCL,
    .blobs = {UINT64_C(0x380000000000), UINT64_C(4) << 40},
    .module = &vgpu_opencl_module,
    .start = start,
};

cl_int host_vgpuClGetDevices(cl_device_type type, cl_uint capacity, cl_device_id *devices,
                             cl_uint *count)
{
    return host_cl->clGetDeviceIDs(host_platform, type, capacity, devices, count);
}

cl_int host_vgpuClPartitionDevice(cl_device_id device, cl_uint n_properties,
                                  const cl_device_partition_property *properties, cl_uint capacity,
                                  cl_device_id *devices, cl_uint *count)
{
    /* Wherever the list stops, the ICD finds a value, the end of the counts and the list's end. */
    cl_device_partition_property *ended = vgpu_scratch(n_properties + UINT64_C(3), sizeof *ended);

    if (!ended || !properties)
        return CL_INVALID_VALUE;
    memcpy(ended, properties, n_properties * sizeof *ended);
    return host_cl->clCreateSubDevices(device, ended, capacity, devices, count);
}

static void CL_CALLBACK report_error(const char *text, G_GNUC_UNUSED const void *details,
                                     G_GNUC_UNUSED size_t details_size, void *cookie)
{
    struct {
        VgpuClNotice notice;
        char text[VGPU_MAX_CALLBACK_SIZE - sizeof(VgpuClNotice)];
    } message = {.notice.cookie = GPOINTER_TO_SIZE(cookie)};

    g_strlcpy(message.text, text, sizeof message.text);
    vgpu_callback_send(&message, sizeof message.notice + strlen(message.text) + 1, FALSE);
}

cl_int host_vgpuClCreateContext(cl_uint n_devices, const cl_device_id *devices, uint64_t cookie,
                                cl_context *context)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)host_platform, 0};
    cl_int status = CL_INVALID_VALUE;

    if (context)
        *context =
            host_cl->clCreateContext(properties, n_devices, devices, cookie ? report_error : NULL,
                                     cookie_to_pointer(cookie), &status);
    return status;
}

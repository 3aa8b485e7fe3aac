/* SPDX-License-Identifier: MIT */
/* The platform and its devices. The platform exists only while there is a worker to serve it. */
#include "platform.h"

#include <pthread.h>

#include "info.h"

#define EXPORTED __attribute__((visibility("default")))
#define MAX_DEVICES 64

struct _cl_platform_id the_platform = {&icd_dispatch};

static cl_device_id root_devices[MAX_DEVICES];
static cl_uint n_root_devices;

static cl_int host_devices(cl_device_type type, cl_device_id wires[MAX_DEVICES], cl_uint *count)
{
    cl_int status = remote_vgpuClGetDevices(type, MAX_DEVICES, wires, count);

    if (status)
        *count = 0;
    else if (*count > MAX_DEVICES)
        *count = MAX_DEVICES;
    return status;
}

static void connect_once(void)
{
    cl_device_id wires[MAX_DEVICES];
    cl_uint count;

    if (!vgpu_link_open(VGPU_API_OPENCL))
        return;
    host_devices(CL_DEVICE_TYPE_ALL, wires, &count);
    for (; n_root_devices < count; n_root_devices++) {
        cl_device_id device = object_new(&device_class, NULL, NULL);

        if (!device)
            return;
        WIRE(device) = wires[n_root_devices];
        root_devices[n_root_devices] = device;
    }
}

EXPORTED cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                                       cl_uint *num_platforms)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (platforms ? !num_entries : !num_platforms)
        return CL_INVALID_VALUE;
    pthread_once(&once, connect_once);
    if (num_platforms)
        *num_platforms = n_root_devices ? 1 : 0;
    if (!n_root_devices)
        return CL_PLATFORM_NOT_FOUND_KHR;
    if (platforms)
        platforms[0] = &the_platform;
    return CL_SUCCESS;
}

EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                                  size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    static const cl_name_version extension = {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"};
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (platform && platform != &the_platform)
        return CL_INVALID_PLATFORM;
    switch (param_name) {
    case CL_PLATFORM_PROFILE:
        /* A full profile needs every device to have one. */
        for (cl_uint i = 0; i < n_root_devices; i++) {
            const Value *profile;

            if (!query_constant(QUERY(QUERY_DEVICE, root_devices[i], CL_DEVICE_PROFILE),
                                &profile) &&
                strcmp(profile->bytes, "FULL_PROFILE") != 0)
                return answer_value(&answer, profile);
        }
        return answer_text(&answer, "FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        return answer_text(&answer, "OpenCL 3.0 vgpu " VGPU_VERSION);
    case CL_PLATFORM_NUMERIC_VERSION:
        return ANSWER(&answer, cl_version, CL_MAKE_VERSION(3, 0, 0));
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
        return answer_text(&answer, "vgpu");
    case CL_PLATFORM_EXTENSIONS:
        return answer_text(&answer, extension.name);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
        return answer_bytes(&answer, &extension, sizeof extension);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
        return ANSWER(&answer, cl_ulong, 0);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return answer_text(&answer, "VGPU");
    default:
        return CL_INVALID_VALUE;
    }
}

/* Loaders find both functions either here or by their symbols. */
EXPORTED void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (func_name && !strcmp(func_name, "clIcdGetPlatformIDsKHR"))
        return clIcdGetPlatformIDsKHR;
    if (func_name && !strcmp(func_name, "clGetPlatformInfo"))
        return clGetPlatformInfo;
    return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name)
{
    return platform == &the_platform ? clGetExtensionFunctionAddress(func_name) : NULL;
}

/* Unloading is only a hint. */
cl_int clUnloadCompiler(void)
{
    return CL_SUCCESS;
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
    return platform == &the_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int platform_devices(cl_device_type type, DeviceList *list)
{
    cl_device_id wires[MAX_DEVICES];
    cl_device_id found[MAX_DEVICES];
    cl_uint count;
    cl_uint n_found = 0;
    cl_int status = host_devices(type, wires, &count);

    *list = (DeviceList){0};
    if (status)
        return status;
    for (cl_uint i = 0; i < n_root_devices; i++)
        for (cl_uint j = 0; j < count; j++)
            if (WIRE(root_devices[i]) == wires[j]) {
                found[n_found++] = root_devices[i];
                break;
            }
    return n_found ? device_list_init(list, n_found, found) : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries,
                      cl_device_id *devices, cl_uint *num_devices)
{
    DeviceList list;

    if (platform && platform != &the_platform)
        return CL_INVALID_PLATFORM;
    if (devices ? !num_entries : !num_devices)
        return CL_INVALID_VALUE;

    cl_int status = platform_devices(device_type, &list);
    for (cl_uint i = 0; devices && i < list.count && i < num_entries; i++)
        devices[i] = list.devices[i];
    if (num_devices)
        *num_devices = list.count;
    device_list_clear(&list);
    return status;
}

static bool destroy_device(void *object)
{
    cl_device_id device = object;

    remote_clReleaseDevice(WIRE(device));
    return true;
}

const Class device_class = {sizeof(struct _cl_device_id), CL_INVALID_DEVICE, destroy_device};

static bool is_root_device(cl_device_id device)
{
    return is_a(device, &device_class) && !device->base.parent;
}

cl_int clRetainDevice(cl_device_id device)
{
    return is_root_device(device) ? CL_SUCCESS : object_retain(device, &device_class);
}

cl_int clReleaseDevice(cl_device_id device)
{
    return is_root_device(device) ? CL_SUCCESS : object_release(device, &device_class);
}

/* The worker adds the terminators. */
static cl_uint partition_length(const cl_device_partition_property *properties)
{
    cl_uint length = 1;

    if (properties[0] == CL_DEVICE_PARTITION_BY_COUNTS)
        while (properties[length] != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END)
            length++;
    else if (properties[0])
        length++;
    return length;
}

/* Replaces wire handles by objects: all of them, or none. */
static cl_int adopt_sub_devices(cl_device_id parent, cl_device_id *devices, cl_uint count)
{
    for (cl_uint made = 0; made < count; made++) {
        cl_device_id device = object_new(&device_class, NULL, parent);

        if (!device) {
            for (cl_uint i = 0; i < made; i++)
                object_drop(devices[i]);
            for (cl_uint i = made; i < count; i++)
                remote_clReleaseDevice(devices[i]);
            return CL_OUT_OF_HOST_MEMORY;
        }
        WIRE(device) = devices[made];
        devices[made] = device;
    }
    return CL_SUCCESS;
}

cl_int clCreateSubDevices(cl_device_id in_device, const cl_device_partition_property *properties,
                          cl_uint num_devices, cl_device_id *out_devices, cl_uint *num_devices_ret)
{
    cl_uint count = 0;

    if (!is_a(in_device, &device_class))
        return CL_INVALID_DEVICE;
    if (!properties)
        return CL_INVALID_VALUE;

    cl_uint length = partition_length(properties);
    cl_int status =
        remote_vgpuClPartitionDevice(WIRE(in_device), length, properties, 0, NULL, &count);
    if (!status && out_devices && num_devices < count)
        status = CL_INVALID_VALUE;
    if (!status && out_devices)
        status = remote_vgpuClPartitionDevice(WIRE(in_device), length, properties, count,
                                              out_devices, NULL);
    if (!status && out_devices)
        status = adopt_sub_devices(in_device, out_devices, count);
    if (!status && num_devices_ret)
        *num_devices_ret = count;
    return status;
}

/* SPDX-License-Identifier: MIT */
/*
 * Lists devices the way a program does, so that every layer takes part. The guest libraries explain
 * their own failures on stderr. The few prototypes are spelled out, so that no SDK is needed.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host-backend/cli/doctor.h"

#define TIMEOUT_SECONDS 60
#define MAX_DEVICES 64
#define MAX_NAME 1024
#define CL_DEVICE_TYPE_ALL 0xffffffffU
#define CL_DEVICE_NAME 0x102b

enum {
    MAJOR_VERSION,
    MINOR_VERSION,
    PATCH_LEVEL
};

static void *find(const char *library, const char *function, const char *cure)
{
    void *handle = dlopen(library, RTLD_NOW);
    void *address = handle ? dlsym(handle, function) : NULL;

    if (!address) {
        g_printerr("%s; %s\n", dlerror(), cure);
        exit(EXIT_FAILURE);
    }
    return address;
}

static int list_cuda_devices(void)
{
    const char *library = "libcuda.so.1";
    const char *cure = "reinstall vgpu";
    int (*init)(unsigned) = find(library, "cuInit", cure);
    int (*get_count)(int *) = find(library, "cuDeviceGetCount", cure);
    int (*get_name)(char *, int, int) = find(library, "cuDeviceGetName", cure);
    int count = 0;
    int status = init(0);

    if (!status)
        status = get_count(&count);
    for (int i = 0; !status && i < count; i++) {
        char name[MAX_NAME] = "";

        status = get_name(name, sizeof(name), i);
        puts(name);
    }
    return status;
}

static int list_opencl_devices(void)
{
    const char *library = "libOpenCL.so.1";
    const char *cure = "install an OpenCL loader (Debian: ocl-icd-libopencl1)";
    int (*get_platforms)(guint, void **, guint *) = find(library, "clGetPlatformIDs", cure);
    int (*get_devices)(void *, guint64, guint, void **, guint *) =
        find(library, "clGetDeviceIDs", cure);
    int (*get_info)(void *, guint, gsize, void *, gsize *) = find(library, "clGetDeviceInfo", cure);
    void *platform = NULL;
    void *devices[MAX_DEVICES];
    guint count = 0;
    int status = get_platforms(1, &platform, NULL);

    if (!status)
        status = get_devices(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
    for (guint i = 0; !status && i < MIN(count, MAX_DEVICES); i++) {
        char name[MAX_NAME] = "";

        status = get_info(devices[i], CL_DEVICE_NAME, sizeof(name), name, NULL);
        puts(name);
    }
    return status;
}

/* Prints "SONAME VERSION" for each that the host has, and "SONAME" for the others. */
static int list_libraries(void)
{
    static const char *const libraries[][2] = {
        {"libcublas.so.13", "cublasGetProperty"},     {"libcublasLt.so.13", "cublasLtGetProperty"},
        {"libcudnn.so.9", "cudnnGetProperty"},        {"libcufft.so.12", "cufftGetProperty"},
        {"libcurand.so.10", "curandGetProperty"},     {"libcusolver.so.12", "cusolverGetProperty"},
        {"libcusparse.so.12", "cusparseGetProperty"},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(libraries); i++) {
        int (*get)(int, int *) = find(libraries[i][0], libraries[i][1], "reinstall vgpu");
        int major;
        int minor;
        int patch;

        if (get(MAJOR_VERSION, &major) || get(MINOR_VERSION, &minor) || get(PATCH_LEVEL, &patch))
            puts(libraries[i][0]);
        else
            printf("%s %d.%d.%d\n", libraries[i][0], major, minor, patch);
    }
    return 0;
}

int vgpu_doctor_probe(const char *api)
{
    alarm(TIMEOUT_SECONDS);

    if (g_str_equal(api, "libraries"))
        return list_libraries();

    int status = g_str_equal(api, "cuda") ? list_cuda_devices() : list_opencl_devices();
    if (status)
        g_printerr("listing the devices gave error %d\n", status);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* Finds the host's platform. ICDs are opened directly, so the host needs no OpenCL loader. */
#include <dlfcn.h>

#include "host.h"

#define VENDORS_DIR "/etc/OpenCL/vendors"
/* Containers often have this library without the .icd file that names it. */
#define NVIDIA_ICD "libnvidia-opencl.so.1"
#define OWN_ICD "libvgpu-opencl"
#define MAX_PLATFORMS 16

typedef enum Rank {
    RANK_UNUSABLE,
    RANK_OTHER,
    RANK_POCL,
    RANK_GPU,
} Rank;

cl_platform_id host_platform;
const cl_icd_dispatch *host_cl;
gboolean host_is_pocl;

static const cl_icd_dispatch *functions_of(cl_platform_id platform)
{
    return *(const cl_icd_dispatch **)platform;
}

static gboolean has_devices(cl_platform_id platform, cl_device_type type)
{
    cl_uint count = 0;

    return !functions_of(platform)->clGetDeviceIDs(platform, type, 0, NULL, &count) && count;
}

static gboolean info_starts_with(cl_platform_id platform, cl_platform_info name, const char *start)
{
    char text[1024] = "";

    functions_of(platform)->clGetPlatformInfo(platform, name, sizeof text - 1, text, NULL);
    return g_str_has_prefix(text, start);
}

static gboolean is_pocl(cl_platform_id platform)
{
    return info_starts_with(platform, CL_PLATFORM_NAME, "Portable Computing Language");
}

static Rank rank_of(cl_platform_id platform)
{
    if (info_starts_with(platform, CL_PLATFORM_VERSION, "OpenCL 1.0") ||
        info_starts_with(platform, CL_PLATFORM_VERSION, "OpenCL 1.1") ||
        !has_devices(platform, CL_DEVICE_TYPE_ALL))
        return RANK_UNUSABLE;
    if (has_devices(platform, CL_DEVICE_TYPE_GPU))
        return RANK_GPU;
    return is_pocl(platform) ? RANK_POCL : RANK_OTHER;
}

/* Takes the ICD's best platform if it beats *best. Returns why the ICD is of no use, or NULL. */
static const char *consider(const char *library, Rank *best)
{
    if (strstr(library, OWN_ICD))
        return "it is vgpu's own ICD";

    void *icd = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!icd)
        return dlerror();

    void *(*find)(const char *) = dlsym(icd, "clGetExtensionFunctionAddress");
    clIcdGetPlatformIDsKHR_fn list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    if (!list)
        return "it is not an OpenCL ICD";

    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (list(MAX_PLATFORMS, platforms, &count))
        count = 0;
    for (cl_uint i = 0; i < MIN(count, MAX_PLATFORMS); i++) {
        Rank rank = rank_of(platforms[i]);

        if (rank > *best) {
            *best = rank;
            host_platform = platforms[i];
            host_cl = functions_of(host_platform);
            host_is_pocl = is_pocl(host_platform);
        }
    }
    return *best == RANK_UNUSABLE ? "it has no device with OpenCL 1.2 or later" : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *installed_icds(void)
{
    GPtrArray *libraries = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) vendors = g_dir_open(VENDORS_DIR, 0, NULL);
    const char *name;

    while (vendors && (name = g_dir_read_name(vendors))) {
        g_autofree char *path = g_build_filename(VENDORS_DIR, name, NULL);
        char *library;

        if (g_str_has_suffix(name, ".icd") && g_file_get_contents(path, &library, NULL, NULL))
            g_ptr_array_add(libraries, g_strstrip(library));
    }
    g_ptr_array_sort(libraries, compare_names);
    g_ptr_array_insert(libraries, 0, g_strdup(NVIDIA_ICD));
    return libraries;
}

gboolean host_choose_platform(const char *library, GError **error)
{
    Rank best = RANK_UNUSABLE;

    if (library) {
        const char *problem = consider(library, &best);

        if (problem)
            g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                        "correct the host's --opencl-library: cannot use %s: %s", library, problem);
        return !problem;
    }

    g_autoptr(GPtrArray) libraries = installed_icds();
    for (guint i = 0; i < libraries->len && best != RANK_GPU; i++) {
        const char *problem = consider(libraries->pdata[i], &best);

        if (problem)
            g_debug("passing over %s: %s", (char *)libraries->pdata[i], problem);
    }
    if (best == RANK_UNUSABLE)
        g_set_error_literal(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                            "the host has no OpenCL device; install the GPU's OpenCL driver there, "
                            "or PoCL (pocl-opencl-icd)");
    return best != RANK_UNUSABLE;
}

/* SPDX-License-Identifier: MIT */
/* What a device says about itself: the host's answers, less what vgpu does not forward. */
#include <fnmatch.h>
#include <stdio.h>

#include "info.h"

/* Extensions that add no function and take no pointer: they live in kernels, formats or queries. */
static const char *const forwarded_extensions[] = {
    "cl_khr_*_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_async_work_group_copy_fence",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_async_copies",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_icd",
    "cl_khr_image2d_from_buffer",
    "cl_khr_integer_dot_product",
    "cl_khr_kernel_clock",
    "cl_khr_pci_bus_info",
    "cl_khr_spir",
    "cl_khr_srgb_image_writes",
    "cl_ext_atomic_counters_*",
    "cl_ext_float_atomics",
    "cl_amd_device_attribute_query",
    "cl_amd_media_ops*",
    "cl_amd_printf",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
    "cl_nv_pragma_unroll",
};

static bool is_forwarded_extension(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(forwarded_extensions); i++)
        if (!fnmatch(forwarded_extensions[i], name, 0))
            return true;
    return false;
}

static bool is_forwarded_feature(const char *name)
{
    return strcmp(name, "__opencl_c_pipes") != 0 && strcmp(name, "__opencl_c_subgroups") != 0 &&
           strcmp(name, "__opencl_c_device_enqueue") != 0;
}

static cl_int answer_extensions(const Answer *answer, const Value *all)
{
    char *words = strdup(all->bytes);
    char *kept = calloc(1, all->size + 1);
    cl_int status = CL_OUT_OF_HOST_MEMORY;

    if (words && kept) {
        char *end = kept;
        char *rest = words;

        for (const char *word; (word = strsep(&rest, " "));)
            if (is_forwarded_extension(word))
                end = stpcpy(stpcpy(end, end == kept ? "" : " "), word);
        status = answer_text(answer, kept);
    }
    free(words);
    free(kept);
    return status;
}

static bool keep_extension(const cl_name_version *entry)
{
    return is_forwarded_extension(entry->name);
}

static bool keep_feature(const cl_name_version *entry)
{
    return is_forwarded_feature(entry->name);
}

/* OpenCL C 2.0 includes pipes and device queues. */
static bool keep_language(const cl_name_version *entry)
{
    return CL_VERSION_MAJOR(entry->version) != 2;
}

static cl_int answer_entries(const Answer *answer, const Value *all,
                             bool (*keep)(const cl_name_version *))
{
    const cl_name_version *entries = (const cl_name_version *)all->bytes;
    cl_name_version *kept = malloc(all->size + 1);
    size_t count = 0;

    if (!kept)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < all->size / sizeof *entries; i++)
        if (keep(&entries[i]))
            kept[count++] = entries[i];

    cl_int status = answer_bytes(answer, kept, count * sizeof *kept);
    free(kept);
    return status;
}

/* Rewrites "`prefix`2.x ..." as 1.2, because what 2.x adds is not optional in it. */
static cl_int answer_version(const Answer *answer, const Value *text, const char *prefix)
{
    size_t at = strlen(prefix);

    if (text->size <= at + 3 || strncmp(text->bytes, prefix, at) != 0 || text->bytes[at] != '2')
        return answer_value(answer, text);

    char *lowered;
    if (asprintf(&lowered, "%s1.2%s", prefix, text->bytes + at + 3) < 0)
        return CL_OUT_OF_HOST_MEMORY;

    cl_int status = answer_text(answer, lowered);
    free(lowered);
    return status;
}

static cl_int answer_edited(const Answer *answer, cl_device_info name, const Value *value)
{
    switch (name) {
    case CL_DEVICE_VERSION:
        return answer_version(answer, value, "OpenCL ");
    case CL_DEVICE_OPENCL_C_VERSION:
        return answer_version(answer, value, "OpenCL C ");
    case CL_DEVICE_EXTENSIONS:
        return answer_extensions(answer, value);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        return answer_entries(answer, value, keep_extension);
    case CL_DEVICE_OPENCL_C_FEATURES:
        return answer_entries(answer, value, keep_feature);
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
        return answer_entries(answer, value, keep_language);
    default:
        return answer_value(answer, value);
    }
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(device, &device_class))
        return CL_INVALID_DEVICE;
    switch (param_name) {
    case CL_DEVICE_PLATFORM:
        return ANSWER(&answer, cl_platform_id, &the_platform);
    case CL_DEVICE_PARENT_DEVICE:
        return ANSWER(&answer, cl_device_id, device->base.parent);
    case CL_DEVICE_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, device->base.parent ? device->base.references : 1);
    case CL_DEVICE_EXECUTION_CAPABILITIES:
        return ANSWER(&answer, cl_device_exec_capabilities, CL_EXEC_KERNEL);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_PIPE_SUPPORT:
    case CL_DEVICE_MAX_PIPE_ARGS:
    case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS:
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE:
    case CL_DEVICE_MAX_ON_DEVICE_QUEUES:
    case CL_DEVICE_MAX_ON_DEVICE_EVENTS:
    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
        return ANSWER(&answer, cl_uint, 0);
    case CL_DEVICE_SVM_CAPABILITIES:
    case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES:
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
        return ANSWER(&answer, cl_bitfield, 0);
    case CL_DEVICE_IL_VERSION:
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: /* the host's result is not vgpu's */
        return answer_text(&answer, param_name == CL_DEVICE_IL_VERSION ? "" : "v0000-01-01-00");
    case CL_DEVICE_ILS_WITH_VERSION:
        return answer_value(&answer, NULL);
    default:
        break;
    }

    /* Vendors' queries include some that change, such as free memory. */
    const Query *query = QUERY(QUERY_DEVICE, device, param_name);
    if (param_name == CL_DEVICE_AVAILABLE || param_name >> 8 != CL_DEVICE_TYPE >> 8)
        return answer_from_host(&answer, query);

    const Value *value;
    cl_int status = query_constant(query, &value);
    return status ? status : answer_edited(&answer, param_name, value);
}

/* SPDX-License-Identifier: MIT */
#include "info.h"

static bool destroy_sampler(void *object)
{
    cl_sampler sampler = object;

    if (WIRE(sampler))
        post_clReleaseSampler(WIRE(sampler));
    return true;
}

const Class sampler_class = {sizeof(struct _cl_sampler), CL_INVALID_SAMPLER, destroy_sampler};

cl_sampler clCreateSampler(cl_context context, cl_bool normalized_coords,
                           cl_addressing_mode addressing_mode, cl_filter_mode filter_mode,
                           cl_int *errcode_ret)
{
    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, errcode_ret);

    cl_sampler sampler = object_new(&sampler_class, context, NULL);
    if (!sampler)
        return fail(CL_OUT_OF_HOST_MEMORY, errcode_ret);
    sampler->normalized = normalized_coords;
    sampler->addressing = addressing_mode;
    sampler->filter = filter_mode;

    cl_sampler wire = NULL;
    cl_int status = remote_clCreateSampler(WIRE(context), normalized_coords, addressing_mode,
                                           filter_mode, &wire);
    return object_publish(sampler, wire, status, errcode_ret);
}

cl_sampler clCreateSamplerWithProperties(cl_context context,
                                         const cl_sampler_properties *sampler_properties,
                                         cl_int *errcode_ret)
{
    /* In the order of their names, which are consecutive. */
    cl_uint values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
    bool given[COUNT_OF(values)] = {false};
    size_t at = 0;

    for (; sampler_properties && sampler_properties[at]; at += 2) {
        cl_sampler_properties which = sampler_properties[at] - CL_SAMPLER_NORMALIZED_COORDS;

        if (which >= COUNT_OF(values) || given[which])
            return fail(CL_INVALID_VALUE, errcode_ret);
        values[which] = sampler_properties[at + 1];
        given[which] = true;
    }

    cl_sampler sampler = clCreateSampler(context, values[0], values[1], values[2], errcode_ret);
    if (!sampler)
        return NULL;
    return object_publish(sampler, WIRE(sampler),
                          object_keep_properties(sampler, sampler_properties, at + 1), errcode_ret);
}

DEFINE_RETAIN_AND_RELEASE(Sampler, cl_sampler, sampler, sampler_class)

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(sampler, &sampler_class))
        return CL_INVALID_SAMPLER;
    switch (param_name) {
    case CL_SAMPLER_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, sampler->base.references);
    case CL_SAMPLER_CONTEXT:
        return ANSWER(&answer, cl_context, sampler->base.context);
    case CL_SAMPLER_NORMALIZED_COORDS:
        return ANSWER(&answer, cl_bool, sampler->normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
        return ANSWER(&answer, cl_addressing_mode, sampler->addressing);
    case CL_SAMPLER_FILTER_MODE:
        return ANSWER(&answer, cl_filter_mode, sampler->filter);
    case CL_SAMPLER_PROPERTIES:
        return answer_value(&answer, sampler->base.properties);
    default:
        return CL_INVALID_VALUE;
    }
}

/* SPDX-License-Identifier: MIT */
#include "info.h"

cl_int answer_bytes(const Answer *answer, const void *bytes, size_t size)
{
    if (answer->value && answer->capacity < size)
        return CL_INVALID_VALUE;
    if (answer->value && size)
        memcpy(answer->value, bytes, size);
    if (answer->size_ret)
        *answer->size_ret = size;
    return CL_SUCCESS;
}

cl_int answer_text(const Answer *answer, const char *text)
{
    return answer_bytes(answer, text, strlen(text) + 1);
}

cl_int answer_value(const Answer *answer, const Value *value)
{
    return value ? answer_bytes(answer, value->bytes, value->size) : answer_bytes(answer, "", 0);
}

cl_int answer_devices(const Answer *answer, const DeviceList *list)
{
    return answer_bytes(answer, (const void *)list->devices, list->count * sizeof(cl_device_id));
}

static cl_int ask(const Query *query, size_t capacity, void *value, size_t *size)
{
    void *wire = ((Object *)query->object)->wire;
    cl_device_id device = query->device ? WIRE(query->device) : NULL;
    cl_uint name = query->name;

    switch (query->kind) {
    case QUERY_DEVICE:
        return remote_clGetDeviceInfo(wire, name, capacity, value, size);
    case QUERY_MEMORY:
        return remote_clGetMemObjectInfo(wire, name, capacity, value, size);
    case QUERY_IMAGE:
        return remote_clGetImageInfo(wire, name, capacity, value, size);
    case QUERY_PROGRAM:
        return remote_clGetProgramInfo(wire, name, capacity, value, size);
    case QUERY_BUILD:
        return remote_clGetProgramBuildInfo(wire, device, name, capacity, value, size);
    case QUERY_KERNEL:
        return remote_vgpuClGetKernelInfo(wire, name, capacity, value, size);
    case QUERY_ARG:
        return remote_vgpuClGetArgInfo(wire, query->index, name, capacity, value, size);
    case QUERY_WORK_GROUP:
        return remote_vgpuClGetWorkGroupInfo(wire, device, name, capacity, value, size);
    case QUERY_PROFILE:
        return remote_clGetEventProfilingInfo(wire, name, capacity, value, size);
    }
    return CL_INVALID_VALUE;
}

cl_int query_fetch(const Query *query, Value **value)
{
    char usual[64]; /* most answers fit, and take one round trip */
    size_t size = 0;
    cl_int status = ask(query, sizeof usual, usual, &size);
    bool fits = !status && size <= sizeof usual;

    *value = NULL;
    if (status == CL_INVALID_VALUE)
        status = ask(query, 0, NULL, &size);
    if (status)
        return status;
    *value = value_new(fits ? usual : NULL, size);
    if (!*value)
        return CL_OUT_OF_HOST_MEMORY;
    if (!fits && size)
        status = ask(query, size, (*value)->bytes, NULL);
    if (status) {
        free(*value);
        *value = NULL;
    }
    return status;
}

cl_int query_constant(const Query *query, const Value **value)
{
    Object *object = query->object;
    uint64_t key = (uint64_t)query->index << 40 | (uint64_t)query->kind << 32 | query->name;
    Value *fresh;

    for (*value = object->cache; *value; *value = (*value)->next)
        if ((*value)->key == key)
            return CL_SUCCESS;

    cl_int status = query_fetch(query, &fresh);
    if (status)
        return status;
    fresh->key = key;
    while (!atomic_compare_exchange_weak(&object->cache, &fresh->next, fresh))
        continue;
    *value = fresh;
    return CL_SUCCESS;
}

cl_int answer_from_host(const Answer *answer, const Query *query)
{
    Value *value;
    cl_int status = query_fetch(query, &value);

    if (!status)
        status = answer_value(answer, value);
    free(value);
    return status;
}

cl_int answer_constant(const Answer *answer, const Query *query)
{
    const Value *value;
    cl_int status = query_constant(query, &value);

    return status ? status : answer_value(answer, value);
}

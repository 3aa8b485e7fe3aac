/* SPDX-License-Identifier: MIT */
#include "object.h"

void *object_new(const Class *class, cl_context context, void *parent)
{
    Object *object = calloc(1, class->size);

    if (object) {
        object->dispatch = &icd_dispatch;
        object->class = class;
        atomic_init(&object->references, 1);
        object->context = object_hold(context);
        object->parent = object_hold(parent);
    }
    return object;
}

void *object_publish(void *object, void *wire, cl_int status, cl_int *errcode_ret)
{
    if (errcode_ret)
        *errcode_ret = status;
    if (status) {
        object_drop(object);
        return NULL;
    }
    ((Object *)object)->wire = wire;
    return object;
}

void *object_hold(void *object)
{
    if (object)
        atomic_fetch_add_explicit(&((Object *)object)->references, 1, memory_order_relaxed);
    return object;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as objects are made from objects */
void object_drop(void *object)
{
    Object *base = object;

    if (!base || --base->references)
        return;

    const Class *class = base->class;
    base->class = NULL;
    if (class->destroy(object))
        object_free(object);
}

void object_free(void *object)
{
    Object *base = object;

    for (Value *value = base->cache, *next; value; value = next) {
        next = value->next;
        free(value);
    }
    for (Destructor *destructor = base->destructors, *next; destructor; destructor = next) {
        next = destructor->next;
        free(destructor);
    }
    object_drop(base->parent);
    object_drop(base->context);
    free(base->properties);
    free(object);
}
/* NOLINTEND(misc-no-recursion) */

cl_int object_retain(void *handle, const Class *class)
{
    if (!is_a(handle, class))
        return class->invalid;
    object_hold(handle);
    return CL_SUCCESS;
}

cl_int object_release(void *handle, const Class *class)
{
    if (!is_a(handle, class))
        return class->invalid;
    object_drop(handle);
    return CL_SUCCESS;
}

cl_int object_add_destructor(void *handle, const Class *class, AnyFunction function,
                             void *user_data)
{
    Object *object = handle;

    if (!is_a(handle, class))
        return class->invalid;
    if (!function)
        return CL_INVALID_VALUE;

    Destructor *destructor = malloc(sizeof *destructor);
    if (!destructor)
        return CL_OUT_OF_HOST_MEMORY;
    *destructor = (Destructor){object->destructors, function, user_data};
    while (!atomic_compare_exchange_weak(&object->destructors, &destructor->next, destructor))
        continue;
    return CL_SUCCESS;
}

cl_int object_keep_properties(void *object, const void *properties, size_t length)
{
    Object *base = object;

    if (!properties)
        return CL_SUCCESS;
    base->properties = value_new(properties, length * sizeof(cl_properties));
    return base->properties ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

Value *value_new(const void *bytes, size_t size)
{
    Value *value = calloc(1, sizeof *value + size + 1);

    if (value) {
        value->size = size;
        if (bytes)
            memcpy(value->bytes, bytes, size);
    }
    return value;
}

cl_int device_list_init(DeviceList *list, cl_uint count, const cl_device_id *devices)
{
    *list = (DeviceList){0};
    if (!count)
        return CL_SUCCESS;
    list->devices = calloc(count, 2 * sizeof(cl_device_id));
    if (!list->devices)
        return CL_OUT_OF_HOST_MEMORY;
    list->count = count;
    list->wires = list->devices + count;
    for (cl_uint i = 0; i < count; i++) {
        list->devices[i] = object_hold(devices[i]);
        list->wires[i] = WIRE(devices[i]);
    }
    return CL_SUCCESS;
}

void device_list_clear(DeviceList *list)
{
    for (cl_uint i = 0; i < list->count; i++)
        object_drop(list->devices[i]);
    free((void *)list->devices);
    *list = (DeviceList){0};
}

bool device_list_covers(const DeviceList *list, cl_device_id device)
{
    for (; is_a(device, &device_class); device = device->base.parent)
        for (cl_uint i = 0; i < list->count; i++)
            if (list->devices[i] == device)
                return true;
    return false;
}

/* SPDX-License-Identifier: MIT */
#include "info.h"
#include "listener.h"
#include "platform.h"

typedef void(CL_CALLBACK *ErrorFunction)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *ContextDestructor)(cl_context, void *);

typedef struct ErrorListener {
    Listener base;
    ErrorFunction function;
    void *user_data;
} ErrorListener;

static bool destroy_context(void *object)
{
    cl_context context = object;

    if (WIRE(context))
        remote_clReleaseContext(WIRE(context));
    listener_remove(context->listener);
    for (const Destructor *entry = context->base.destructors; entry; entry = entry->next)
        ((ContextDestructor)entry->function)(context, entry->user_data);
    device_list_clear(&context->list);
    return true;
}

const Class context_class = {sizeof(struct _cl_context), CL_INVALID_CONTEXT, destroy_context};

static void report_error(Listener *base, cl_int status, const char *text)
{
    const ErrorListener *listener = (ErrorListener *)base;

    (void)status;
    listener->function(text, NULL, 0, listener->user_data);
}

static cl_int listen_for_errors(cl_context context, ErrorFunction function, void *user_data)
{
    ErrorListener *listener = malloc(sizeof *listener);

    if (!listener)
        return CL_OUT_OF_HOST_MEMORY;
    *listener = (ErrorListener){
        {.notify = report_error, .calls_application = true, .repeats = true}, function, user_data};
    return listener_add(&listener->base, &context->listener);
}

static cl_int check_properties(const cl_context_properties *properties, size_t *length)
{
    size_t at = 0;

    for (; properties && properties[at]; at += 2) {
        for (size_t before = 0; before < at; before += 2)
            if (properties[before] == properties[at])
                return CL_INVALID_PROPERTY;
        if (properties[at] == CL_CONTEXT_PLATFORM) {
            if (properties[at + 1] != (cl_context_properties)&the_platform)
                return CL_INVALID_PLATFORM;
        } else if (properties[at] != CL_CONTEXT_INTEROP_USER_SYNC) {
            return CL_INVALID_PROPERTY;
        }
    }
    *length = at + 1;
    return CL_SUCCESS;
}

/* A context ignores a device that is named again. */
static void remove_duplicates(DeviceList *list)
{
    cl_uint kept = 0;

    for (cl_uint i = 0; i < list->count; i++) {
        cl_uint first = 0;

        while (first < kept && list->devices[first] != list->devices[i])
            first++;
        if (first < kept) {
            object_drop(list->devices[i]);
        } else {
            list->devices[kept] = list->devices[i];
            list->wires[kept++] = list->wires[i];
        }
    }
    list->count = kept;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices, ErrorFunction pfn_notify, void *user_data,
                           cl_int *errcode_ret)
{
    size_t length;
    cl_int status = check_properties(properties, &length);

    if (status)
        return fail(status, errcode_ret);
    if (!num_devices || !devices || (user_data && !pfn_notify))
        return fail(CL_INVALID_VALUE, errcode_ret);
    for (cl_uint i = 0; i < num_devices; i++)
        if (!is_a(devices[i], &device_class))
            return fail(CL_INVALID_DEVICE, errcode_ret);

    cl_context context = object_new(&context_class, NULL, NULL);
    if (!context)
        return fail(CL_OUT_OF_HOST_MEMORY, errcode_ret);

    cl_context wire = NULL;
    status = device_list_init(&context->list, num_devices, devices);
    remove_duplicates(&context->list);
    if (!status)
        status = object_keep_properties(context, properties, length);
    if (!status && pfn_notify)
        status = listen_for_errors(context, pfn_notify, user_data);
    if (!status)
        status = remote_vgpuClCreateContext(context->list.count, context->list.wires,
                                            context->listener, &wire);
    return object_publish(context, wire, status, errcode_ret);
}

cl_context clCreateContextFromType(const cl_context_properties *properties,
                                   cl_device_type device_type, ErrorFunction pfn_notify,
                                   void *user_data, cl_int *errcode_ret)
{
    DeviceList list;
    cl_int status = platform_devices(device_type, &list);

    if (status)
        return fail(status, errcode_ret);

    cl_context context =
        clCreateContext(properties, list.count, list.devices, pfn_notify, user_data, errcode_ret);
    device_list_clear(&list);
    return context;
}

DEFINE_RETAIN_AND_RELEASE(Context, cl_context, context, context_class)

cl_int clSetContextDestructorCallback(cl_context context, ContextDestructor pfn_notify,
                                      void *user_data)
{
    return object_add_destructor(context, &context_class, (AnyFunction)pfn_notify, user_data);
}

cl_int clGetContextInfo(cl_context context, cl_context_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(context, &context_class))
        return CL_INVALID_CONTEXT;
    switch (param_name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, context->base.references);
    case CL_CONTEXT_NUM_DEVICES:
        return ANSWER(&answer, cl_uint, context->list.count);
    case CL_CONTEXT_DEVICES:
        return answer_devices(&answer, &context->list);
    case CL_CONTEXT_PROPERTIES:
        return answer_value(&answer, context->base.properties);
    default:
        return CL_INVALID_VALUE;
    }
}

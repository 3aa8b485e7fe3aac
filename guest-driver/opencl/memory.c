/* SPDX-License-Identifier: MIT */
/* Memory objects in general, and buffers. */
#include "memory.h"

#include "info.h"
#include "listener.h"
#include "pending.h"
#include "transfer.h"

#define KERNEL_ACCESS_FLAGS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define HOST_PTR_FLAGS (HOST_DATA_FLAGS | CL_MEM_ALLOC_HOST_PTR)
/* More initial data than this is written after the creation, in pieces. */
#define MAX_DATA_AT_CREATION ((size_t)32 << 20)

typedef void(CL_CALLBACK *MemoryDestructor)(cl_mem, void *);

typedef struct DeletionListener {
    Listener base;
    cl_mem memory;
} DeletionListener;

static void run_destructors(cl_mem memory)
{
    for (const Destructor *entry = memory->base.destructors; entry; entry = entry->next)
        ((MemoryDestructor)entry->function)(memory, entry->user_data);
}

static void finish_deletion(Listener *base, cl_int status, const char *text)
{
    cl_mem memory = ((DeletionListener *)base)->memory;

    (void)status, (void)text;
    run_destructors(memory);
    object_free(memory);
}

/* Returns the cookie, or 0. */
static uint64_t listen_for_deletion(cl_mem memory)
{
    DeletionListener *listener = malloc(sizeof *listener);
    uint64_t cookie;

    if (!listener)
        return 0;
    *listener = (DeletionListener){{.notify = finish_deletion, .calls_application = true}, memory};
    return listener_add(&listener->base, &cookie) ? 0 : cookie;
}

/* Destructors wait until the host's commands have let go of the object. */
static bool destroy_memory(void *object)
{
    cl_mem memory = object;
    cl_mem wire = WIRE(memory);
    cl_bool lingers = CL_FALSE;

    if (!wire)
        return true;
    mapping_forget_all(memory);

    uint64_t cookie = memory->base.destructors ? listen_for_deletion(memory) : 0;
    remote_vgpuClReleaseMemory(wire, cookie, &lingers);
    if (cookie && (lingers || !listener_remove(cookie)))
        return false;
    if (memory->base.destructors)
        pending_settle();
    run_destructors(memory);
    return true;
}

const Class memory_class = {sizeof(struct _cl_mem), CL_INVALID_MEM_OBJECT, destroy_memory};

static bool has_several(cl_mem_flags flags)
{
    return flags & (flags - 1);
}

static bool flags_are_valid(cl_mem_flags flags)
{
    return !(flags & ~(cl_mem_flags)(KERNEL_ACCESS_FLAGS | HOST_PTR_FLAGS | HOST_ACCESS_FLAGS)) &&
           !has_several(flags & KERNEL_ACCESS_FLAGS) && !has_several(flags & HOST_ACCESS_FLAGS) &&
           !(flags & CL_MEM_USE_HOST_PTR && has_several(flags & HOST_PTR_FLAGS));
}

/* A child may narrow its parent's access, and inherits what it leaves open. */
static bool inherit_flags(cl_mem parent, cl_mem_flags *flags)
{
    cl_mem_flags kernel = *flags & KERNEL_ACCESS_FLAGS;
    cl_mem_flags host = *flags & HOST_ACCESS_FLAGS;

    if (*flags & HOST_PTR_FLAGS ||
        (kernel && parent->flags & (CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY) & ~kernel) ||
        !host_may_access(parent, host == CL_MEM_HOST_READ_ONLY, host == CL_MEM_HOST_WRITE_ONLY))
        return false;
    *flags |= parent->flags & (HOST_PTR_FLAGS | (kernel ? 0 : KERNEL_ACCESS_FLAGS) |
                               (host ? 0 : HOST_ACCESS_FLAGS));
    return true;
}

cl_mem memory_new(cl_context context, cl_mem parent, cl_mem_object_type type, cl_mem_flags flags,
                  void *host_ptr, cl_int *status)
{
    bool wants_data = flags & HOST_DATA_FLAGS;

    if (!is_a(context, &context_class))
        return fail(CL_INVALID_CONTEXT, status);
    if (!flags_are_valid(flags) || (parent && !inherit_flags(parent, &flags)))
        return fail(CL_INVALID_VALUE, status);
    if (wants_data != (host_ptr != NULL))
        return fail(CL_INVALID_HOST_PTR, status);

    cl_mem memory = object_new(&memory_class, context, parent);
    if (!memory)
        return fail(CL_OUT_OF_HOST_MEMORY, status);
    memory->type = type;
    memory->flags = flags ? flags : CL_MEM_READ_WRITE;
    if (flags & CL_MEM_USE_HOST_PTR)
        memory->host_ptr = parent ? parent->host_ptr : host_ptr;
    *status = CL_SUCCESS;
    return memory;
}

static void set_buffer_size(cl_mem buffer, size_t size)
{
    buffer->element_size = buffer->extent[1] = buffer->extent[2] = 1;
    buffer->extent[0] = buffer->pitches[0] = buffer->pitches[1] = size;
}

static cl_int create_filled(cl_context context, cl_mem_flags flags, size_t size, const void *data,
                            cl_mem *wire)
{
    Staging *staging = pending_find_staging(size);
    if (!staging)
        return CL_OUT_OF_HOST_MEMORY;
    vgpu_parallel_copy(staging->bytes, data, size);
    cl_int status = remote_clCreateBuffer(WIRE(context), flags | CL_MEM_COPY_HOST_PTR, size,
                                          staging->bytes, wire);
    staging_drop(staging);
    return status;
}

static cl_int write_initial_data(cl_mem buffer, void *data)
{
    cl_context context = buffer->base.context;
    cl_int status;
    Transfer transfer;
    Command command = {.queue =
                           clCreateCommandQueue(context, context->list.devices[0], 0, &status)};

    if (status)
        return status;
    transfer_init_buffer(&transfer, buffer, 0, buffer->extent[0]);
    transfer.layout.start = data;
    transfer.writes = transfer.blocks = true;
    status = command_end(&command, transfer_enqueue(&command, &transfer));
    object_drop(command.queue);
    return status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    cl_int status;
    cl_mem wire = NULL;
    cl_mem buffer = memory_new(context, NULL, CL_MEM_OBJECT_BUFFER, flags, host_ptr, &status);

    if (!buffer)
        return fail(status, errcode_ret);
    set_buffer_size(buffer, size);
    if (!size)
        status = CL_INVALID_BUFFER_SIZE;
    else if (host_ptr && size <= MAX_DATA_AT_CREATION)
        status = create_filled(context, flags_for_host(flags), size, host_ptr, &wire);
    else
        status = remote_clCreateBuffer(WIRE(context), flags_for_host(flags), size, NULL, &wire);
    if (!status && host_ptr && size > MAX_DATA_AT_CREATION) {
        WIRE(buffer) = wire;
        status = write_initial_data(buffer, host_ptr);
    }
    return object_publish(buffer, wire, status, errcode_ret);
}

cl_mem memory_keep_properties(cl_mem memory, const cl_mem_properties *properties,
                              cl_int *errcode_ret)
{
    if (!memory)
        return NULL;
    return object_publish(memory, WIRE(memory), object_keep_properties(memory, properties, 1),
                          errcode_ret);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_ptr,
                                    cl_int *errcode_ret)
{
    if (properties && properties[0])
        return fail(CL_INVALID_PROPERTY, errcode_ret);
    return memory_keep_properties(clCreateBuffer(context, flags, size, host_ptr, errcode_ret),
                                  properties, errcode_ret);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags,
                         cl_buffer_create_type buffer_create_type, const void *buffer_create_info,
                         cl_int *errcode_ret)
{
    const cl_buffer_region *region = buffer_create_info;
    cl_int status;

    if (!is_buffer(buffer) || buffer->base.parent)
        return fail(CL_INVALID_MEM_OBJECT, errcode_ret);
    if (buffer_create_type != CL_BUFFER_CREATE_TYPE_REGION || !region ||
        !buffer_contains(buffer, region->origin, region->size))
        return fail(CL_INVALID_VALUE, errcode_ret);

    cl_mem part = memory_new(buffer->base.context, buffer, buffer->type, flags, NULL, &status);
    if (!part)
        return fail(status, errcode_ret);
    set_buffer_size(part, region->size);
    part->origin = region->origin;
    if (part->host_ptr)
        part->host_ptr += region->origin;

    cl_mem wire = NULL;
    status = remote_vgpuClCreateSubBuffer(WIRE(buffer), flags_for_host(flags), region->origin,
                                          region->size, &wire);
    return object_publish(part, wire, status, errcode_ret);
}

DEFINE_RETAIN_AND_RELEASE(MemObject, cl_mem, memobj, memory_class)

cl_int clSetMemObjectDestructorCallback(cl_mem memobj, MemoryDestructor pfn_notify, void *user_data)
{
    return object_add_destructor(memobj, &memory_class, (AnyFunction)pfn_notify, user_data);
}

cl_int clGetMemObjectInfo(cl_mem memobj, cl_mem_info param_name, size_t param_value_size,
                          void *param_value, size_t *param_value_size_ret)
{
    const Answer answer = {param_value_size, param_value, param_value_size_ret};

    if (!is_a(memobj, &memory_class))
        return CL_INVALID_MEM_OBJECT;
    switch (param_name) {
    case CL_MEM_TYPE:
        return ANSWER(&answer, cl_mem_object_type, memobj->type);
    case CL_MEM_FLAGS:
        return ANSWER(&answer, cl_mem_flags, memobj->flags);
    case CL_MEM_SIZE:
        if (is_image(memobj))
            return answer_constant(&answer, QUERY(QUERY_MEMORY, memobj, param_name));
        return ANSWER(&answer, size_t, memobj->extent[0]);
    case CL_MEM_HOST_PTR:
        return ANSWER(&answer, void *, memobj->host_ptr);
    case CL_MEM_MAP_COUNT:
        return ANSWER(&answer, cl_uint, mapping_count(memobj));
    case CL_MEM_REFERENCE_COUNT:
        return ANSWER(&answer, cl_uint, memobj->base.references);
    case CL_MEM_CONTEXT:
        return ANSWER(&answer, cl_context, memobj->base.context);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return ANSWER(&answer, cl_mem, memobj->base.parent);
    case CL_MEM_OFFSET:
        return ANSWER(&answer, size_t, memobj->origin);
    case CL_MEM_USES_SVM_POINTER:
        return ANSWER(&answer, cl_bool, CL_FALSE);
    case CL_MEM_PROPERTIES:
        return answer_value(&answer, memobj->base.properties);
    default:
        return CL_INVALID_VALUE;
    }
}

/* SPDX-License-Identifier: MIT */
/*
 * The objects that the application holds.
 *
 * Reference counts live here: an object has one reference on the host, however many it has in the
 * guest. It keeps its context and its parent alive. `wire` names it to the worker.
 */
#pragma once

#include <CL/cl_icd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "guest-driver/link/link.h"
#include "opencl-remote.h"
#include "protocol/api/opencl-private.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WIRE(object) ((object)->base.wire)

typedef struct Object Object;

typedef struct Class {
    size_t size;
    cl_int invalid; /* the error for a handle that is not of this class */
    /* Lets go of the host's object, if there is one. False puts off object_free(). */
    bool (*destroy)(void *object);
} Class;

/* Bytes from the heap. An object keeps the answers to constant queries in a list of these. */
typedef struct Value {
    struct Value *next;
    uint64_t key;
    size_t size;
    alignas(8) char bytes[]; /* and a terminator */
} Value;

typedef void (*AnyFunction)(void);

typedef struct Destructor {
    struct Destructor *next;
    AnyFunction function;
    void *user_data;
} Destructor;

struct Object {
    const cl_icd_dispatch *dispatch; /* first, for the loader */
    const Class *class;
    atomic_uint references;
    void *wire;
    cl_context context;
    void *parent;
    Value *properties; /* as given at its creation, or NULL */
    _Atomic(Value *) cache;
    _Atomic(Destructor *) destructors; /* the newest first */
};

typedef struct DeviceList {
    cl_uint count;
    cl_device_id *devices; /* each with a reference */
    cl_device_id *wires;
} DeviceList;

struct _cl_platform_id {
    const cl_icd_dispatch *dispatch;
};

/* A sub-device's parent is the device that was partitioned. */
struct _cl_device_id {
    Object base;
};

struct _cl_context {
    Object base;
    DeviceList list;
    uint64_t listener; /* for error reports, or 0 */
};

/* Its parent is its device. */
struct _cl_command_queue {
    Object base;
    cl_command_queue_properties flags;
    atomic_bool waited_on_events; /* while a user event was open, and since the last clFinish() */
};

/* Its parent is the buffer whose storage it shares, if any. */
struct _cl_mem {
    Object base;
    cl_mem_object_type type;
    cl_mem_flags flags;
    char *host_ptr; /* with CL_MEM_USE_HOST_PTR */
    size_t origin;  /* in the parent */
    cl_image_format format;
    size_t element_size;
    size_t extent[3];  /* in elements; a buffer is one row of bytes */
    size_t pitches[2]; /* between the rows and the slices of `extent`, at host_ptr */
    atomic_bool used;  /* the host has allocated it, which it may put off until a command */
    atomic_bool was_argument;
    struct Mapping *mappings;
};

struct _cl_sampler {
    Object base;
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
};

struct _cl_program {
    Object base;
    DeviceList list;
    char *source;
    char *host_source; /* with its includes, if that differs */
    atomic_uint n_kernels;
    bool hides_arg_info;
};

/* Its parent is its queue; a user event has none. */
struct _cl_event {
    Object base;
    cl_command_type type;
    _Atomic cl_int status; /* final once it is CL_COMPLETE or less; until then only a guess */
};

extern const cl_icd_dispatch icd_dispatch;
extern struct _cl_platform_id the_platform;
extern const Class device_class, context_class, queue_class, memory_class, sampler_class,
    program_class, kernel_class, event_class;

static inline bool is_a(const void *handle, const Class *class)
{
    const Object *object = handle;

    return object && object->dispatch == &icd_dispatch && handle != &the_platform &&
           object->class == class;
}

static inline bool is_buffer(cl_mem memory)
{
    return is_a(memory, &memory_class) && memory->type == CL_MEM_OBJECT_BUFFER;
}

static inline bool is_image(cl_mem memory)
{
    return is_a(memory, &memory_class) && memory->type != CL_MEM_OBJECT_BUFFER;
}

static inline bool is_in_order(cl_command_queue queue)
{
    return !(queue->flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

/* The end of a creating call that has nothing to return. */
static inline void *fail(cl_int status, cl_int *errcode_ret)
{
    if (errcode_ret)
        *errcode_ret = status;
    return NULL;
}

/* A zeroed object with one reference, or NULL. */
void *object_new(const Class *class, cl_context context, void *parent);
/* The end of a creating call: the object with its wire handle, or NULL after releasing it. */
void *object_publish(void *object, void *wire, cl_int status, cl_int *errcode_ret);
/* These two accept NULL. */
void *object_hold(void *object);
void object_drop(void *object);
void object_free(void *object);

/* clRetain...() and clRelease...(). */
cl_int object_retain(void *handle, const Class *class);
cl_int object_release(void *handle, const Class *class);

#define DEFINE_RETAIN_AND_RELEASE(Name, type, handle, class)                                       \
    cl_int clRetain##Name(type handle)                                                             \
    {                                                                                              \
        return object_retain(handle, &(class));                                                    \
    }                                                                                              \
    cl_int clRelease##Name(type handle)                                                            \
    {                                                                                              \
        return object_release(handle, &(class));                                                   \
    }

cl_int object_add_destructor(void *handle, const Class *class, AnyFunction function,
                             void *user_data);
/* Keeps a list of `length` words for the query that returns it. */
cl_int object_keep_properties(void *object, const void *properties, size_t length);

/* With `bytes` NULL, the value is zeroed. */
Value *value_new(const void *bytes, size_t size);

/* Takes the devices as they are: the caller has checked them. */
cl_int device_list_init(DeviceList *list, cl_uint count, const cl_device_id *devices);
void device_list_clear(DeviceList *list);
/* Whether the device is in the list, or was partitioned from one that is. */
bool device_list_covers(const DeviceList *list, cl_device_id device);

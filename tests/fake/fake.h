/* SPDX-License-Identifier: MIT */
/*
 * What the parts of the simulated driver share.
 *
 * One lock guards everything. It is held during every call, and dropped only while a call waits or
 * an operation runs. A destroyed object stops being a valid handle. Its memory is never freed, but
 * some kinds give their address to the next object of the kind, as they may in NVIDIA's driver.
 */
#pragma once

#include <cuda.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define N_DEVICES 2
extern int n_visible_devices;
void read_visible_devices(void);
#define DEVICE_BYTES (UINT64_C(80) << 30)
#define MULTIPROCESSORS 132
#define THREADS_PER_MULTIPROCESSOR 2048
#define THREADS_PER_BLOCK 1024
#define SHARED_BYTES (48 << 10)
#define SHARED_BYTES_OPT_IN (227 << 10)
#define SHARED_BYTES_PER_MULTIPROCESSOR (228 << 10)
#define GREATEST_PRIORITY (-5)
#define MAX_PARAMS 6
#define MAX_CLUSTER 8

#define REQUIRE(condition, error)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return CUDA_ERROR_##error;                                                             \
    } while (0)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)

#define VALID(condition) REQUIRE(condition, INVALID_VALUE)
#define HANDLE(handle, kind) REQUIRE(object_is(handle, kind), INVALID_HANDLE)
#define DEVICE(device) REQUIRE((device) >= 0 && (device) < n_visible_devices, INVALID_DEVICE)

/* The last step of a getter. */
#define ANSWER(out, value) ((out) ? (*(out) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
#define ANSWER_IF_ASKED(out, value) ((void)ANSWER(out, value))

/* Holds the lock until the function returns. Calls may nest. */
#define ENTER()                                                                                    \
    __attribute__((cleanup(call_leave))) CUresult entered = call_enter();                          \
    TRY(entered)

/* Also declares `context`: the current one, which is alive and has not faulted. */
#define ENTER_CONTEXT()                                                                            \
    ENTER();                                                                                       \
    CUcontext context = context_current();                                                         \
    TRY(context_check(context))

/* Also replaces the name of a default stream with the stream. */
#define ENTER_STREAM(stream)                                                                       \
    ENTER();                                                                                       \
    TRY(stream_resolve(&(stream)))

static inline void *as_pointer(CUdeviceptr address)
{
    return (void *)address;
}

/* core.c */

typedef enum Kind {
    KIND_ARRAY = 1,
    KIND_CONTEXT,
    KIND_EVENT,
    KIND_EXEC,
    KIND_FUNCTION,
    KIND_GRAPH,
    KIND_KERNEL,
    KIND_LIBRARY,
    KIND_LINK,
    KIND_MIPMAP,
    KIND_MODULE,
    KIND_NODE,
    KIND_PHYSICAL,
    KIND_POOL,
    KIND_STREAM,
    KIND_SURFACE,
    KIND_TEXTURE,
    KIND_USER_OBJECT,
    N_KINDS,
} Kind;

/* The first member of everything that has a handle. */
typedef struct Object {
    Kind kind;
    unsigned long long id;
    void *owner; /* the object that takes this one with it, or NULL */
} Object;

CUresult call_enter(void);
void call_leave(const CUresult *entered);
void driver_lock(void);
void driver_unlock(void);
void driver_wait(void);
void driver_wake(void);
void call_host_function(CUhostFn function, void *data);
unsigned long long unique_id(void);
unsigned long long thread_id(void);
void *object_new(Kind kind, size_t size, void *owner);
bool object_is(const void *handle, Kind kind);
void object_destroy(void *handle);
void object_destroy_owned(void *owner);

/* context.c */

struct CUctx_st {
    Object object;
    CUdevice device;
    unsigned flags;
    unsigned retains;
    bool active;
    bool ending;
    CUresult fault;
    size_t limits[CU_LIMIT_MAX];
    CUfunc_cache cache_config;
    CUstream legacy_stream;
    GPtrArray *streams;
    GHashTable *thread_streams;  /* by thread_id() */
    GHashTable *library_modules; /* by library */
    GHashTable *peers;
    GString *printed;
};

CUcontext context_current(void);
CUresult context_check(CUcontext context);
void context_drain(CUcontext context);
void context_flush_output(CUcontext context);

/* memory.c */

typedef enum Memory {
    MEMORY_DEVICE,
    MEMORY_POOLED,
    MEMORY_VARIABLE,
    MEMORY_IMPORTED,
    MEMORY_MAPPED,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
} Memory;

typedef struct Region {
    CUdeviceptr start;
    size_t size;
    Memory memory;
    CUcontext context; /* NULL if it outlives contexts */
    CUdevice device;
    unsigned long long id;
    unsigned flags; /* as allocated; for mapped memory, the access */
    bool sync_memops;
    bool read_mostly;
    void *source; /* its pool or physical allocation */
    int shared_fd;
} Region;

Region *region_add(CUdeviceptr start, size_t size, Memory memory, CUcontext context);
Region *region_allocate(size_t size, Memory memory, CUcontext context);
Region *region_at(CUdeviceptr address);
Region *region_starting(CUdeviceptr start, Memory memory);
bool region_overlaps(CUdeviceptr start, size_t size);
bool region_is_host(const Region *region);
void region_remove(Region *region);
void region_remove_all(CUcontext context);
bool device_reaches(CUdeviceptr start, size_t size);

/* pool.c */

void pool_release(Region *region);

/* array.c */

struct CUarray_st {
    Object object;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t pitch, rows, slices;
    uint8_t *data;
};

int texture_read(CUtexObject texture, int x, int y);
void surface_write(CUsurfObject surface, int x, int y, int value);

/* kernels.c and module.c */

typedef struct Variables {
    int *counter;
    int *table;
    int *managed;
} Variables;

typedef struct Param {
    size_t offset, size;
    bool is_pointer;
} Param;

typedef struct Builtin {
    const char *name;
    void (*run_thread)(const void *arguments);
    Param params[MAX_PARAMS + 1]; /* ends with size 0 */
} Builtin;

/* Both functions and kernels; the owner is the module or the library. */
struct CUfunc_st {
    Object object;
    const Builtin *builtin;
    const Variables *variables;
    CUcontext context;
    CUfunction kernel; /* the kernel that a function is an instance of */
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
};

extern const Builtin builtins[];
extern const unsigned n_builtins;

CUresult kernel_run(const CUDA_KERNEL_NODE_PARAMS_v3 *launch, GString *printed);
CUresult image_check(const void *image, unsigned n_options, const CUjit_option *options,
                     void **values);
CUresult function_resolve(CUfunction *function, CUcontext context);
CUfunction function_new(Kind kind, const Builtin *builtin, void *owner);
int function_attribute(CUfunction function, CUfunction_attribute attribute);

/* operation.c: what a stream runs and a graph's node holds. It owns all that it points to. */

typedef struct Operation {
    CUgraphNodeParams params;
    void *storage;
    void *arguments[MAX_PARAMS];
} Operation;

CUresult operation_new(const CUgraphNodeParams *params, CUcontext context, Operation **out);
Operation *operation_copy(const CUgraphNodeParams *params);
void operation_free(Operation *operation);
CUresult operation_run(const Operation *operation, CUcontext context);

CUresult launch_check(CUDA_KERNEL_NODE_PARAMS_v3 *launch, CUcontext context);
void launch_keep_arguments(Operation *operation);
CUresult copy_check(const CUDA_MEMCPY3D *copy);
CUresult copy_run(const CUDA_MEMCPY3D *copy);
CUresult memset_check(const CUDA_MEMSET_NODE_PARAMS_v2 *fill);
CUresult memset_run(const CUDA_MEMSET_NODE_PARAMS_v2 *fill);
CUresult memops_check(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch);
void memops_run(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch);

/* work.c: one operation on its way. It is a GRcBox. */

typedef struct Work {
    Operation *operation;
    CUcontext context;
    bool despite_fault;
    unsigned blockers;
    GSList *successors;
    bool done;
    gint64 done_us;
} Work;

Work *work_new(Operation *operation, CUcontext context);
void work_after(Work *work, Work *earlier);
void work_start(Work *work);
void work_wait(Work *work);
void work_assign(Work **slot, Work *work);

/* stream.c, event.c and capture.c */

typedef struct Capture Capture;

struct CUstream_st {
    Object object;
    CUcontext context;
    unsigned flags;
    int priority;
    CUsynchronizationPolicy policy;
    Work *last;
    unsigned submitted;
    Work *checkpoint; /* once this is done, the stream's queue has room */
    Capture *capture;
    GPtrArray *frontier; /* the nodes that the next captured one depends on */
};

struct CUevent_st {
    Object object;
    CUcontext context;
    unsigned flags;
    Work *work;
    Capture *capture;
    GPtrArray *frontier;
    struct SharedEvent *shared;
    int shared_fd;
};

/* The counts of an event that processes share. */
typedef struct SharedEvent {
    uint32_t recorded;
    uint32_t reached;
} SharedEvent;

CUstream stream_new(CUcontext context, unsigned flags);
CUresult stream_resolve(CUstream *stream);
Work *stream_prepare(CUstream stream, Operation *operation);
void stream_enqueue(CUstream stream, Operation *operation);
CUresult stream_submit(CUstream stream, const CUgraphNodeParams *params);
CUresult stream_finish(CUstream stream);
void event_record(CUevent event, CUstream stream);
void event_wait(CUevent event, CUstream stream);

CUresult capture_check_stream(CUstream stream);
CUresult capture_forbid(CUstream stream);
CUresult capture_check_event(CUevent event);
CUresult capture_check_unsafe_call(void);
CUresult capture_add(CUstream stream, Operation *operation);
void capture_record(CUevent event, CUstream stream);
CUresult capture_wait(CUevent event, CUstream stream);

/* graph.c and user-object.c */

struct CUgraph_st {
    Object object;
    GPtrArray *nodes;
    GPtrArray *user_objects; /* one entry a reference */
};

/* Its owner is its graph. */
struct CUgraphNode_st {
    Object object;
    Operation *operation;
    GPtrArray *dependencies;
    CUgraphNode original;
    bool disabled;
    int priority;
};

CUgraphNode graph_add(CUgraph graph, const CUgraphNode *dependencies, size_t count,
                      Operation *operation);
CUgraph graph_new(void);
CUgraph graph_clone(CUgraph graph);
CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original);
void graph_destroy(CUgraph graph);
CUresult node_set_params(CUgraphNode node, const CUgraphNodeParams *params);
GPtrArray *user_objects_share(GPtrArray *references);
void user_objects_release(GPtrArray *references);

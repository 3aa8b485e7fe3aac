/* SPDX-License-Identifier: MIT */
/* Primary and created contexts, and each thread's stack of them. */
#include <stdio.h>

#include "tests/fake/fake.h"

static CUcontext primaries[N_DEVICES];
static _Thread_local GQueue stack;

CUcontext context_current(void)
{
    return g_queue_peek_head(&stack);
}

CUresult context_check(CUcontext context)
{
    REQUIRE(context, INVALID_CONTEXT);
    REQUIRE(context->active, CONTEXT_IS_DESTROYED);
    return context->fault;
}

/* For calls that take a context, where NULL means the current one. */
static CUresult resolve(CUcontext *context)
{
    REQUIRE(!*context || object_is(*context, KIND_CONTEXT), INVALID_CONTEXT);
    if (!*context)
        *context = context_current();
    REQUIRE(*context, INVALID_CONTEXT);
    REQUIRE((*context)->active, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

/* Like NVIDIA's driver, this leaves the flushing of stdout to the program. */
void context_flush_output(CUcontext context)
{
    if (context->printed->len)
        (void)fputs(context->printed->str, stdout);
    g_string_truncate(context->printed, 0);
}

void context_drain(CUcontext context)
{
    Work *barrier = work_new(NULL, context);

    for (unsigned i = 0; i < context->streams->len; i++)
        work_after(barrier, ((CUstream)context->streams->pdata[i])->last);
    work_start(barrier);
    work_wait(barrier);
    work_assign(&barrier, NULL);
}

static CUcontext context_new(CUdevice device)
{
    CUcontext context = object_new(KIND_CONTEXT, sizeof *context, NULL);

    context->device = device;
    context->streams = g_ptr_array_new();
    context->thread_streams = g_hash_table_new(NULL, NULL);
    context->library_modules = g_hash_table_new(NULL, NULL);
    context->peers = g_hash_table_new(NULL, NULL);
    context->printed = g_string_new(NULL);
    return context;
}

static void activate(CUcontext context)
{
    context->active = true;
    context->object.id = unique_id();
    context->fault = CUDA_SUCCESS;
    context->limits[CU_LIMIT_STACK_SIZE] = 1024;
    context->limits[CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20;
    context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20;
    context->legacy_stream = stream_new(context, 0);
}

static void deactivate(CUcontext context)
{
    context->ending = true;
    context_drain(context);
    context->ending = context->active = false;
    driver_wake();
    context->flags = 0;
    region_remove_all(context);
    object_destroy_owned(context);
    g_ptr_array_set_size(context->streams, 0);
    g_hash_table_remove_all(context->thread_streams);
    g_hash_table_remove_all(context->library_modules);
    g_hash_table_remove_all(context->peers);
}

static CUcontext primary(CUdevice device)
{
    if (!primaries[device])
        primaries[device] = context_new(device);
    return primaries[device];
}

static bool flags_are_valid(unsigned flags)
{
    unsigned schedule = flags & CU_CTX_SCHED_MASK;

    return !(flags & ~CU_CTX_FLAGS_MASK) && !(schedule & (schedule - 1));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    ENTER();
    DEVICE(device);
    TRY(ANSWER(out, primary(device)));
    while ((*out)->ending)
        driver_wait();
    if (!(*out)->active)
        activate(*out);
    (*out)->retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER();
    DEVICE(device);
    REQUIRE(primary(device)->retains, INVALID_CONTEXT);
    if (--primary(device)->retains == 0)
        deactivate(primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER();
    DEVICE(device);
    deactivate(primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
{
    ENTER();
    DEVICE(device);
    VALID(flags_are_valid(flags));
    primary(device)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER();
    DEVICE(device);
    TRY(ANSWER(flags, primary(device)->flags));
    return ANSWER(active, primary(device)->active);
}

CUresult cuCtxCreate(CUcontext *out, CUctxCreateParams *params, unsigned flags, CUdevice device)
{
    ENTER();
    DEVICE(device);
    VALID(out && flags_are_valid(flags));
    REQUIRE(!params || !params->numExecAffinityParams, UNSUPPORTED_EXEC_AFFINITY);
    *out = context_new(device);
    (*out)->flags = flags;
    activate(*out);
    return cuCtxPushCurrent(*out);
}

CUresult cuCtxDestroy(CUcontext context)
{
    ENTER();
    VALID(context);
    REQUIRE(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    REQUIRE(context != primaries[context->device], INVALID_CONTEXT);
    object_destroy(context);
    deactivate(context);
    if (context == context_current())
        g_queue_pop_head(&stack);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    ENTER();
    VALID(context);
    REQUIRE(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    g_queue_push_head(&stack, context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *out)
{
    ENTER();
    REQUIRE(context_current(), INVALID_CONTEXT);
    ANSWER_IF_ASKED(out, context_current());
    g_queue_pop_head(&stack);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER();
    REQUIRE(!context || object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    g_queue_pop_head(&stack);
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *out)
{
    ENTER();
    return ANSWER(out, context_current());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    ENTER();
    TRY(resolve(&context));
    return ANSWER(device, context->device);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER();
    TRY(resolve(&context));
    return ANSWER(id, context->object.id);
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    ENTER();
    TRY(resolve(&context));
    return ANSWER(version, 3020);
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
    ENTER();
    TRY(resolve(&context));
    for (unsigned i = 0; i < context->streams->len; i++)
        if (((CUstream)context->streams->pdata[i])->capture)
            return capture_forbid(context->streams->pdata[i]);
    context_drain(context);
    return context->fault;
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER_CONTEXT();
    return ANSWER(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned flags)
{
    ENTER_CONTEXT();
    VALID(flags_are_valid(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER_CONTEXT();
    VALID(limit < CU_LIMIT_MAX);
    return ANSWER(value, context->limits[limit]);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER_CONTEXT();
    VALID(limit < CU_LIMIT_MAX);
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config)
{
    ENTER_CONTEXT();
    return ANSWER(config, context->cache_config);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    ENTER_CONTEXT();
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    context->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    ENTER_CONTEXT();
    ANSWER_IF_ASKED(least, 0);
    ANSWER_IF_ASKED(greatest, GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    ENTER_CONTEXT();
    REQUIRE(object_is(peer, KIND_CONTEXT), INVALID_CONTEXT);
    VALID(flags == 0);
    REQUIRE(peer->device != context->device, PEER_ACCESS_UNSUPPORTED);
    REQUIRE(g_hash_table_add(context->peers, peer), PEER_ACCESS_ALREADY_ENABLED);
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    ENTER_CONTEXT();
    REQUIRE(g_hash_table_remove(context->peers, peer), PEER_ACCESS_NOT_ENABLED);
    return CUDA_SUCCESS;
}

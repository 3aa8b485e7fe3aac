/* SPDX-License-Identifier: MIT */
/*
 * The kernels and variables that nvcc's code registers before main() or in dlopen().
 *
 * Registering calls no driver. A binary becomes a CUlibrary when one of its symbols is first used,
 * and the driver loads that into whichever context needs it, also after a reset.
 */
#include "guest-driver/cudart/map.h"
#include "guest-driver/cudart/nvcc.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    KERNEL,
    VARIABLE,
    MANAGED,
} SymbolKind;

typedef struct {
    const void *image;
    struct Symbol *symbols;
    pthread_mutex_t lock; /* held while loading, which can be slow; taken before `maps_lock` */
    CUlibrary library;
} Binary;

typedef struct Symbol {
    _Atomic(CUkernel) kernel;
    SymbolKind kind;
    const char *name;
    const void *host;       /* what the program calls it; null while a managed one is not loaded */
    void **managed_pointer; /* through which host code reaches a managed variable */
    Binary *binary;
    struct Symbol *next; /* in the binary */
    struct Symbol *twin; /* the same `host` in another binary, as inline kernels have */
} Symbol;

static pthread_mutex_t maps_lock = PTHREAD_MUTEX_INITIALIZER;
static RtMap by_host, by_kernel;

/* Registration has no way to fail. */
static void require_memory(bool allocated)
{
    if (!allocated) {
        fputs("vgpu: out of memory while registering the program's kernels\n", stderr);
        abort();
    }
}

/* Among twins the first stays in use, so that attributes which were set on it hold. */
static void publish(Symbol *symbol, const void *host)
{
    pthread_mutex_lock(&maps_lock);
    Symbol *first = rt_map_get(&by_host, host);
    symbol->host = host;
    if (first) {
        symbol->twin = first->twin;
        first->twin = symbol;
    } else {
        require_memory(rt_map_set(&by_host, host, symbol));
    }
    pthread_mutex_unlock(&maps_lock);
}

static void withdraw(Symbol *symbol)
{
    pthread_mutex_lock(&maps_lock);
    Symbol *before = rt_map_get(&by_host, symbol->host);
    if (before == symbol) {
        rt_map_set(&by_host, symbol->host, symbol->twin);
    } else {
        while (before->twin != symbol)
            before = before->twin;
        before->twin = symbol->twin;
    }
    if (symbol->kernel)
        rt_map_set(&by_kernel, symbol->kernel, NULL);
    pthread_mutex_unlock(&maps_lock);
}

static Symbol *add_symbol(void **handle, SymbolKind kind, const char *name)
{
    Binary *binary = (Binary *)handle;
    Symbol *symbol = malloc(sizeof(*symbol));

    require_memory(symbol);
    *symbol = (Symbol){.kind = kind, .name = name, .binary = binary, .next = binary->symbols};
    binary->symbols = symbol;
    return symbol;
}

void **__cudaRegisterFatBinary(void *fat_binary)
{
    Binary *binary = malloc(sizeof(*binary));

    require_memory(binary);
    *binary = (Binary){.image = fat_binary, .lock = PTHREAD_MUTEX_INITIALIZER};
    return (void **)binary;
}

void __cudaRegisterFunction(void **handle, const char *host, char *unused, const char *name)
{
    (void)unused;
    publish(add_symbol(handle, KERNEL, name), host);
}

void __cudaRegisterVar(void **handle, char *host, char *unused, const char *name)
{
    (void)unused;
    publish(add_symbol(handle, VARIABLE, name), host);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, MANAGED, name)->managed_pointer = pointer;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle; /* each symbol was usable as soon as it was registered */
}

void __cudaUnregisterFatBinary(void **handle)
{
    Binary *binary = (Binary *)handle;

    /* At exit the code stays mapped, and later destructors and other threads may still use it. */
    if (rt_exiting())
        return;
    for (Symbol *symbol = binary->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        if (symbol->host)
            withdraw(symbol);
        free(symbol);
    }
    if (binary->library)
        cuLibraryUnload(binary->library);
    free(binary);
}

/* Runs `step` on a symbol, with its binary loaded and locked. */
static RtStatus with_library(Symbol *symbol, RtStatus (*step)(Symbol *))
{
    Binary *binary = symbol->binary;

    pthread_mutex_lock(&binary->lock);
    RtStatus status = binary->library ? 0 : rt_load_image(binary->image, &binary->library);
    if (!status && step)
        status = step(symbol);
    pthread_mutex_unlock(&binary->lock);
    return status;
}

static RtStatus locate_managed(Symbol *symbol)
{
    CUdeviceptr address;
    size_t size;

    if (symbol->host)
        return cudaSuccess;
    RT_TRY(cuLibraryGetManaged(&address, &size, symbol->binary->library, symbol->name));
    *symbol->managed_pointer = (void *)address;
    publish(symbol, (void *)address);
    return cudaSuccess;
}

/* Host code calls this before it first touches a managed variable of the binary. */
char __cudaInitModule(void **handle)
{
    for (Symbol *symbol = ((Binary *)handle)->symbols; symbol; symbol = symbol->next) {
        if (symbol->kind != MANAGED)
            continue;
        cudaError_t error = rt_finish(rt_need_context() ?: with_library(symbol, locate_managed));
        if (error) {
            /* The caller goes on to use a null pointer: say why. */
            fprintf(stderr, "vgpu: cannot load the managed variable %s: %s\n", symbol->name,
                    cudaGetErrorString(error));
            return false;
        }
    }
    return true;
}

static RtStatus locate_kernel(Symbol *symbol)
{
    CUkernel kernel;

    if (symbol->kernel)
        return cudaSuccess;
    RT_TRY(cuLibraryGetKernel(&kernel, symbol->binary->library, symbol->name));
    pthread_mutex_lock(&maps_lock);
    bool mapped = rt_map_set(&by_kernel, kernel, symbol);
    pthread_mutex_unlock(&maps_lock);
    if (!mapped)
        return cudaErrorMemoryAllocation;
    symbol->kernel = kernel;
    return cudaSuccess;
}

RtStatus rt_kernel(const void *func, CUkernel *kernel)
{
    Symbol *symbol = rt_map_get(&by_host, func);

    if (!func || (symbol && symbol->kind != KERNEL))
        return cudaErrorInvalidDeviceFunction;
    if (symbol && !symbol->kernel)
        RT_TRY(with_library(symbol, locate_kernel));
    *kernel = symbol ? symbol->kernel : (CUkernel)func;
    return cudaSuccess;
}

RtStatus rt_function(const void *func, CUfunction *function)
{
    CUkernel kernel;

    return rt_kernel(func, &kernel) ?: (RtStatus)cuKernelGetFunction(function, kernel);
}

typedef struct {
    CUfunction function;
    const char *name;
} WantedFunction;

static bool is_function(const void *value, void *data)
{
    const Symbol *symbol = value;
    const WantedFunction *wanted = data;
    CUfunction function;

    /* The name comes first, since asking for a function loads it. */
    return !strcmp(symbol->name, wanted->name) && !cuKernelGetFunction(&function, symbol->kernel) &&
           function == wanted->function;
}

const void *rt_host_function(CUkernel kernel, CUfunction function)
{
    WantedFunction wanted = {.function = function};
    const Symbol *symbol = NULL;

    pthread_mutex_lock(&maps_lock);
    if (kernel)
        symbol = rt_map_get(&by_kernel, kernel);
    else if (!cuFuncGetName(&wanted.name, function))
        symbol = rt_map_search(&by_kernel, is_function, &wanted);
    const void *host = symbol ? symbol->host : NULL;
    pthread_mutex_unlock(&maps_lock);
    return host;
}

RtStatus rt_variable(const void *symbol, CUdeviceptr *address, size_t *size)
{
    Symbol *found = rt_map_get(&by_host, symbol);

    if (!found || found->kind == KERNEL)
        return cudaErrorInvalidSymbol;
    RT_TRY(with_library(found, NULL));
    if (found->kind == MANAGED)
        return cuLibraryGetManaged(address, size, found->binary->library, found->name);
    return cuLibraryGetGlobal(address, size, found->binary->library, found->name);
}

RtStatus rt_cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr)
{
    return kernelPtr ? rt_kernel(entryFuncAddr, kernelPtr) : cudaErrorInvalidValue;
}

RtStatus rt_cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr)
{
    return functionPtr ? rt_function(symbolPtr, functionPtr) : cudaErrorInvalidValue;
}

RtStatus rt_cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    size_t size;

    return devPtr ? rt_variable(symbol, (CUdeviceptr *)devPtr, &size) : cudaErrorInvalidValue;
}

RtStatus rt_cudaGetSymbolSize(size_t *size, const void *symbol)
{
    CUdeviceptr address;

    return size ? rt_variable(symbol, &address, size) : cudaErrorInvalidValue;
}

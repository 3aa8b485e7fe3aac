/* SPDX-License-Identifier: MIT */
/*
 * A kernel's arguments stay in the guest, and travel with each launch. The host is asked to judge
 * an argument or a launch only when nothing like it has been accepted before.
 */
#pragma once

#include <pthread.h>

#include "object.h"

typedef struct Argument {
    VgpuClArgKind kind;
    size_t place;      /* its index in `memories` or `samplers`, or its offset in `values` */
    bool takes_buffer; /* the host has accepted one */
} Argument;

/* Launches that the host has accepted. `range.global` is the farthest that they have reached. */
typedef struct KnownLaunch {
    cl_device_id device;
    VgpuClRange range;
} KnownLaunch;

/* Its parent is its program. */
struct _cl_kernel {
    Object base;
    char *name;
    cl_uint n_args;
    cl_uint n_unset;
    Argument *args;

    /* As vgpuClLaunch() takes them. A size of 0 means that the argument is not set. */
    uint64_t version;
    size_t *sizes;
    char *values;
    size_t values_size;
    cl_mem *memories;
    cl_uint n_memories;
    cl_sampler *samplers;
    cl_uint n_samplers;

    pthread_mutex_t lock; /* for what follows: several threads may launch one kernel */
    KnownLaunch known[4];
    unsigned n_known;
    bool has_new_memory; /* the host may yet fail to allocate an argument */
};

/* SPDX-License-Identifier: MIT */
/* What copies, fills and the graph nodes that copy have in common. */
#pragma once

#include "guest-driver/cudart/runtime.h"

/* cuda.h declares a function's per-thread form only in place of the plain one. */
#define RT_DECLARE_PER_THREAD(name) extern __typeof__(name) name##_ptds

/* Calls whichever of the driver's three forms of a function `order` asks for. */
#define RT_ISSUE(order, sync_form, async_form, ...)                                                \
    ((order).async    ? async_form(__VA_ARGS__, (order).stream)                                    \
     : (order).stream ? sync_form##_ptds(__VA_ARGS__)                                              \
                      : sync_form(__VA_ARGS__))

#pragma GCC visibility push(hidden)

/*
 * The address of `count` bytes at `offset` in a variable. `with_host` is the kind that a copy
 * between it and the host has.
 */
RtStatus rt_symbol_range(const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind,
                         enum cudaMemcpyKind with_host, void **address);

RtStatus rt_copy_to_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *copy);
RtStatus rt_copy_from_driver(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *params);

#pragma GCC visibility pop

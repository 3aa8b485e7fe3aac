/* SPDX-License-Identifier: MIT */
/*
 * What the worker's core and an API's backend offer each other.
 *
 * The worker's stdout and stderr belong to the guest: what kernels and compilers print there comes
 * out of the guest process. GLib's log functions write to the daemon's log.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "protocol/codec.h"
#include "protocol/local.h"
#include "protocol/wire.h"

/* Its codes are VgpuLocalStatus values, and its messages reach the guest's user. */
#define VGPU_WORKER_ERROR (g_quark_from_static_string("vgpu-worker-error"))

/* Decodes and runs one command. The request is the worker's own copy. */
typedef int32_t (*VgpuServeFunc)(VgpuReader *request, VgpuWriter *reply);

/* The generated dispatch table of one annotation file. */
typedef struct VgpuModule {
    uint32_t number;
    uint32_t n_commands;
    const VgpuServeFunc *commands;
} VgpuModule;

typedef struct VgpuWorkerOptions {
    const char *library;    /* the host's library for the API, or NULL for the usual one */
    const char *tenant_dir; /* shared by the tenant's workers, and by nobody else */
} VgpuWorkerOptions;

typedef enum VgpuChoice {
    VGPU_CHOICE_OPEN, /* the guest has made none */
    VGPU_CHOICE_NONE,
    VGPU_CHOICE_SOME,
    VGPU_CHOICE_ALL,
} VgpuChoice;

typedef struct VgpuBackend {
    const char *name;
    VgpuApi api;
    VgpuRange blobs;
    VgpuRange devices[VGPU_DEVICE_RANGES];
    const VgpuModule *module;
    /* Optional: any other module that it serves, or NULL. */
    const VgpuModule *(*find_module)(uint32_t number);
    /* Loads the host's library. It runs before a guest is known, so slow work is free here. */
    gboolean (*start)(const VgpuWorkerOptions *options, GError **error);
    /* Optional: reads a guest's list. For some devices, it sets up a worker's `envp` for them. */
    VgpuChoice (*choose_devices)(const char *list, GStrv *envp);
    /* Optional: runs after the guest has gone, just before the process exits. */
    void (*stop)(void);
} VgpuBackend;

extern const VgpuBackend vgpu_cuda_backend;
extern const VgpuBackend vgpu_opencl_backend;
extern const VgpuBackend vgpu_nvml_backend;

/* Whether that process of the host is a worker of this tenant, and if so, its guest's own pid. */
gboolean vgpu_roster_find(uint32_t host_pid, uint32_t *guest_pid);

/* The memory at a guest's address, or NULL unless all of it lies in one memory blob. */
void *vgpu_blob_resolve(uint64_t address, uint64_t size);

/* Allocates a blob in huge pages, if Linux has some: they are quicker to pin and to first touch. */
void vgpu_blob_use_huge_pages(void *start, uint64_t size);

/* Zeroed memory that lasts until this thread's current command ends; NULL past the limit. */
void *vgpu_scratch(uint64_t count, size_t element_size);

/*
 * Sends at most VGPU_MAX_CALLBACK_SIZE bytes to the guest's callback thread. With `wait`, returns
 * when the guest's handler has, or when the guest is gone.
 */
void vgpu_callback_send(const void *message, size_t size, gboolean wait);

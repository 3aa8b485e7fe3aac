/* SPDX-License-Identifier: MIT */
/* What the parts of the OpenCL backend share. */
#pragma once

#include <CL/cl_icd.h>
#include <stdatomic.h>

#include "host-backend/worker/worker.h"
#include "opencl-dispatch.h"
#include "protocol/api/opencl-private.h"

/* The platform that is served, and its functions. The table may end after OpenCL 1.2's. */
extern cl_platform_id host_platform;
extern const cl_icd_dispatch *host_cl;
extern gboolean host_is_pocl;

/* Counts releases of memory objects and samplers: any of them may be a kernel's argument. */
extern _Atomic uint64_t host_releases;

gboolean host_choose_platform(const char *library, GError **error);

/* A guest's cookie travels through the host's ICD as a callback's user data. */
static inline void *cookie_to_pointer(uint64_t cookie)
{
    return GSIZE_TO_POINTER(cookie);
}

static inline void send_notice(void *cookie, cl_int status)
{
    VgpuClNotice notice = {GPOINTER_TO_SIZE(cookie), status};

    vgpu_callback_send(&notice, sizeof notice, FALSE);
}

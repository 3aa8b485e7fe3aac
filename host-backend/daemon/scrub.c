/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/scrub.h"

#include "host-backend/common/environment.h"

/* Prefixes of NAME=VALUE. */
static const char *const kept[] = {
    /* The system, and where compilers keep their caches. */
    "PATH=", "LD_LIBRARY_PATH=", "HOME=", "XDG_CACHE_HOME=", "TMPDIR=", "LANG=", "LC_", "TZ=",
    /* Drivers. */
    "CUDA_", "NVIDIA_", "__NV", "OCL_ICD_", "OPENCL_", "POCL_", "RUSTICL_", "ROCR_", "HSA_",
    /* vgpu, and tools that debug it. */
    "VGPU_",
    "G_DEBUG=", "G_MESSAGES_DEBUG=", "ASAN_OPTIONS=", "TSAN_OPTIONS=", "UBSAN_OPTIONS=", NULL};

static gboolean is_kept(const char *variable)
{
    /* The daemon alone decides which workers are MPS clients. */
    if (g_str_has_prefix(variable, "CUDA_MPS_"))
        return FALSE;

    for (const char *const *prefix = kept; *prefix; prefix++) {
        if (g_str_has_prefix(variable, *prefix))
            return TRUE;
    }
    return FALSE;
}

GStrv vgpu_scrubbed_environ(const char *library_path)
{
    /* The loader must do the search: cuDNN opens its own parts, cuBLASLt and NVRTC by name. */
    g_auto(GStrv) host = vgpu_environ_leave_guest(
        vgpu_environ_prepend(g_get_environ(), "LD_LIBRARY_PATH", library_path));
    g_autoptr(GStrvBuilder) scrubbed = g_strv_builder_new();

    for (GStrv variable = host; variable && *variable; variable++) {
        if (is_kept(*variable))
            g_strv_builder_add(scrubbed, *variable);
    }
    return g_strv_builder_end(scrubbed);
}

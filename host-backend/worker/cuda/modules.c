/* SPDX-License-Identifier: MIT */
/* Loading and linking images, with the compiler's options and logs. */
#include <fatbinary_section.h>

#include "host-backend/worker/cuda/backend.h"
#include "protocol/cuda-image.h"

/* What the driver may point at for as long as a library or a link lives. */
typedef struct Build {
    VgpuJit *jit;
    unsigned n_options;
    CUjit_option *options;
    void **values;

    const void *code;
    __fatBinC_Wrapper_t wrapper;
    void *images;
    GPtrArray *prelinked;

    void *linked;
    size_t linked_size;
} Build;

static Build *build_new(void)
{
    return g_rc_box_new0(Build);
}

static void build_free(Build *build)
{
    g_free(build->jit);
    g_free(build->images);
    g_clear_pointer(&build->prelinked, g_ptr_array_unref);
    g_rc_box_release(build);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)

static GMutex lock;
static GHashTable *kept; /* by the driver's object */

static void keep(void *object, Build *build)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (!kept)
        kept = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)build_free);
    g_hash_table_insert(kept, object, build);
}

static Build *find_kept(void *object, bool steal)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    Build *build = kept ? g_hash_table_lookup(kept, object) : NULL;

    if (build && steal)
        g_hash_table_steal(kept, object);
    return build;
}

static CUresult take_options(Build *build, const VgpuJit *given)
{
    if (!given)
        return CUDA_SUCCESS;
    if (given->count > VGPU_MAX_JIT_OPTIONS)
        return CUDA_ERROR_INVALID_VALUE;

    VgpuJit *jit = build->jit = g_memdup2(given, sizeof *given);
    build->n_options = jit->count;
    build->options = jit->options;
    build->values = (void **)jit->values;
    for (unsigned i = 0; i < jit->count; i++) {
        switch (jit->options[i]) {
        case CU_JIT_INFO_LOG_BUFFER:
            build->values[i] = jit->info_log;
            break;
        case CU_JIT_ERROR_LOG_BUFFER:
            build->values[i] = jit->error_log;
            break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
            jit->values[i] = MIN((uint32_t)jit->values[i], VGPU_JIT_LOG_SIZE);
            break;
        case CU_JIT_GLOBAL_SYMBOL_NAMES:
        case CU_JIT_GLOBAL_SYMBOL_ADDRESSES:
        case CU_JIT_REFERENCED_KERNEL_NAMES:
        case CU_JIT_REFERENCED_VARIABLE_NAMES:
            return CUDA_ERROR_NOT_SUPPORTED;
        default:
            if (jit->options[i] >= CU_JIT_NUM_OPTIONS)
                return CUDA_ERROR_INVALID_VALUE;
        }
    }
    return CUDA_SUCCESS;
}

static void return_options(const Build *build, VgpuJit *jit)
{
    if (!jit || !build->jit)
        return;
    *jit = *build->jit;
    for (unsigned i = 0; i < jit->count; i++)
        if (jit->options[i] == CU_JIT_INFO_LOG_BUFFER || jit->options[i] == CU_JIT_ERROR_LOG_BUFFER)
            jit->values[i] = 0;
}

/* The driver would follow the pointers of a wrapper that came from the guest. */
static bool is_wrapper(const void *image, size_t size)
{
    return size >= sizeof(int) && memcmp(image, &(int){FATBINC_MAGIC}, sizeof(int)) == 0;
}

/* Rebuilds nvcc's wrapper for relocatable code, whose parts the driver may have to link anew. */
static CUresult wrap_prelinked(Build *build, const void *images, size_t size)
{
    char *copy = build->images = g_memdup2(images, size);

    build->prelinked = g_ptr_array_new();
    for (size_t at = 0; at < size;) {
        uint64_t part = vgpu_image_size(copy + at, size - at);

        if (!part || is_wrapper(copy + at, size - at))
            return CUDA_ERROR_INVALID_IMAGE;
        if (at)
            g_ptr_array_add(build->prelinked, copy + at);
        at += vgpu_round_up(part, 8);
    }
    g_ptr_array_add(build->prelinked, NULL);
    build->wrapper = (__fatBinC_Wrapper_t){FATBINC_MAGIC, FATBINC_LINK_VERSION, build->images,
                                           build->prelinked->pdata};
    build->code = &build->wrapper;
    return CUDA_SUCCESS;
}

static CUresult prepare(Build *build, const void *image, size_t size, bool prelinked,
                        const VgpuJit *jit)
{
    if (!image || !vgpu_image_size(image, size) || is_wrapper(image, size))
        return CUDA_ERROR_INVALID_IMAGE;
    build->code = image;

    CUresult status = take_options(build, jit);
    return status || !prelinked ? status : wrap_prelinked(build, image, size);
}

CUresult host_vgpuLoadModule(CUmodule *module, const void *image, size_t size, uint32_t prelinked,
                             VgpuJit *jit)
{
    g_autoptr(Build) build = build_new();
    CUresult status = prepare(build, image, size, prelinked, jit);

    if (status)
        return status;
    status = DRIVER(cuModuleLoadDataEx, module, build->code, build->n_options, build->options,
                    build->values);
    return_options(build, jit);
    return status;
}

CUresult host_vgpuLoadLibrary(CUlibrary *library, const void *image, size_t size,
                              uint32_t prelinked, VgpuJit *jit)
{
    g_autoptr(Build) build = build_new();
    CUresult status = prepare(build, image, size, prelinked, jit);

    if (status)
        return status;
    status = DRIVER(cuLibraryLoadData, library, build->code, build->options, build->values,
                    build->n_options, NULL, NULL, 0);
    return_options(build, jit);
    if (!status)
        keep(*library, g_steal_pointer(&build));
    return status;
}

CUresult host_cuLibraryUnload(CUlibrary library)
{
    g_autoptr(Build) build = find_kept(library, true);
    CUresult status = DRIVER(cuLibraryUnload, library);

    if (status && build)
        keep(library, g_steal_pointer(&build));
    return status;
}

CUresult host_vgpuLinkCreate(CUlinkState *state, VgpuJit *jit)
{
    g_autoptr(Build) build = build_new();
    CUresult status = take_options(build, jit);

    if (!status)
        status = DRIVER(cuLinkCreate_v2, build->n_options, build->options, build->values, state);
    if (!status)
        keep(*state, g_steal_pointer(&build));
    return status;
}

CUresult host_vgpuLinkAdd(CUlinkState state, CUjitInputType type, const void *data, size_t size,
                          const char *name, VgpuJit *jit)
{
    g_autoptr(Build) build = build_new();
    CUresult status = take_options(build, jit);
    /* The driver reads text up to its terminator, whatever the size says. */
    char *terminated = data && !is_wrapper(data, size) ? vgpu_scratch(size + 1, 1) : NULL;

    if (status || !terminated)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    status = DRIVER(cuLinkAddData_v2, state, type, memcpy(terminated, data, size), size, name,
                    build->n_options, build->options, build->values);
    return_options(build, jit);
    return status;
}

CUresult host_vgpuLinkComplete(CUlinkState state, size_t *size)
{
    Build *build = find_kept(state, false);

    if (!build || !size)
        return CUDA_ERROR_INVALID_HANDLE;

    CUresult status = DRIVER(cuLinkComplete, state, &build->linked, &build->linked_size);
    *size = build->linked_size = status ? 0 : build->linked_size;
    return status;
}

CUresult host_vgpuLinkRead(CUlinkState state, VgpuJit *jit, void *image, size_t size)
{
    const Build *build = find_kept(state, false);

    if (!build)
        return CUDA_ERROR_INVALID_HANDLE;
    return_options(build, jit);
    return vgpu_return_bytes(image, size, NULL, build->linked, build->linked_size);
}

CUresult host_cuLinkDestroy(CUlinkState state)
{
    g_autoptr(Build) build G_GNUC_UNUSED = find_kept(state, true);

    return DRIVER(cuLinkDestroy, state);
}

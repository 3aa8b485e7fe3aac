/* SPDX-License-Identifier: MIT */
/* Modules and libraries. Files are read here: no path of the guest's reaches the host. */
#include <fatbinary_section.h>

#include "guest-driver/cuda/function.h"
#include "guest-driver/cuda/jit.h"
#include "protocol/cuda-image.h"

typedef struct Image {
    const void *bytes;
    size_t size;
    void *joined; /* from malloc(), when prelinked parts follow the image */
} Image;

static size_t padded_size(const void *fat_binary)
{
    return vgpu_round_up(vgpu_image_size(fat_binary, VGPU_MAX_PAYLOAD), 8);
}

static CUresult join_prelinked(Image *image, const void *const *parts)
{
    size_t at = vgpu_round_up(image->size, 8), size = at;

    for (size_t i = 0; parts[i]; i++)
        size += padded_size(parts[i]);

    char *joined = calloc(size, 1);
    if (!joined)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(joined, image->bytes, image->size);
    for (size_t i = 0; parts[i]; at += padded_size(parts[i++]))
        memcpy(joined + at, parts[i], vgpu_image_size(parts[i], VGPU_MAX_PAYLOAD));
    *image = (Image){joined, size, joined};
    return CUDA_SUCCESS;
}

/* `limit` is the size of a file; an image in the program's memory may also be nvcc's wrapper. */
static CUresult find_image(const void *code, size_t limit, Image *image)
{
    const __fatBinC_Wrapper_t *wrapper = code;
    bool wrapped = !limit && strnlen(code, sizeof wrapper->magic) == sizeof wrapper->magic &&
                   memcmp(code, &(int){FATBINC_MAGIC}, sizeof wrapper->magic) == 0;

    *image = (Image){.bytes = wrapped ? wrapper->data : code};
    image->size = vgpu_image_size(image->bytes, limit ? limit : VGPU_MAX_PAYLOAD);
    if (!image->size)
        return CUDA_ERROR_INVALID_IMAGE;
    if (wrapped && wrapper->version == FATBINC_LINK_VERSION && wrapper->filename_or_fatbins)
        return join_prelinked(image, wrapper->filename_or_fatbins);
    return CUDA_SUCCESS;
}

/* One of `module` and `library` is wanted. */
static CUresult load(CUmodule *module, CUlibrary *library, const void *code, size_t limit,
                     VgpuJitOptions given)
{
    VgpuJit *jit = NULL;
    Image image;

    TRY(vgpu_require_link());
    if (!code || (!module && !library))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(find_image(code, limit, &image));

    CUresult status = vgpu_jit_pack(&given, &jit);
    bool joined = image.joined != NULL;
    if (!status)
        status = module ? remote_vgpuLoadModule(module, image.bytes, image.size, joined, jit)
                        : remote_vgpuLoadLibrary(library, image.bytes, image.size, joined, jit);
    vgpu_jit_unpack(&given, jit);
    free(image.joined);
    return status;
}

static CUresult load_file(CUmodule *module, CUlibrary *library, const char *path,
                          VgpuJitOptions given)
{
    void *code;
    size_t size;

    TRY(vgpu_require_link());
    TRY(vgpu_read_file(path, &code, &size));

    CUresult status = load(module, library, code, size + 1, given);
    free(code);
    return status;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int numOptions,
                            CUjit_option *options, void **optionValues)
{
    return load(module, NULL, image, 0, (VgpuJitOptions){numOptions, options, optionValues, 0, 0});
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    return load_file(module, NULL, fname, (VgpuJitOptions){0});
}

/* That the image is preserved is only a hint, and the worker has a copy anyway. */
static CUresult check_library_options(const CUlibraryOption *options, void **values, unsigned count)
{
    if (count && (!options || !values))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            REFUSE("a library's table of unified functions");
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned int numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned int numLibraryOptions)
{
    TRY(check_library_options(libraryOptions, libraryOptionValues, numLibraryOptions));
    return load(NULL, library, code, 0,
                (VgpuJitOptions){numJitOptions, jitOptions, jitOptionsValues, 0, 0});
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned int numJitOptions,
                               CUlibraryOption *libraryOptions, void **libraryOptionValues,
                               unsigned int numLibraryOptions)
{
    TRY(check_library_options(libraryOptions, libraryOptionValues, numLibraryOptions));
    return load_file(NULL, library, fileName,
                     (VgpuJitOptions){numJitOptions, jitOptions, jitOptionsValues, 0, 0});
}

static CUresult forget_if_unloaded(const void *owner, CUresult status)
{
    if (!status) {
        vgpu_functions_forget();
        vgpu_variables_forget(owner);
    }
    return status;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return forget_if_unloaded(hmod, remote_cuModuleUnload(hmod));
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return forget_if_unloaded(library, remote_cuLibraryUnload(library));
}

static CUresult return_variable(VgpuRange variable, const void *owner, CUcontext context,
                                CUdeviceptr *dptr, size_t *bytes)
{
    uint32_t managed = 0;

    if (!dptr && !bytes)
        return CUDA_ERROR_INVALID_VALUE;
    cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, variable.start);
    if (managed)
        TRY(vgpu_variable_add(variable.start, variable.size, owner, context));
    if (dptr)
        *dptr = variable.start;
    if (bytes)
        *bytes = variable.size;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    CUdeviceptr address;
    size_t size;

    TRY(vgpu_require_context());
    TRY(remote_cuModuleGetGlobal_v2(&address, &size, hmod, name));
    return return_variable((VgpuRange){address, size}, hmod, vgpu_current->handle, dptr, bytes);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    CUdeviceptr address;
    size_t size;

    TRY(remote_cuLibraryGetGlobal(&address, &size, library, name));
    return return_variable((VgpuRange){address, size}, library, NULL, dptr, bytes);
}

CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    CUdeviceptr address;
    size_t size;

    TRY(remote_cuLibraryGetManaged(&address, &size, library, name));
    return return_variable((VgpuRange){address, size}, library, NULL, dptr, bytes);
}

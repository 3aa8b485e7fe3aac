/* SPDX-License-Identifier: MIT */
/* Turns a fat binary that nvcc embedded in the program into a library. */
#include "guest-driver/cudart/runtime.h"

#include <stdint.h>

#include <fatbinary_section.h>

/* The start of a fat binary. Only its outer length is read. */
typedef struct {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
} FatHeader;

static RtStatus load(const void *image, CUlibrary *library)
{
    return cuLibraryLoadData(library, image, NULL, NULL, 0, NULL, NULL, 0);
}

static RtStatus link_and_load(CUlinkState linker, FatHeader *const *objects, CUlibrary *library)
{
    void *image;
    size_t size;

    for (; *objects; objects++) {
        size = (*objects)->header_size + (*objects)->body_size;
        RT_TRY(cuLinkAddData(linker, CU_JIT_INPUT_FATBINARY, *objects, size, "", 0, NULL, NULL));
    }
    RT_TRY(cuLinkComplete(linker, &image, &size));
    return load(image, library);
}

static RtStatus relink(FatHeader *const *objects, CUlibrary *library)
{
    CUlinkState linker;

    RT_TRY(cuLinkCreate(0, NULL, NULL, &linker));
    RtStatus status = link_and_load(linker, objects, library);
    cuLinkDestroy(linker);
    return status;
}

/* Loading is lazy: only asking for the module shows whether the image suits the device. */
static RtStatus load_now(const void *image, CUlibrary *library)
{
    CUmodule module;

    RT_TRY(load(image, library));
    RtStatus status = cuLibraryGetModule(&module, *library);
    if (status)
        cuLibraryUnload(*library);
    return status;
}

static RtStatus load_wrapped(const __fatBinC_Wrapper_t *wrapper, CUlibrary *library)
{
    if (wrapper->magic != FATBINC_MAGIC)
        return cudaErrorInvalidKernelImage;
    if (wrapper->version != FATBINC_LINK_VERSION || !wrapper->filename_or_fatbins)
        return load(wrapper->data, library);

    /* Linked device code is machine code only. For another GPU, link its objects' PTX anew. */
    RtStatus status = load_now(wrapper->data, library);
    if (status == cudaErrorNoKernelImageForDevice)
        return relink(wrapper->filename_or_fatbins, library);
    return status;
}

RtStatus rt_load_image(const void *fat_binary, CUlibrary *library)
{
    CUlibrary loaded;

    RT_TRY(load_wrapped(fat_binary, &loaded));
    *library = loaded;
    return cudaSuccess;
}

/* SPDX-License-Identifier: MIT */
/* The small services of library.h. */
#include "guest-driver/cuda/library.h"

#include "guest-driver/cuda/driver.h"

int32_t vgpu_library_enter(void)
{
    CUcontext primary;

    if (vgpu_require_link() && cuInit(0))
        return VGPU_STATUS_LOST;
    if (!vgpu_current && (cuDevicePrimaryCtxRetain(&primary, 0) || cuCtxSetCurrent(primary)))
        return VGPU_STATUS_LOST;
    return 0;
}

bool vgpu_library_is_private(const void *pointer)
{
    uint64_t address = (uintptr_t)pointer;

    return pointer && !vgpu_is_device_range(address, 1) &&
           (vgpu_require_link() || !vgpu_range_holds(vgpu_session->blobs, address, 1));
}

bool vgpu_library_is_shared(const void *pointer)
{
    return !vgpu_require_link() && vgpu_range_holds(vgpu_session->blobs, (uintptr_t)pointer, 1);
}

_Atomic(void *) *vgpu_library_data(const void *handle)
{
    uint64_t number = (uintptr_t)handle;
    uint32_t kind = vgpu_handle_kind(number);

    return kind && vgpu_handle_alive(kind, number) ? vgpu_handle_data(number) : NULL;
}

const void *vgpu_library_intern(const void *bytes, size_t size)
{
    return vgpu_intern(bytes, size);
}

void vgpu_library_refuse(atomic_bool *said, const char *what)
{
    vgpu_refuse_once(said, what);
}

void vgpu_library_name_commands(uint32_t module, const char *const *names, size_t count)
{
    vgpu_link_name_commands(module, names, count);
}

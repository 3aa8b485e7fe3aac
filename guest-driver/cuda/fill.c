/* SPDX-License-Identifier: MIT */
/* The memsets that name no stream. They return at once, unless the host can see their target. */
#include "guest-driver/cuda/driver.h"

static CUresult finish(CUdeviceptr address, CUresult status)
{
    if (status || !vgpu_host_sees(address))
        return status;
    return remote_cuStreamSynchronize(NULL);
}

CUresult cuMemsetD8_v2(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    return finish(dstDevice, cuMemsetD8Async(dstDevice, uc, N, NULL));
}

CUresult cuMemsetD2D8_v2(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                         size_t Height)
{
    return finish(dstDevice, cuMemsetD2D8Async(dstDevice, dstPitch, uc, Width, Height, NULL));
}

CUresult cuMemsetD16_v2(CUdeviceptr dstDevice, unsigned short us, size_t N)
{
    return finish(dstDevice, cuMemsetD16Async(dstDevice, us, N, NULL));
}

CUresult cuMemsetD2D16_v2(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width,
                          size_t Height)
{
    return finish(dstDevice, cuMemsetD2D16Async(dstDevice, dstPitch, us, Width, Height, NULL));
}

CUresult cuMemsetD32_v2(CUdeviceptr dstDevice, unsigned int ui, size_t N)
{
    return finish(dstDevice, cuMemsetD32Async(dstDevice, ui, N, NULL));
}

CUresult cuMemsetD2D32_v2(CUdeviceptr dstDevice, size_t dstPitch, unsigned int ui, size_t Width,
                          size_t Height)
{
    return finish(dstDevice, cuMemsetD2D32Async(dstDevice, dstPitch, ui, Width, Height, NULL));
}

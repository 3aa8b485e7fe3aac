/* SPDX-License-Identifier: MIT */
/* The runtime's version, and the driver's functions as a version knows them. */
#include "guest-driver/cudart/runtime.h"

_Static_assert((int)cudaEnableLegacyStream == CU_GET_PROC_ADDRESS_LEGACY_STREAM &&
                   (int)cudaEnablePerThreadDefaultStream ==
                       CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
                   (int)cudaDriverEntryPointVersionNotSufficent ==
                       CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT,
               "both APIs search with the same flags and results");

RtStatus rt_cudaRuntimeGetVersion(int *runtimeVersion)
{
    if (!runtimeVersion)
        return cudaErrorInvalidValue;
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

RtStatus rt_cudaDriverGetVersion(int *driverVersion)
{
    if (!driverVersion)
        return cudaErrorInvalidValue;
    if (cuDriverGetVersion(driverVersion))
        *driverVersion = 0; /* how the API says that there is no driver */
    return cudaSuccess;
}

RtStatus rt_cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus,
                                             bool per_thread)
{
    if (flags == cudaEnableDefault)
        flags = per_thread ? cudaEnablePerThreadDefaultStream : cudaEnableLegacyStream;
    return cuGetProcAddress(symbol, funcPtr, (int)cudaVersion, flags,
                            (CUdriverProcAddressQueryResult *)driverStatus);
}

RtStatus rt_cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus,
                                    bool per_thread)
{
    return rt_cudaGetDriverEntryPointByVersion(symbol, funcPtr, CUDART_VERSION, flags, driverStatus,
                                               per_thread);
}

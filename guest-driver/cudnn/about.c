/* SPDX-License-Identifier: MIT */
/* Versions and error texts. They are the host's: programs choose features by its version. */
#include <pthread.h>
#include <string.h>

#include "cudnn-remote.h"
#include "guest-driver/cuda/library.h"

#define LONGEST_STATUS_NAME 96
#define LONGEST_MESSAGE 65536

static VgpuCudnnVersions versions;

static void fetch_versions(void)
{
    remote_vgpuCudnnGetVersions(&versions);
}

/* Zeros if the host has no cuDNN or cannot be reached, which has been reported then. */
static const VgpuCudnnVersions *host_versions(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, fetch_versions);
    return &versions;
}

size_t cudnnGetVersion(void)
{
    return host_versions()->library;
}

size_t cudnnGetCudartVersion(void)
{
    return host_versions()->runtime;
}

size_t cudnnGetMaxDeviceVersion(void)
{
    return host_versions()->newest_device;
}

/* The statuses that vgpu gives when there is no host to ask. */
static const char *own_status_name(cudnnStatus_t status)
{
    switch (status) {
    case CUDNN_STATUS_SUCCESS:
        return "CUDNN_STATUS_SUCCESS";
    case CUDNN_STATUS_NOT_SUPPORTED:
        return "CUDNN_STATUS_NOT_SUPPORTED";
    case CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER:
        return "CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER";
    default:
        return NULL;
    }
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    const char *name = own_status_name(status);
    char text[LONGEST_STATUS_NAME] = "";

    if (!name && !post_vgpuCudnnGetStatusName(status, sizeof text - 1, text))
        name = vgpu_library_intern(text, strlen(text) + 1);
    return name ? name : "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char *message, size_t max_size)
{
    size_t size = max_size < LONGEST_MESSAGE ? max_size : LONGEST_MESSAGE;

    if (message && size && remote_vgpuCudnnGetLastError(size, message))
        *message = '\0';
}

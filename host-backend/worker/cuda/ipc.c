/* SPDX-License-Identifier: MIT */
/*
 * The driver lets any process open an IPC handle. So a guest gets only the handle's hash, and the
 * handle itself stays in a file of that name, in a folder that only the tenant's workers are given.
 */
#include <glib/gstdio.h>

#include "host-backend/worker/cuda/backend.h"

static const char *folder;
static GMutex lock;
static GHashTable *published; /* paths */

void vgpu_ipc_start(const char *tenant_dir)
{
    folder = tenant_dir;
    published = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void withdraw(void *path, void *value G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    g_unlink(path);
}

void vgpu_ipc_stop(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    g_hash_table_foreach(published, withdraw, NULL);
}

static char *path_of(const char token[CU_IPC_HANDLE_SIZE])
{
    g_autofree char *name =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)token, CU_IPC_HANDLE_SIZE);

    return g_strdup_printf("%s/ipc-v1-%s", folder, name);
}

static CUresult handle_to_token(char bytes[CU_IPC_HANDLE_SIZE])
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA512);
    g_autoptr(GError) error = NULL;
    char token[CU_IPC_HANDLE_SIZE];

    g_checksum_update(hash, (const guchar *)bytes, CU_IPC_HANDLE_SIZE);
    g_checksum_get_digest(hash, (guint8 *)token, &(gsize){sizeof token});

    char *path = path_of(token);
    if (!g_file_set_contents_full(path, bytes, CU_IPC_HANDLE_SIZE, G_FILE_SET_CONTENTS_CONSISTENT,
                                  0600, &error))
        g_warning("cannot publish an IPC handle: %s", error->message);
    g_hash_table_add(published, path);
    memcpy(bytes, token, sizeof token);
    return error ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

static CUresult token_to_handle(char bytes[CU_IPC_HANDLE_SIZE])
{
    g_autofree char *path = path_of(bytes);
    g_autofree char *handle = NULL;
    gsize size;

    if (!g_file_get_contents(path, &handle, &size, NULL) || size != CU_IPC_HANDLE_SIZE)
        return CUDA_ERROR_INVALID_HANDLE;
    memcpy(bytes, handle, size);
    return CUDA_SUCCESS;
}

CUresult host_cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    CUresult status = DRIVER(cuIpcGetMemHandle, pHandle, dptr);

    return status ? status : handle_to_token(pHandle->reserved);
}

CUresult host_cuIpcGetEventHandle(CUipcEventHandle *pHandle, CUevent event)
{
    CUresult status = DRIVER(cuIpcGetEventHandle, pHandle, event);

    return status ? status : handle_to_token(pHandle->reserved);
}

CUresult host_cuIpcOpenMemHandle_v2(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned int Flags)
{
    CUresult status = token_to_handle(handle.reserved);

    return status ? status : DRIVER(cuIpcOpenMemHandle_v2, pdptr, handle, Flags);
}

CUresult host_cuIpcOpenEventHandle(CUevent *phEvent, CUipcEventHandle handle)
{
    CUresult status = token_to_handle(handle.reserved);

    return status ? status : DRIVER(cuIpcOpenEventHandle, phEvent, handle);
}

/* SPDX-License-Identifier: MIT */
/* Not GSocketService, which spins while accept() fails for want of descriptors. */
#include "host-backend/daemon/listener.h"

#include <gio/gunixsocketaddress.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/daemon/bounds.h"
#include "host-backend/daemon/client.h"

struct VgpuListener {
    const VgpuTenant *tenant;
    VgpuPool *pool;
    char *path;
    GSocket *socket;
    guint source; /* the socket's watch, or the timer of a pause */
    GHashTable *clients;
};

static gboolean start_accepting(gpointer data);

static void on_client_done(VgpuClient *client, gpointer data)
{
    VgpuListener *listener = data;

    g_hash_table_remove(listener->clients, client);
}

static void admit(VgpuListener *listener, GSocket *socket)
{
    if (g_hash_table_size(listener->clients) < VGPU_MAX_TENANT_CLIENTS) {
        g_hash_table_add(
            listener->clients,
            vgpu_client_new(socket, listener->pool, listener->tenant, on_client_done, listener));
        return;
    }

    g_autoptr(GError) error = g_error_new(
        VGPU_ERROR, VGPU_ERROR_LIMIT,
        "this tenant already has its limit of %d connections; close one", VGPU_MAX_TENANT_CLIENTS);
    vgpu_client_refuse(socket, error);
}

static gboolean on_connection(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                              gpointer data)
{
    VgpuListener *listener = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket = g_socket_accept(listener->socket, NULL, &error);

    if (socket) {
        admit(listener, socket);
    } else if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK)) {
        g_warning("%s: %s", listener->tenant->name, error->message);
        listener->source =
            g_timeout_add_seconds(VGPU_ACCEPT_PAUSE_SECONDS, start_accepting, listener);
        return G_SOURCE_REMOVE;
    }
    return G_SOURCE_CONTINUE;
}

static gboolean start_accepting(gpointer data)
{
    VgpuListener *listener = data;

    listener->source =
        g_unix_fd_add(g_socket_get_fd(listener->socket), G_IO_IN, on_connection, listener);
    return G_SOURCE_REMOVE;
}

static gboolean clear_path(const char *path, GError **error)
{
    struct stat status;

    if (strlen(path) > VGPU_MAX_SOCKET_PATH) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "a socket's path has at most %d bytes; choose a shorter --runtime-dir or name",
                    VGPU_MAX_SOCKET_PATH);
        return FALSE;
    }
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "it is not a socket; move it away");
        return FALSE;
    }
    unlink(path);
    return TRUE;
}

static gboolean set_access(const char *path, const VgpuTenant *tenant, GError **error)
{
    if (chmod(path, tenant->socket_permissions) < 0 ||
        chown(path, tenant->socket_owner, tenant->socket_group) < 0)
        return vgpu_set_errno_error(error, "cannot set its owner, group and permissions");
    return TRUE;
}

static gboolean open_socket(VgpuListener *listener, GError **error)
{
    if (!clear_path(listener->path, error))
        return FALSE;

    listener->socket =
        g_socket_new(G_SOCKET_FAMILY_UNIX, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT, error);
    if (!listener->socket)
        return FALSE;
    g_socket_set_blocking(listener->socket, FALSE);
    g_socket_set_listen_backlog(listener->socket, VGPU_MAX_TENANT_CLIENTS);

    /* Nobody can connect before listen(), so the umask's permissions are never in force. */
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new(listener->path);
    return g_socket_bind(listener->socket, address, FALSE, error) &&
           set_access(listener->path, listener->tenant, error) &&
           g_socket_listen(listener->socket, error);
}

VgpuListener *vgpu_listener_new(const char *runtime_dir, const VgpuTenant *tenant, VgpuPool *pool,
                                GError **error)
{
    VgpuListener *listener = g_new(VgpuListener, 1);

    *listener = (VgpuListener){
        .tenant = tenant,
        .pool = pool,
        .path = vgpu_tenant_socket_path(runtime_dir, tenant->name),
        .clients = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)vgpu_client_close, NULL),
    };
    if (!open_socket(listener, error)) {
        g_prefix_error(error, "%s: ", listener->path);
        vgpu_listener_free(listener);
        return NULL;
    }

    start_accepting(listener);
    g_message("%s: %s, on %s", tenant->name, vgpu_mode_name(tenant->mode), listener->path);
    return listener;
}

void vgpu_listener_free(VgpuListener *listener)
{
    if (listener->socket)
        unlink(listener->path);
    g_clear_handle_id(&listener->source, g_source_remove);
    g_hash_table_unref(listener->clients);
    g_clear_object(&listener->socket);
    g_free(listener->path);
    g_free(listener);
}

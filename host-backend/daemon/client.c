/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/client.h"

#include <gio/gunixfdmessage.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/daemon/bounds.h"

/* Counted: each request that waits for a worker holds a reference. */
struct VgpuClient {
    GSocket *socket; /* NULL once closed */
    GSource *source;
    VgpuPool *pool;
    const VgpuTenant *tenant;
    VgpuClientDoneFunc on_done;
    gpointer data;

    VgpuMessage incoming;
    gsize received;
    guint n_requests;
};

typedef struct Request {
    VgpuClient *client;
    VgpuMessage message;
} Request;

/* Sends a worker's socket, which it takes, or an error. A message this small is never split. */
static gboolean send_reply(GSocket *socket, const VgpuMessage *request, int worker,
                           const GError *error)
{
    VgpuMessage reply = {
        .magic = VGPU_LOCAL_MAGIC,
        .version = VGPU_LOCAL_VERSION,
        .type = request->type,
        .kind = request->kind,
        .tag = request->tag,
    };
    GOutputVector vector = {&reply, sizeof(reply)};
    g_autoptr(GSocketControlMessage) rights = NULL;

    if (error) {
        reply.status = error->domain == VGPU_ERROR ? (guint32)error->code : VGPU_ERROR_WORKER;
        g_strlcpy(reply.text, error->message, sizeof(reply.text));
    } else {
        g_autoptr(GUnixFDList) list = g_unix_fd_list_new_from_array(&worker, 1);

        rights = g_unix_fd_message_new_with_fd_list(list);
    }
    return socket && g_socket_send_message(socket, NULL, &vector, 1, &rights, rights ? 1 : 0, 0,
                                           NULL, NULL) == sizeof(reply);
}

static void drop(VgpuClient *client)
{
    if (client->socket)
        client->on_done(client, client->data);
}

static void on_worker(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data)
{
    g_autofree Request *request = data;
    VgpuClient *client = request->client;
    g_autoptr(GError) error = NULL;
    int worker = vgpu_pool_open_finish(result, &error);

    client->n_requests--;
    if (!send_reply(client->socket, &request->message, worker, error))
        drop(client);
    g_rc_box_release(client);
}

static GError *check_request(const VgpuClient *client, const VgpuMessage *message)
{
    if (message->magic != VGPU_LOCAL_MAGIC)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_INVALID,
                           "this is vgpud's socket, and that was not vgpu's protocol");
    if (message->version != VGPU_LOCAL_VERSION)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_VERSION,
                           "this client speaks version %u of the local protocol and vgpud "
                           "version %u; upgrade %s",
                           message->version, VGPU_LOCAL_VERSION,
                           message->version > VGPU_LOCAL_VERSION ? "vgpud" : "the client");
    if (message->type != VGPU_MESSAGE_OPEN)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_INVALID,
                           "vgpud takes no message of type %u; upgrade it", message->type);
    if (message->kind < VGPU_API_CUDA || message->kind >= VGPU_API_END)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_INVALID, "vgpud knows no API %u; upgrade it",
                           message->kind);
    if (client->n_requests == VGPU_MAX_CLIENT_REQUESTS)
        return g_error_new(VGPU_ERROR, VGPU_ERROR_LIMIT,
                           "%d GPU processes are starting already; start fewer at once",
                           VGPU_MAX_CLIENT_REQUESTS);
    return NULL;
}

/* Returns whether to go on with this client. */
static gboolean handle_request(VgpuClient *client, const VgpuMessage *message)
{
    g_autoptr(GError) error = check_request(client, message);
    if (error)
        return send_reply(client->socket, message, -1, error) && message->magic == VGPU_LOCAL_MAGIC;

    Request *request = g_new(Request, 1);
    *request = (Request){g_rc_box_acquire(client), *message};
    client->n_requests++;
    vgpu_pool_open_async(client->pool, client->tenant, message->kind, on_worker, request);
    return TRUE;
}

/* Reads one message at most, so that a flood gets only its turn. */
static gboolean receive(VgpuClient *client)
{
    g_autoptr(GError) error = NULL;
    gssize size = g_socket_receive(client->socket, (char *)&client->incoming + client->received,
                                   sizeof(client->incoming) - client->received, NULL, &error);
    if (size <= 0)
        return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK);

    client->received += size;
    if (client->received < sizeof(client->incoming))
        return TRUE;
    client->received = 0;
    return handle_request(client, &client->incoming);
}

static gboolean on_readable(G_GNUC_UNUSED GSocket *socket, G_GNUC_UNUSED GIOCondition condition,
                            gpointer data)
{
    VgpuClient *client = g_rc_box_acquire((VgpuClient *)data);

    if (!receive(client))
        drop(client);
    g_rc_box_release(client);
    return G_SOURCE_CONTINUE;
}

VgpuClient *vgpu_client_new(GSocket *socket, VgpuPool *pool, const VgpuTenant *tenant,
                            VgpuClientDoneFunc on_done, gpointer data)
{
    VgpuClient *client = g_rc_box_new(VgpuClient);

    *client = (VgpuClient){
        .socket = g_object_ref(socket),
        .source = g_socket_create_source(socket, G_IO_IN, NULL),
        .pool = pool,
        .tenant = tenant,
        .on_done = on_done,
        .data = data,
    };
    g_socket_set_blocking(socket, FALSE);
    g_source_set_callback(client->source, G_SOURCE_FUNC(on_readable), client, NULL);
    g_source_attach(client->source, NULL);
    return client;
}

void vgpu_client_close(VgpuClient *client)
{
    g_source_destroy(client->source);
    g_source_unref(client->source);
    g_clear_object(&client->socket);
    g_rc_box_release(client);
}

void vgpu_client_refuse(GSocket *socket, const GError *error)
{
    g_socket_set_blocking(socket, FALSE);
    send_reply(socket, &(VgpuMessage){.type = VGPU_MESSAGE_OPEN}, -1, error);
}

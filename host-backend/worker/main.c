/* SPDX-License-Identifier: MIT */
/*
 * vgpu-worker serves one guest process. vgpud starts it, often before that process exists, with one
 * end of a socket, and later hands the other end to the client; the two never speak again.
 *
 * The main thread answers the client's requests for blobs. Each ring has a thread of its own, which
 * stands for one thread of the guest. When the socket closes the process exits, and that frees
 * everything on the GPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host-backend/worker/core.h"
#include "protocol/message.h"

#pragma weak vgpu_cuda_backend
#pragma weak vgpu_opencl_backend
#pragma weak vgpu_nvml_backend

VgpuConnection vgpu_connection;

static void log_to_daemon(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *text,
                          void *fd)
{
    if (!(level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO)))
        dprintf(GPOINTER_TO_INT(fd), "vgpu-worker[%d]: %s\n", getpid(), text);
}

/* Under a huge stack limit, Linux puts mappings far below the ranges agreed with the guest. */
static void restart_with_usual_layout(char **argv)
{
    struct rlimit stack;

    if (getrlimit(RLIMIT_STACK, &stack) || stack.rlim_cur <= (rlim_t)1 << 30)
        return;
    stack.rlim_cur = (rlim_t)8 << 20;
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (self && setrlimit(RLIMIT_STACK, &stack) == 0)
        execv(self, argv);
}

static const VgpuBackend *find_backend(const char *name, GError **error)
{
    const VgpuBackend *backends[] = {&vgpu_cuda_backend, &vgpu_opencl_backend, &vgpu_nvml_backend};

    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++)
        if (backends[i] && g_str_equal(backends[i]->name, name))
            return backends[i];
    g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_NO_DEVICE,
                "the host's vgpu was built without %s; rebuild it with that API's headers", name);
    return NULL;
}

static gboolean start(const char *api, const VgpuWorkerOptions *options, GError **error)
{
    VgpuConnection *connection = &vgpu_connection;

    connection->tenant_dir = options->tenant_dir;
    if (connection->choice == VGPU_CHOICE_OPEN) {
        connection->kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        connection->call_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    }
    if (connection->kick_fd < 0 || connection->call_fd < 0) {
        g_set_error(error, VGPU_WORKER_ERROR, VGPU_ERROR_WORKER,
                    "the worker cannot make its doorbells: %s", g_strerror(errno));
        return FALSE;
    }
    connection->backend = find_backend(api, error);
    return connection->backend && vgpu_blobs_start(connection->backend->blobs, error) &&
           vgpu_output_capture(error) && connection->backend->start(options, error);
}

static void reply(VgpuMessage *message, const GError *error, const int *fds, size_t n_fds)
{
    message->status = VGPU_OK;
    if (error) {
        message->status = error->domain == VGPU_WORKER_ERROR ? error->code : VGPU_ERROR_WORKER;
        g_strlcpy(message->text, error->message, sizeof message->text);
    }
    vgpu_message_send(VGPU_WORKER_FD, message, fds, error ? 0 : n_fds);
}

static void answer(const VgpuMessage *request)
{
    VgpuMessage message = {.type = request->type, .tag = request->tag, .size = request->size};
    g_autoptr(GError) error = NULL;
    int fd = -1;

    if (request->version != VGPU_LOCAL_VERSION) {
        g_set_error(&error, VGPU_WORKER_ERROR, VGPU_ERROR_VERSION,
                    "the client speaks local protocol %u, but the worker speaks %u; "
                    "upgrade the older of the two",
                    request->version, VGPU_LOCAL_VERSION);
    } else if (request->type == VGPU_MESSAGE_DESTROY_BLOB) {
        vgpu_blob_destroy(request->address);
        return;
    } else if (request->type == VGPU_MESSAGE_CREATE_BLOB) {
        fd = vgpu_blob_create(request->kind, request->size, &message.address, &error);
    } else {
        g_set_error(&error, VGPU_WORKER_ERROR, VGPU_ERROR_INVALID,
                    "the worker does not know message %u", request->type);
    }
    reply(&message, error, &fd, 1);
    if (fd >= 0)
        close(fd);
}

static void serve(void)
{
    VgpuMessage request;

    while (vgpu_message_receive(VGPU_WORKER_FD, &request, NULL, 0))
        answer(&request);

    vgpu_connection.closed = true;
    vgpu_callbacks_stop();
    vgpu_rings_stop();
    if (vgpu_connection.backend->stop)
        vgpu_connection.backend->stop();
    vgpu_roster_leave();
}

int main(int argc, char **argv)
{
    static char *api, *library, *tenant_dir;
    VgpuConnection *connection = &vgpu_connection;
    const GOptionEntry entries[] = {
        {"api", 0, 0, G_OPTION_ARG_STRING, &api, "The API to serve", "cuda|opencl|nvml"},
        {"library", 0, 0, G_OPTION_ARG_FILENAME, &library, "The host's library for it", "PATH"},
        {"tenant-dir", 0, 0, G_OPTION_ARG_FILENAME, &tenant_dir, "The tenant's own folder", "DIR"},
        {"kick-fd", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &connection->kick_fd, NULL, NULL},
        {"call-fd", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &connection->call_fd, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- serve one guest process");
    g_autoptr(GError) error = NULL;

    restart_with_usual_layout(argv);
    connection->arguments = g_strdupv(argv);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || !api || !tenant_dir ||
        fcntl(VGPU_WORKER_FD, F_SETFD, FD_CLOEXEC) || fcntl(VGPU_WORKER_FD, F_SETFL, 0)) {
        g_printerr("vgpu-worker: %s\n", error ? error->message : "only vgpud starts this program");
        return 2;
    }
    /* Only choice.c passes doorbells. */
    connection->choice = connection->kick_fd ? VGPU_CHOICE_SOME : VGPU_CHOICE_OPEN;
    connection->log_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    g_log_set_default_handler(log_to_daemon, GINT_TO_POINTER(connection->log_fd));
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    gboolean started = start(api, &(VgpuWorkerOptions){library, tenant_dir}, &error);
    if (connection->choice == VGPU_CHOICE_OPEN)
        reply(&(VgpuMessage){.type = VGPU_MESSAGE_READY}, error,
              (int[]){connection->kick_fd, connection->call_fd}, 2);
    else if (error)
        g_warning("with the guest's devices, %s", error->message);
    if (started)
        serve();
    /* The library's exit handlers must not run under threads that may still be inside it. */
    _exit(started ? 0 : 1);
}

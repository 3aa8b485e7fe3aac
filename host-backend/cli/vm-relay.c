/* SPDX-License-Identifier: MIT */
/* The host's end of the channel to the guest's init. */
#include "host-backend/cli/vm.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "host-backend/common/environment.h"
#include "host-backend/common/error.h"
#include "host-backend/vm/channel.h"

#define INPUT_CHUNK 4096

static GStrv make_guest_environment(void)
{
    /* These name things that the guest does not have, or cannot write to. */
    static const char *const host_only[] = {"VGPU_SOCKET", "VGPU_DEVICE", "TMPDIR",
                                            "XDG_RUNTIME_DIR"};
    GStrv envp = vgpu_environ_enter_guest(g_get_environ(), NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(host_only); i++)
        envp = g_environ_unsetenv(envp, host_only[i]);
    return envp;
}

static gboolean send_strings(int channel, VgpuFrameType type, char **strings)
{
    for (; *strings; strings++) {
        if (!vgpu_frame_send(channel, type, *strings, strlen(*strings)))
            return FALSE;
    }
    return TRUE;
}

static gboolean send_job(int channel, char **command)
{
    g_autofree char *directory = g_get_current_dir();
    g_auto(GStrv) envp = make_guest_environment();

    return send_strings(channel, VGPU_FRAME_DIRECTORY, (char *[]){directory, NULL}) &&
           send_strings(channel, VGPU_FRAME_ARGUMENT, command) &&
           send_strings(channel, VGPU_FRAME_VARIABLE, envp) &&
           vgpu_frame_send(channel, VGPU_FRAME_RUN, "", 0);
}

static gpointer relay_input(gpointer channel)
{
    char chunk[INPUT_CHUNK];
    sigset_t all;
    ssize_t size;

    /* With SIGTTIN blocked, a background job's input ends instead of stopping it. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    do {
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        size = read(STDIN_FILENO, chunk, sizeof(chunk));
    } while (vgpu_frame_send(GPOINTER_TO_INT(channel), VGPU_FRAME_STDIN, chunk, MAX(size, 0)) &&
             size > 0);
    return NULL;
}

int vgpu_vm_run(const VgpuVm *vm, char **command, GError **error)
{
    g_autofree VgpuFrame *frame = g_new(VgpuFrame, 1);
    g_autoptr(GThread) input = NULL;

    while (vgpu_frame_receive(vm->channel, frame)) {
        int output = frame->type == VGPU_FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO;

        switch (frame->type) {
        case VGPU_FRAME_HELLO:
            if (frame->number != VGPU_CHANNEL_VERSION) {
                g_set_error(error, VGPU_ERROR, VGPU_ERROR_VERSION,
                            "the initramfs is from another release; install vgpu again");
                return -1;
            }
            if (!send_job(vm->channel, command))
                return -1;
            if (!input)
                input = g_thread_new("stdin", relay_input, GINT_TO_POINTER(vm->channel));
            break;
        case VGPU_FRAME_STDOUT:
        case VGPU_FRAME_STDERR:
            if (vgpu_write_all(output, frame->data, frame->size))
                break;
            vgpu_set_errno_error(error, "cannot write the command's output");
            return -1;
        case VGPU_FRAME_EXIT:
            return (guint8)frame->number;
        default:
            return -1;
        }
    }
    return -1;
}

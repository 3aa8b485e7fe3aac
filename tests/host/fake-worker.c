/* SPDX-License-Identifier: MIT */
/*
 * Stands in for vgpu-worker. It behaves as the first word of the file $VGPU_TEST_DIR/worker says,
 * and appends "API PID" to $VGPU_TEST_DIR/started. Its READY has its pid as the address. It echoes
 * what it is sent.
 */
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/local.h"

#define SLOW_EXIT_SECONDS 5

static char *test_file(const char *name)
{
    return g_build_filename(g_getenv("VGPU_TEST_DIR"), name, NULL);
}

static gboolean behaves(const char *word)
{
    g_autofree char *path = test_file("worker");
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) && g_str_equal(text, word);
}

static void append(const char *name, const char *api)
{
    g_autofree char *path = test_file(name);
    FILE *file = fopen(path, "ae");

    g_assert_nonnull(file);
    g_assert_cmpint(fprintf(file, "%s %d\n", api, getpid()), >, 0);
    g_assert_no_errno(fclose(file));
}

static VgpuMessage greeting(void)
{
    VgpuMessage ready = {VGPU_LOCAL_MAGIC, VGPU_LOCAL_VERSION, VGPU_MESSAGE_READY,
                         .address = getpid(), .text = "the fake worker says no"};

    if (behaves("no-device"))
        ready.status = VGPU_ERROR_NO_DEVICE;
    if (behaves("blames-mps") || (behaves("mps-refuses") && g_getenv("CUDA_MPS_PIPE_DIRECTORY")))
        ready.status = VGPU_ERROR_MPS;
    if (behaves("newer"))
        ready.version++;
    if (behaves("garbage"))
        ready.magic++;
    return ready;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >, 2);
    append("started", argv[2]);

    if (behaves("crash"))
        (void)raise(SIGKILL);
    while (behaves("stall"))
        g_usleep(G_USEC_PER_SEC / 10);

    VgpuMessage message = greeting();
    send(VGPU_WORKER_FD, &message, sizeof(message), MSG_NOSIGNAL);
    if (message.status != VGPU_OK || behaves("short-lived"))
        return EXIT_FAILURE;

    while (recv(VGPU_WORKER_FD, &message, sizeof(message), 0) > 0)
        send(VGPU_WORKER_FD, &message, sizeof(message), MSG_NOSIGNAL);

    if (behaves("slow-exit"))
        sleep(SLOW_EXIT_SECONDS);
    append("drained", argv[2]);
    return EXIT_SUCCESS;
}

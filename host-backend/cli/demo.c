/* SPDX-License-Identifier: MIT */
/* `vgpu demo`: two VMs run checked kernels on one device, whose own clock shows when. */
#include <stdlib.h>

#include "host-backend/cli/bench-program.h"
#include "host-backend/cli/command.h"
#include "host-backend/cli/demo-overlap.h"
#include "host-backend/cli/private-daemon.h"
#include "host-backend/common/mode.h"

#define VMS 2
#define RUN_SECONDS 2.0
#define TIMELINE_COLUMNS 64
#define NS_PER_S 1e9

typedef struct Demo {
    char *sockets[VMS];
    VgpuApi api;
    gboolean must_overlap;
    int kernels;
    BenchProgram *vms[VMS];
    GArray *traces[VMS];
} Demo;

static void clear_demo(Demo *demo)
{
    for (int i = 0; i < VMS; i++) {
        bench_program_stop(demo->vms[i]);
        g_clear_pointer(&demo->traces[i], g_array_unref);
        g_free(demo->sockets[i]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Demo, clear_demo)

/* Asks from the host, which is quicker than a VM, and sizes the job there. */
static gboolean try_api(Demo *demo, VgpuApi api, GError **error)
{
    const BenchLaunch launch = {
        .api = api, .place = BENCH_VGPU, .socket = demo->sockets[0], .quiet = api == VGPU_API_CUDA};
    g_autoptr(BenchProgram) program = bench_program_start(&launch, error);
    g_autofree char *device = program ? bench_program_ask_text(program, "device", error) : NULL;
    double mps = 0;

    if (!device || (api == VGPU_API_CUDA && !bench_program_ask(program, "mps", 1, &mps, error)))
        return FALSE;
    g_print("Device: %s, through %s%s\n", device, bench_api_name(api), mps ? " and MPS" : "");
    demo->api = api;
    demo->must_overlap = mps != 0;
    demo->kernels = bench_program_calibrate(program, RUN_SECONDS, error);
    return demo->kernels > 0;
}

static gboolean choose_device(Demo *demo, gboolean opencl, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!opencl && try_api(demo, VGPU_API_CUDA, &cause))
        return TRUE;
    if (cause && !g_error_matches(cause, VGPU_ERROR, VGPU_ERROR_NO_DEVICE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    if (cause)
        g_print("Using OpenCL: %s\n", cause->message);
    return try_api(demo, VGPU_API_OPENCL, error);
}

static gboolean boot(Demo *demo, GError **error)
{
    gint64 start = g_get_monotonic_time();

    g_print("Booting %d VMs...\n", VMS);
    for (int i = 0; i < VMS; i++) {
        const BenchLaunch launch = {
            .api = demo->api, .place = BENCH_VM, .socket = demo->sockets[i]};

        demo->vms[i] = bench_program_spawn(&launch, error);
        if (!demo->vms[i])
            return FALSE;
    }
    for (int i = 0; i < VMS; i++) {
        if (!bench_program_wait_ready(demo->vms[i], error) ||
            !bench_program_ask(demo->vms[i], "churn", 1, NULL, error))
            return FALSE;
        g_print("VM %d ran its first kernels after %.1f s\n", i + 1,
                (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    }
    return TRUE;
}

static gboolean run_kernels(Demo *demo, GError **error)
{
    for (int i = 0; i < VMS; i++) {
        if (!bench_program_send(demo->vms[i], "trace", demo->kernels, error))
            return FALSE;
    }
    for (int i = 0; i < VMS; i++) {
        g_autofree char *answer = bench_program_receive(demo->vms[i], error);
        if (!answer)
            return FALSE;

        demo->traces[i] = demo_trace_parse(answer);
        if (!demo->traces[i] || !demo->traces[i]->len) {
            g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                        "the results of VM %d are right, but its timestamps are %s", i + 1,
                        demo->traces[i] ? "all of preempted kernels" : "out of order");
            return FALSE;
        }
        g_print("VM %d ran %d kernels, and all results are right\n", i + 1, demo->kernels);
    }
    return TRUE;
}

static void draw_timeline(int vm, const GArray *trace, DemoSpan whole)
{
    static const char shades[] = " :=#";
    guint64 step = (whole.end - whole.start) / TIMELINE_COLUMNS + 1;
    char row[TIMELINE_COLUMNS + 1] = "";

    for (int i = 0; i < TIMELINE_COLUMNS; i++) {
        DemoSpan column = {whole.start + i * step, whole.start + (i + 1) * step};

        row[i] = shades[(demo_trace_busy(trace, column) * 3 + step - 1) / step];
    }
    g_print("  VM %d |%s| busy %.2f s\n", vm + 1, row, demo_trace_busy(trace, whole) / NS_PER_S);
}

static gboolean show_overlap(const Demo *demo, GError **error)
{
    DemoSpan first = demo_trace_extent(demo->traces[0]);
    DemoSpan second = demo_trace_extent(demo->traces[1]);
    DemoSpan whole = {MIN(first.start, second.start), MAX(first.end, second.end)};
    double length = (whole.end - whole.start) / NS_PER_S;
    double overlap = demo_trace_overlap(demo->traces[0], demo->traces[1]) / NS_PER_S;

    g_print("\n%.2f s by %s:\n", length,
            demo->api == VGPU_API_CUDA ? "the GPU's own clock (%globaltimer), read in each kernel"
                                       : "the device's profiling clock");
    for (int i = 0; i < VMS; i++)
        draw_timeline(i, demo->traces[i], whole);
    if (demo->api == VGPU_API_CUDA)
        g_print("Left out, because they were preempted: %u kernels\n",
                VMS * demo->kernels - demo->traces[0]->len - demo->traces[1]->len);

    if (overlap > 0) {
        g_print("\nKernels of both VMs were running at once for %.2f s (%.0f%% of the time).\n",
                overlap, 100 * overlap / length);
    } else if (!demo->must_overlap && first.start < second.end && second.start < first.end) {
        g_print("\nThe VMs shared the device, and their kernels took turns.\n");
    } else {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "the VMs' kernels did not overlap");
        return FALSE;
    }
    return TRUE;
}

static gboolean run_demo(const char *mode, gboolean opencl, GError **error)
{
    static const char *const tenants[VMS + 1] = {"vm1", "vm2", NULL};
    g_autoptr(VgpuPrivateDaemon) daemon = vgpu_private_daemon_start(tenants, mode, NULL, error);
    g_auto(Demo) demo = {0};

    if (!daemon)
        return FALSE;
    for (int i = 0; i < VMS; i++)
        demo.sockets[i] = vgpu_private_daemon_socket(daemon, tenants[i]);
    return choose_device(&demo, opencl, error) && boot(&demo, error) && run_kernels(&demo, error) &&
           show_overlap(&demo, error);
}

int vgpu_command_demo(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *mode = NULL;
    gboolean opencl = FALSE;
    VgpuMode parsed_mode;
    const GOptionEntry entries[] = {
        {"mode", 0, 0, G_OPTION_ARG_STRING, &mode,
         "How the VMs share a GPU: concurrent (the default) or isolated", "MODE"},
        {"opencl", 0, 0, G_OPTION_ARG_NONE, &opencl, "Use OpenCL even where CUDA works", NULL},
        G_OPTION_ENTRY_NULL,
    };

    vgpu_parse_options(argc, argv, NULL,
                       "Boot two VMs that run checked kernels on one device at the same time:\n"
                       "with CUDA where there is an NVIDIA GPU, else with OpenCL.",
                       entries);
    if (mode && !vgpu_mode_parse(mode, &parsed_mode, &error))
        vgpu_usage_error(error->message);
    if (run_demo(mode ? mode : "concurrent", opencl, &error))
        return EXIT_SUCCESS;
    vgpu_complain("%s", error->message);
    return EXIT_FAILURE;
}

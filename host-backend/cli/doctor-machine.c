/* SPDX-License-Identifier: MIT */
/* What this host or guest lacks. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-backend/cli/doctor.h"
#include "host-backend/cli/private-daemon.h"
#include "host-backend/cli/route.h"
#include "host-backend/cli/vm.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/layout.h"

#define LIBRARY_PREFIX "vgpu: "

typedef struct Api {
    const char *name;
    const char *title;
    const char *library;
    const char *headers;
} Api;

static const Api apis[] = {
    {"cuda", "CUDA", VGPU_GUEST_LIBDIR "/libcuda.so.1", "the CUDA 13 toolkit"},
    {"opencl", "OpenCL", VGPU_GUEST_LIBDIR "/libvgpu-opencl.so", "OpenCL's headers"},
};

static gboolean is_installed(const char *relative)
{
    g_autofree char *path = vgpu_installed_path(relative);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void check_installation(gboolean needs_daemon)
{
    const char *parts[] = {VGPU_AUDIT_MODULE,       VGPU_LINKER_DIR "/ld",
                           VGPU_OPENCL_VENDORS_DIR, needs_daemon ? VGPU_DAEMON_PROGRAM : NULL,
                           VGPU_WORKER_PROGRAM,     NULL};
    g_autofree char *prefix = vgpu_installed_path("");
    gboolean complete = TRUE;

    for (const char **part = parts; *part; part++) {
        if (!is_installed(*part)) {
            vgpu_doctor_report(VGPU_FINDING_PROBLEM, "%s is missing from %s; reinstall vgpu", *part,
                               prefix);
            complete = FALSE;
        }
    }
    if (strpbrk(prefix, ":;"))
        vgpu_doctor_report(VGPU_FINDING_PROBLEM,
                           "a search path cannot hold the ':' or ';' in %s; move vgpu", prefix);
    else if (complete)
        vgpu_doctor_report(VGPU_FINDING_OK, "vgpu %s is installed in %s", VGPU_VERSION, prefix);
}

static gboolean check_socket(const char *socket)
{
    int fd = vgpu_route_connect(socket);
    if (fd < 0) {
        vgpu_doctor_report(
            VGPU_FINDING_PROBLEM, "cannot connect to %s: %s; %s", socket, g_strerror(errno),
            errno == EACCES ? "ask the operator to set its socket-owner or socket-group"
                            : "start vgpud, or correct --socket or VGPU_SOCKET");
        return FALSE;
    }
    close(fd);
    vgpu_doctor_report(VGPU_FINDING_OK, "vgpud listens on %s", socket);
    return TRUE;
}

static gboolean check_device(const char *device)
{
    if (access(device, R_OK | W_OK) < 0) {
        vgpu_doctor_report(VGPU_FINDING_PROBLEM, "cannot use %s: %s; %s", device, g_strerror(errno),
                           errno == ENOENT ? "load the virtio_vgpu module, or correct VGPU_DEVICE"
                                           : "ask root to let you read and write it");
        return FALSE;
    }
    vgpu_doctor_report(VGPU_FINDING_OK, "this guest has %s", device);
    return TRUE;
}

/* The first line of a failed probe is the guest library's, and names the cause and the cure. */
static const char *explain_failure(char *errors, int status)
{
    *strchrnul(errors, '\n') = '\0';
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? "no answer in a minute; see vgpud's log on the host"
                                           : g_strsignal(WTERMSIG(status));
    if (g_str_has_prefix(errors, LIBRARY_PREFIX))
        return errors + strlen(LIBRARY_PREFIX);
    return *errors ? errors : "the host has no device";
}

/* The lines that the probe prints, or NULL after a note that there is no `title`. */
static GStrv probe(const char *name, const char *title, const char *socket)
{
    char *argv[] = {"/proc/self/exe", "doctor", "--probe", (char *)name, NULL};
    g_auto(GStrv) envp = vgpu_environ_enter_guest(g_get_environ(), socket);
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;

    if (!g_spawn_sync(NULL, argv, envp, 0, NULL, NULL, &output, &errors, &status, &error) ||
        status != 0 || !*output) {
        vgpu_doctor_report(VGPU_FINDING_NOTE, "no %s: %s", title,
                           error ? error->message : explain_failure(errors, status));
        return NULL;
    }
    return g_strsplit(g_strchomp(output), "\n", -1);
}

static void check_libraries(const char *socket)
{
    g_auto(GStrv) lines = probe("libraries", "CUDA libraries", socket);

    for (GStrv line = lines; line && *line; line++) {
        if (strchr(*line, ' '))
            vgpu_doctor_report(VGPU_FINDING_OK, "the host has %s", *line);
        else
            vgpu_doctor_report(VGPU_FINDING_NOTE,
                               "the host lacks %s; if programs need it, install it there, or name "
                               "its folder in vgpud's --library-path",
                               *line);
    }
}

static gboolean check_api(const Api *api, const char *socket)
{
    if (!is_installed(api->library)) {
        vgpu_doctor_report(VGPU_FINDING_NOTE, "no %s: this vgpu was built without %s", api->title,
                           api->headers);
        return FALSE;
    }

    g_auto(GStrv) devices = probe(api->name, api->title, socket);
    for (GStrv device = devices; device && *device; device++)
        vgpu_doctor_report(VGPU_FINDING_OK, "%s device: %s", api->title, *device);
    if (devices && g_str_equal(api->name, "cuda"))
        check_libraries(socket);
    return devices != NULL;
}

static void check_apis(const char *socket)
{
    gboolean any = FALSE;

    for (gsize i = 0; i < G_N_ELEMENTS(apis); i++)
        any |= check_api(&apis[i], socket);
    if (!any)
        vgpu_doctor_report(VGPU_FINDING_PROBLEM,
                           "programs find no device; see the notes above. The host needs NVIDIA's "
                           "driver, or an OpenCL one (Debian: pocl-opencl-icd)");
}

static void check_private_daemon(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(VgpuPrivateDaemon) daemon =
        vgpu_private_daemon_start(NULL, NULL, (char *[]){"python3", NULL}, &error);
    if (!daemon) {
        vgpu_doctor_report(VGPU_FINDING_PROBLEM, "%s", error->message);
        return;
    }

    g_autofree char *socket = vgpu_private_daemon_socket(daemon, NULL);
    vgpu_doctor_report(VGPU_FINDING_OK, "no vgpud is running, so 'vgpu run' starts a private one");
    check_apis(socket);
}

static void check_mps(void)
{
    g_autofree char *control = vgpu_find_mps_control();

    if (control)
        vgpu_doctor_report(VGPU_FINDING_OK, "concurrent tenants use MPS: %s", control);
    else
        vgpu_doctor_report(VGPU_FINDING_NOTE,
                           "no MPS, so concurrent tenants run isolated; nvidia-cuda-mps-control "
                           "comes with NVIDIA's driver (Debian: nvidia-cuda-mps)");
}

static void check_vm(void)
{
    if (!is_installed(VGPU_QEMU_PROGRAM))
        vgpu_doctor_report(VGPU_FINDING_NOTE,
                           "no 'vgpu vm': vgpu's QEMU is missing; build vgpu with -Dvm=enabled");
    else if (vgpu_vm_has_kvm())
        vgpu_doctor_report(VGPU_FINDING_OK, "'vgpu vm' uses KVM");
    else
        vgpu_doctor_report(VGPU_FINDING_NOTE,
                           "no KVM, so 'vgpu vm' emulates the CPU, which is slow; KVM needs "
                           "virtualization on in the firmware, and access to /dev/kvm");
}

void vgpu_doctor_check_machine(const char *socket)
{
    g_auto(VgpuRoute) route = vgpu_route_find(socket, TRUE);
    gboolean is_host = route.kind == VGPU_ROUTE_NONE || route.kind == VGPU_ROUTE_SYSTEM;

    check_installation(is_host);
    if (route.kind == VGPU_ROUTE_NO_MODULE)
        vgpu_doctor_report(VGPU_FINDING_PROBLEM, VGPU_NO_MODULE_MESSAGE);
    else if (route.kind == VGPU_ROUTE_NONE)
        check_private_daemon();
    else if (route.socket ? check_socket(route.socket) : check_device(route.device))
        check_apis(route.socket);

    if (is_host) {
        check_mps();
        check_vm();
    }
}

/* SPDX-License-Identifier: MIT */
/* The QEMU process of `vgpu vm`. */
#include "host-backend/cli/vm.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-backend/common/environment.h"
#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/vm/channel.h"

#define IMAGE_DIR VGPU_DATA_DIR "/vm"
#define CHANNEL_FD 3
#define LOG_TAIL_BYTES 3000

/* A panic reboots at once, and a reboot ends QEMU. */
#define KERNEL_ARGUMENTS                                                                           \
    "console=ttyS0 quiet panic=-1 no_timer_check tsc=reliable cryptomgr.notests"

/* /dev/kvm can exist where it cannot work, so the CPU is asked first. */
gboolean vgpu_vm_has_kvm(void)
{
    g_autofree char *cpus = NULL;

    if (!g_file_get_contents("/proc/cpuinfo", &cpus, NULL, NULL) ||
        !g_regex_match_simple("^flags\\s*:.* (vmx|svm)( |$)", cpus, G_REGEX_MULTILINE, 0))
        return FALSE;

    int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    return fd >= 0 && close(fd) == 0;
}

G_GNUC_PRINTF(3, 4)
static void add_option(GStrvBuilder *arguments, const char *name, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    g_strv_builder_add_many(arguments, name, value, NULL);
}

static GStrv make_command_line(const char *qemu, const VgpuVmConfig *config)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_autofree char *images = vgpu_installed_path(IMAGE_DIR);
    g_autoptr(GString) socket = g_string_new(config->socket);
    gboolean kvm = vgpu_vm_has_kvm();

    g_string_replace(socket, ",", ",,", 0);

    g_strv_builder_add_many(arguments, qemu, "-nodefaults", "-no-user-config", "-no-reboot", NULL);
    add_option(arguments, "-display", "none");
    add_option(arguments, "-serial", "stdio");
    add_option(arguments, "-machine", "q35,sata=off,smbus=off,smm=off,i8042=off");
    add_option(arguments, "-accel", kvm ? "kvm" : "tcg,thread=multi");
    add_option(arguments, "-cpu", kvm ? "host" : "max,la57=off");
    add_option(arguments, "-smp", "%d", config->cpus);
    add_option(arguments, "-m", "%" G_GUINT64_FORMAT "B", config->memory);

    add_option(arguments, "-L", "%s", images);
    add_option(arguments, "-kernel", "%s/vmlinux", images);
    add_option(arguments, "-initrd", "%s/initramfs.cpio", images);
    add_option(arguments, "-append", KERNEL_ARGUMENTS);

    add_option(arguments, "-fsdev",
               "local,id=root,path=/,readonly=on,security_model=none,multidevs=remap");
    add_option(arguments, "-device", "virtio-9p-pci,fsdev=root,mount_tag=" VGPU_CHANNEL_ROOT_TAG);

    add_option(arguments, "-chardev", "socket,id=init,fd=%d", CHANNEL_FD);
    add_option(arguments, "-device", "virtio-serial-pci,max_ports=2");
    add_option(arguments, "-device", "virtserialport,chardev=init,nr=1");

    add_option(arguments, "-chardev", "socket,id=vgpud,reconnect=1,path=%s", socket->str);
    add_option(arguments, "-device",
               "virtio-vgpu-pci,id=vgpu,chardev=vgpud,window=%" G_GUINT64_FORMAT, config->window);

    if (config->qemu_arguments)
        g_strv_builder_addv(arguments, (const char **)config->qemu_arguments);
    return g_strv_builder_end(arguments);
}

static void set_up_child(gpointer parent)
{
    struct rlimit files;

    /* The terminal's keys are for this command, which then ends QEMU. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != GPOINTER_TO_INT(parent))
        _exit(1);

    /* QEMU holds one for each of the guest's open files, and three for each connection. */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

gboolean vgpu_vm_start(VgpuVm *vm, const VgpuVmConfig *config, GError **error)
{
    g_autofree char *qemu = vgpu_installed_path(VGPU_QEMU_PROGRAM);
    int ends[2];

    if (!g_file_test(qemu, G_FILE_TEST_IS_EXECUTABLE)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "%s is missing; build vgpu with -Dvm=enabled", qemu);
        return FALSE;
    }

    vm->log = memfd_create("qemu-log", MFD_CLOEXEC);
    if (vm->log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return vgpu_set_errno_error(error, "cannot create QEMU's descriptors");
    vm->channel = ends[0];

    g_auto(GStrv) arguments = make_command_line(qemu, config);
    g_auto(GStrv) envp = vgpu_environ_leave_guest(g_get_environ());
    gboolean started = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)arguments, (const char *const *)envp, G_SPAWN_DO_NOT_REAP_CHILD,
        set_up_child, GINT_TO_POINTER(getpid()), -1, vm->log, vm->log, &ends[1], &(int){CHANNEL_FD},
        1, &vm->qemu, NULL, NULL, NULL, error);
    close(ends[1]);
    return started;
}

/* The guest has nothing to save. */
void vgpu_vm_stop(VgpuVm *vm)
{
    kill(vm->qemu, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(vm->qemu, NULL, 0));
}

void vgpu_vm_print_log(const VgpuVm *vm)
{
    char tail[LOG_TAIL_BYTES + 1] = "";
    off_t start = MAX(lseek(vm->log, 0, SEEK_END) - LOG_TAIL_BYTES, 0);

    if (pread(vm->log, tail, LOG_TAIL_BYTES, start) <= 0)
        return;

    g_auto(GStrv) lines = g_strsplit_set(tail, "\r\n", -1);
    for (GStrv line = lines; *line; line++) {
        if (**line)
            vgpu_complain("  %s", *line);
    }
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/vm/init.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "host-backend/vm/channel.h"

#define PORT_POLL_MICROSECONDS 2000
#define PORT_POLLS 30000

/* As in a shell. */
#define EXIT_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

typedef struct StringList {
    char **strings;
    size_t count;
} StringList;

typedef struct Job {
    StringList directory;
    StringList arguments;
    StringList variables;
} Job;

static VgpuFrame frame;

/* The device announces its ports some time after its driver has loaded. */
static int open_port(void)
{
    for (int i = 0; i < PORT_POLLS; i++) {
        glob_t ports;

        if (glob("/dev/vport*p1", 0, NULL, &ports) == 0) {
            int port = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);

            globfree(&ports);
            if (port >= 0)
                return port;
        }
        usleep(PORT_POLL_MICROSECONDS);
    }
    errx(EXIT_FAILURE, "the VM has no serial port to the host");
}

static void send_number(int port, VgpuFrameType type, uint32_t number)
{
    if (!vgpu_frame_send(port, type, &number, sizeof(number)))
        err(EXIT_FAILURE, "cannot write to the host");
}

static void append(StringList *list, const char *string)
{
    list->strings = reallocarray(list->strings, list->count + 2, sizeof(char *));
    if (!list->strings)
        err(EXIT_FAILURE, "cannot hold the command");
    list->strings[list->count++] = strdup(string);
    list->strings[list->count] = NULL;
}

static void receive_job(int port, Job *job)
{
    send_number(port, VGPU_FRAME_HELLO, VGPU_CHANNEL_VERSION);
    while (vgpu_frame_receive(port, &frame) && frame.type != VGPU_FRAME_RUN) {
        if (frame.type == VGPU_FRAME_DIRECTORY)
            append(&job->directory, frame.data);
        else if (frame.type == VGPU_FRAME_ARGUMENT)
            append(&job->arguments, frame.data);
        else if (frame.type == VGPU_FRAME_VARIABLE)
            append(&job->variables, frame.data);
    }
    if (frame.type != VGPU_FRAME_RUN || !job->directory.count || !job->arguments.count)
        errx(EXIT_FAILURE, "the host sent no command");
}

static _Noreturn void become_command(const Job *job)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    program_invocation_short_name = "vgpu vm";
    if (chdir(job->directory.strings[0]) < 0)
        err(EXIT_FAILED, "the VM cannot enter the working directory");

    environ = job->variables.strings;
    execvp(job->arguments.strings[0], job->arguments.strings);

    int cause = errno;
    for (char *c = job->arguments.strings[0]; *c; c++) {
        if ((unsigned char)*c < ' ')
            *c = '?';
    }
    errx(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s': %s",
         job->arguments.strings[0], strerror(cause));
}

static pid_t fork_or_exit(void)
{
    pid_t pid = fork();

    if (pid < 0)
        err(EXIT_FAILURE, "cannot start a process");
    return pid;
}

/* `ends` receives this side of the command's stdin, stdout and stderr. */
static pid_t start_command(const Job *job, int ends[3])
{
    int theirs[3];

    for (int fd = 0; fd < 3; fd++) {
        int pipe_ends[2];

        /* Any user may reopen them, as /dev/stdout does. */
        if (pipe2(pipe_ends, O_CLOEXEC) < 0 || fchmod(pipe_ends[0], 0666) < 0)
            err(EXIT_FAILURE, "cannot create a pipe");
        ends[fd] = pipe_ends[fd == STDIN_FILENO];
        theirs[fd] = pipe_ends[fd != STDIN_FILENO];
    }

    pid_t pid = fork_or_exit();
    for (int fd = 0; fd < 3; fd++) {
        if (pid == 0)
            dup2(theirs[fd], fd);
        close(theirs[fd]);
    }
    if (pid == 0)
        become_command(job);
    return pid;
}

/* In a process of its own, so that a command that does not read holds up nothing else. */
static void start_input_relay(int port, int input)
{
    if (fork_or_exit() == 0) {
        while (vgpu_frame_receive(port, &frame) && frame.size &&
               vgpu_write_all(input, frame.data, frame.size))
            continue;
        _exit(EXIT_SUCCESS);
    }
    close(input);
}

/* Returns false when the pipe is empty, and stops polling it at its end. */
static bool relay_output(int port, struct pollfd *output, VgpuFrameType type)
{
    ssize_t size = read(output->fd, frame.data, VGPU_FRAME_MAX);

    if (size == 0)
        output->fd = -1;
    if (size > 0 && !vgpu_frame_send(port, type, frame.data, size))
        err(EXIT_FAILURE, "cannot write to the host");
    return size > 0;
}

/* Reaps orphans too. Returns the command's exit status, or -1 while it runs. */
static int reap(int signals, pid_t command)
{
    struct signalfd_siginfo info;
    int status;

    if (read(signals, &info, sizeof(info)) < 0)
        return -1;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == command)
            return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
    }
    return -1;
}

static int run(int port, const Job *job)
{
    sigset_t children;
    int ends[3];
    int status = -1;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);

    pid_t command = start_command(job, ends);
    start_input_relay(port, ends[STDIN_FILENO]);
    fcntl(ends[STDOUT_FILENO], F_SETFL, O_NONBLOCK);
    fcntl(ends[STDERR_FILENO], F_SETFL, O_NONBLOCK);

    struct pollfd fds[] = {
        {signalfd(-1, &children, SFD_NONBLOCK), POLLIN, 0},
        {ends[STDOUT_FILENO], POLLIN, 0},
        {ends[STDERR_FILENO], POLLIN, 0},
    };
    for (bool more = true; status < 0 || more;) {
        if (status < 0) {
            poll(fds, 3, -1);
            status = reap(fds[0].fd, command);
        }
        /* What the command left running must not fill the pipes for ever. */
        if (status >= 0)
            kill(-1, SIGKILL);
        more = relay_output(port, &fds[STDOUT_FILENO], VGPU_FRAME_STDOUT);
        more |= relay_output(port, &fds[STDERR_FILENO], VGPU_FRAME_STDERR);
    }
    return status;
}

/* Leaves the reason as the console's last line, where a panic would bury it. */
static void end_vm(void)
{
    if (getpid() == 1) {
        tcdrain(STDERR_FILENO);
        reboot(RB_AUTOBOOT);
    }
}

int main(void)
{
    static Job job;

    atexit(end_vm);
    vgpu_init_boot();

    int port = open_port();
    receive_job(port, &job);
    send_number(port, VGPU_FRAME_EXIT, run(port, &job));
    for (;;)
        pause();
}

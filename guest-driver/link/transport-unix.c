/* SPDX-License-Identifier: MIT */
/* The transport of containers and host processes: the local protocol, spoken directly. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "guest-driver/link/connection.h"
#include "protocol/message.h"

enum {
    KICK,
    CALL,
};

static int worker = -1;
static int doorbells[2] = {-1, -1};

/*
 * Each thread watches the call eventfd through an edge-triggered epoll of its own. Nobody reads the
 * eventfd, so every call wakes every sleeper, and none can take another's wake-up.
 */
static _Thread_local int watcher = -1;
static pthread_key_t thread_exit;

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_watcher(void *fd)
{
    close_fd(fd);
}

static void unix_close(void)
{
    close_fd(&watcher);
    close_fd(&worker);
    close_fd(&doorbells[KICK]);
    close_fd(&doorbells[CALL]);
}

/* `last_fd` is the last descriptor that a good reply carries. */
static bool is_good(const VgpuMessage *reply, int last_fd)
{
    if (reply->status != VGPU_OK)
        vgpu_report("%s", reply->text);
    else if (reply->version != VGPU_LOCAL_VERSION)
        vgpu_report("these libraries speak local protocol %u, but the host speaks %u; "
                    "upgrade the older of the two",
                    VGPU_LOCAL_VERSION, reply->version);
    else if (last_fd < 0)
        vgpu_report("this process has too many open files; raise its limit (ulimit -n)");
    else
        return true;
    return false;
}

static int connect_to_daemon(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);

    if (length >= sizeof address.sun_path) {
        vgpu_report("the socket's path is longer than %zu bytes: %s; use a shorter one",
                    sizeof address.sun_path - 1, path);
        return -1;
    }
    memcpy(address.sun_path, path, length + 1);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address))) {
        vgpu_report("cannot reach vgpud at %s: %s; %s", path, strerror(errno),
                    errno == EACCES ? "ask its operator for access to this socket"
                                    : "start vgpud, or name its socket in VGPU_SOCKET");
        close_fd(&fd);
    }
    return fd;
}

static bool unix_connect(const char *path, VgpuApi api)
{
    VgpuMessage message = {.type = VGPU_MESSAGE_OPEN, .kind = api};
    int daemon = connect_to_daemon(path);

    if (daemon < 0)
        return false;
    /* A daemon that refuses us may have hung up already, but its reason is there to be read. */
    vgpu_message_send(daemon, &message, NULL, 0);
    bool answered = vgpu_message_receive(daemon, &message, &worker, 1);
    close(daemon);

    if (!answered) {
        vgpu_report("%s hung up, or is not a socket of vgpud; see vgpud's log", path);
    } else if (is_good(&message, worker)) {
        if (!vgpu_message_receive(worker, &message, doorbells, 2))
            vgpu_report("the worker ended as it started; see vgpud's log");
        else if (is_good(&message, doorbells[CALL]))
            return pthread_key_create(&thread_exit, close_watcher) == 0;
    }
    unix_close();
    return false;
}

static bool unix_create_blob(VgpuBlobKind kind, size_t size, VgpuBlobFile *blob)
{
    static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
    VgpuMessage message = {.type = VGPU_MESSAGE_CREATE_BLOB, .kind = kind, .size = size};

    pthread_mutex_lock(&asking);
    bool answered = vgpu_message_send(worker, &message, NULL, 0) &&
                    vgpu_message_receive(worker, &message, &blob->fd, 1);
    pthread_mutex_unlock(&asking);

    if (!answered) {
        vgpu_link_lose();
        return false;
    }
    blob->address = message.address;
    blob->offset = 0;
    return is_good(&message, blob->fd);
}

static void unix_destroy_blob(uint64_t address)
{
    VgpuMessage message = {.type = VGPU_MESSAGE_DESTROY_BLOB, .address = address};

    vgpu_message_send(worker, &message, NULL, 0);
}

static void unix_kick(void)
{
    eventfd_write(doorbells[KICK], 1);
}

static bool start_watching(void)
{
    struct epoll_event called = {.events = EPOLLIN | EPOLLET};
    struct epoll_event hung_up = {.events = EPOLLRDHUP};

    watcher = epoll_create1(EPOLL_CLOEXEC);
    if (watcher < 0 || epoll_ctl(watcher, EPOLL_CTL_ADD, doorbells[CALL], &called) ||
        epoll_ctl(watcher, EPOLL_CTL_ADD, worker, &hung_up)) {
        vgpu_report("cannot wait for the worker: %s", strerror(errno));
        close_fd(&watcher);
        return false;
    }
    pthread_setspecific(thread_exit, &watcher);
    return true;
}

static bool unix_sleep(const _Atomic uint32_t *word, uint32_t seen)
{
    struct epoll_event event = {0};

    if (watcher < 0 && !start_watching())
        return false;
    if (*word == seen && epoll_wait(watcher, &event, 1, -1) < 0)
        return errno == EINTR;
    return !(event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR));
}

const VgpuTransport vgpu_unix_transport = {
    .connect = unix_connect,
    .close = unix_close,
    .create_blob = unix_create_blob,
    .destroy_blob = unix_destroy_blob,
    .kick = unix_kick,
    .sleep = unix_sleep,
};

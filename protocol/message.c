/* SPDX-License-Identifier: MIT */
#include "protocol/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union Control {
    struct cmsghdr header;
    char space[CMSG_SPACE(VGPU_MESSAGE_MAX_FDS * sizeof(int))];
} Control;

bool vgpu_message_send(int socket, VgpuMessage *message, const int *fds, size_t n_fds)
{
    Control control = {0};
    struct iovec bytes = {message, sizeof *message};
    struct msghdr header = {.msg_iov = &bytes, .msg_iovlen = 1};

    message->magic = VGPU_LOCAL_MAGIC;
    message->version = VGPU_LOCAL_VERSION;
    if (n_fds) {
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(n_fds * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(n_fds * sizeof(int));
        memcpy(control.space + CMSG_LEN(0), fds, n_fds * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == sizeof *message;
}

bool vgpu_message_receive(int socket, VgpuMessage *message, int *fds, size_t n_fds)
{
    Control control = {0};
    struct iovec bytes = {message, sizeof *message};
    struct msghdr header = {
        .msg_iov = &bytes,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
    bool whole = size == sizeof *message && message->magic == VGPU_LOCAL_MAGIC;
    size_t received = 0;

    if (size >= 0 && control.header.cmsg_type == SCM_RIGHTS)
        received = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < n_fds; i++)
        fds[i] = -1;
    for (size_t i = 0; i < received; i++) {
        int fd;

        memcpy(&fd, control.space + CMSG_LEN(i * sizeof fd), sizeof fd);
        if (whole && i < n_fds)
            fds[i] = fd;
        else
            close(fd);
    }
    message->text[VGPU_TEXT_SIZE - 1] = '\0';
    return whole;
}

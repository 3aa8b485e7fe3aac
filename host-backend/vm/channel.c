/* SPDX-License-Identifier: MIT */
#include "host-backend/vm/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define HEADER_SIZE offsetof(VgpuFrame, data)

bool vgpu_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)data + done, size - done);

        if (count >= 0)
            done += count;
        else if (errno != EAGAIN || poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1) < 0)
            return false;
    }
    return true;
}

static bool read_all(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(fd, (char *)data + done, size - done);

        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool vgpu_frame_send(int fd, VgpuFrameType type, const void *data, size_t size)
{
    VgpuFrame frame;

    if (size > VGPU_FRAME_MAX)
        return false;
    frame.type = type;
    frame.size = size;
    memcpy(frame.data, data, size);
    return vgpu_write_all(fd, &frame, HEADER_SIZE + size);
}

bool vgpu_frame_receive(int fd, VgpuFrame *frame)
{
    if (!read_all(fd, frame, HEADER_SIZE) || frame->size > VGPU_FRAME_MAX)
        return false;
    frame->number = 0;
    frame->data[frame->size] = '\0';
    return read_all(fd, frame->data, frame->size);
}

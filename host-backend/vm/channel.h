/* SPDX-License-Identifier: MIT */
/*
 * What `vgpu vm` and its guest's init say to each other, over a virtio serial port:
 *
 *   guest: HELLO      host: DIRECTORY, ARGUMENT..., VARIABLE..., RUN
 *   host: STDIN...    guest: STDOUT and STDERR..., EXIT
 *
 * An empty STDIN ends the input. The host ends the VM after EXIT.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VGPU_CHANNEL_VERSION 1u
#define VGPU_CHANNEL_ROOT_TAG "host"

/* As long as Linux lets one argument be. */
#define VGPU_FRAME_MAX (128u << 10)

typedef enum VgpuFrameType {
    VGPU_FRAME_HELLO = 1, /* the version, as a uint32_t */
    VGPU_FRAME_DIRECTORY = 2,
    VGPU_FRAME_ARGUMENT = 3,
    VGPU_FRAME_VARIABLE = 4,
    VGPU_FRAME_RUN = 5,
    VGPU_FRAME_STDIN = 6,
    VGPU_FRAME_STDOUT = 7,
    VGPU_FRAME_STDERR = 8,
    VGPU_FRAME_EXIT = 9, /* the exit status, as a uint32_t */
} VgpuFrameType;

typedef struct VgpuFrame {
    uint32_t type;
    uint32_t size;
    union {
        uint32_t number;
        char data[VGPU_FRAME_MAX + 1]; /* receiving adds a NUL */
    };
} VgpuFrame;

/* All three block, and return false at the end of the stream, on an error or on a signal. */
bool vgpu_frame_send(int fd, VgpuFrameType type, const void *data, size_t size);
bool vgpu_frame_receive(int fd, VgpuFrame *frame);
bool vgpu_write_all(int fd, const void *data, size_t size);

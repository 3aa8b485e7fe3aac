/* SPDX-License-Identifier: MIT */
/* Sending and receiving the local protocol's messages on a blocking socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol/local.h"

#define VGPU_MESSAGE_MAX_FDS 2

/* Fills in the magic and the version. */
bool vgpu_message_send(int socket, VgpuMessage *message, const int *fds, size_t n_fds);

/*
 * False when the peer has gone or does not speak this protocol; the version is for the caller to
 * check. Descriptors that did not come are -1, and surplus ones are closed.
 */
bool vgpu_message_receive(int socket, VgpuMessage *message, int *fds, size_t n_fds);

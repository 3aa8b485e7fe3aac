/* SPDX-License-Identifier: MIT */
#pragma once

#include "cudnn-dispatch.h"

/* Calls a function of the host's cuDNN, which may be too old to have it. */
#define CUDNN(function, ...)                                                                       \
    (cudnn_host.function ? cudnn_host.function(__VA_ARGS__) : CUDNN_STATUS_NOT_SUPPORTED)

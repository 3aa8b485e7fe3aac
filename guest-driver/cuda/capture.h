/* SPDX-License-Identifier: MIT */
#pragma once

#include "guest-driver/cuda/driver.h"

/* Whether work given to the stream is kept from running, by its own capture or by another's. */
CUresult vgpu_stream_is_captured(CUstream stream, bool *captured);

/* SPDX-License-Identifier: MIT */
#pragma once

#include <cusolverDn.h>
#include <cusolverSp.h>

#include "protocol/cuda-data-type.h"

/* NVIDIA's header leaves out the `void`. */
cusolverStatus_t cusolverDnLoggerForceDisable(void); // NOLINT(readability-redundant-declaration)

/* What the worker gives the library in place of the program's host workspace. */
void *vgpu_solver_workspace(size_t size);

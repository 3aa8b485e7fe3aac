/* SPDX-License-Identifier: MIT */
/* The program's host functions. The worker knows each as a cookie, and hands that back to run it.
 */
#pragma once

#include "guest-driver/cuda/driver.h"

/* A cookie that the worker hands back once. */
CUresult vgpu_callback_once(CUhostFn function, void *data, void **cookie);
/* A cookie for a graph, good for any number of runs. Equal callbacks get the same one. */
CUresult vgpu_callback_lasting(CUhostFn function, void *data, void **cookie);
void vgpu_callback_read(const void *cookie, CUhostFn *function, void **data);
/* Whether the process has ever had a callback. */
bool vgpu_callbacks_used(void);

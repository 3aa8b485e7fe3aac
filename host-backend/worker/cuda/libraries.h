/* SPDX-License-Identifier: MIT */
/* The libraries that sit on CUDA. The host's copy of each is opened at its first command. */
#pragma once

#include "host-backend/worker/worker.h"

/* Each generated module calls this before main(). */
void vgpu_library_offer(const VgpuModule *module, const char *soname, void (*load)(void *library));

/* NULL if there is no such module, or the host lacks its library. */
const VgpuModule *vgpu_library_find(uint32_t number);

/* Names, once, a function that the module's library is too old for. Returns
 * VGPU_STATUS_UNSUPPORTED. */
int32_t vgpu_library_lacks(uint32_t number, const char *function);

/* Like vgpu_claim(), but aligned for complex doubles if the array's size allows that it holds them.
 */
void *vgpu_library_claim(VgpuReader *request, uint64_t count, size_t element_size);

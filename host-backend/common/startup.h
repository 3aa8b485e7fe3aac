/* SPDX-License-Identifier: MIT */
#pragma once

/* What each of vgpu's programs does first: takes its name, the locale and descriptors 0 to 2. */
void vgpu_start_program(const char *name);

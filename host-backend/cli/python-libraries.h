/* SPDX-License-Identifier: MIT */
/* Where pip has put NVIDIA's libraries for the Python that a command runs. */
#pragma once

#include <glib.h>

/* The folders, in Python's order and with ':' between them. The list may be empty. */
char *vgpu_python_library_path(char *const *command);

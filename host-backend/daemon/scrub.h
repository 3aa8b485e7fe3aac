/* SPDX-License-Identifier: MIT */
#pragma once

#include <glib.h>

/*
 * The environment for workers and MPS: what the host's GPU libraries read, and nothing else of the
 * daemon's. A worker runs guests' code, and must never load vgpu's own guest libraries.
 */
/* `library_path` goes in front of LD_LIBRARY_PATH. */
GStrv vgpu_scrubbed_environ(const char *library_path);

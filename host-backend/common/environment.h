/* SPDX-License-Identifier: MIT */
/*
 * The environment that puts programs on vgpu's guest libraries, and the way back from it.
 * Like g_environ_setenv(), these functions consume `envp` and return its successor.
 */
#pragma once

#include <glib.h>

/*
 * With `socket`, programs connect there; with NULL, VGPU_SOCKET stays as it is.
 * Applying it again changes nothing.
 */
GStrv vgpu_environ_enter_guest(GStrv envp, const char *socket) G_GNUC_WARN_UNUSED_RESULT;

/* Undoes that, also where another installation of vgpu did it. */
GStrv vgpu_environ_leave_guest(GStrv envp) G_GNUC_WARN_UNUSED_RESULT;

/* The names of the variables that those two set or unset. */
GStrv vgpu_guest_variable_names(void);

/* Puts `entries`, which may be empty, in front of a variable's list. Takes `envp`. */
GStrv vgpu_environ_prepend(GStrv envp, const char *name, const char *entries);

/*
 * For a process whose daemon has applied its CUDA_VISIBLE_DEVICES, which its programs must not
 * apply again. vgpu_environ_leave_guest() brings the variable back.
 */
void vgpu_leave_devices_to_daemon(void);

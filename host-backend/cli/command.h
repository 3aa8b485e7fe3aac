/* SPDX-License-Identifier: MIT */
/* The subcommands of `vgpu`, and what they share. Each has a file, and a row in main.c. */
#pragma once

#include <glib.h>

/* Commands that run a program keep out of its exit statuses, as env(1) does. */
#define VGPU_EXIT_USAGE 2
#define VGPU_EXIT_FAILED 125
#define VGPU_EXIT_CANNOT_RUN 126
#define VGPU_EXIT_NOT_FOUND 127

/* argv[0] is the subcommand's name, and g_get_prgname() is "vgpu NAME". */
int vgpu_command_run(int argc, char **argv);
int vgpu_command_vm(int argc, char **argv);
int vgpu_command_env(int argc, char **argv);
int vgpu_command_smi(int argc, char **argv);
int vgpu_command_doctor(int argc, char **argv);
int vgpu_command_bench(int argc, char **argv);
int vgpu_command_demo(int argc, char **argv);

/*
 * Parses the options before the first operand or "--", and returns the operands, which point into
 * argv. Exits after --help, and with VGPU_EXIT_USAGE after a mistake. `operands` is for the usage
 * line; with NULL there may be none.
 */
char **vgpu_parse_options(int argc, char **argv, const char *operands, const char *summary,
                          const GOptionEntry *entries);

/* Says what is wrong, points to --help and exits with VGPU_EXIT_USAGE. */
G_NORETURN void vgpu_usage_error(const char *message);

/* For commands that run a program: there must be one, and `mode` must be NULL or a mode. */
void vgpu_check_program_usage(char **command, const char *mode);

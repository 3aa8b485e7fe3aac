/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/command.h"

#include <stdlib.h>

#include "host-backend/common/error.h"
#include "host-backend/common/mode.h"

void vgpu_usage_error(const char *message)
{
    vgpu_complain("%s; see '%s --help'", message, g_get_prgname());
    exit(VGPU_EXIT_USAGE);
}

char **vgpu_parse_options(int argc, char **argv, const char *operands, const char *summary,
                          const GOptionEntry *entries)
{
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_autoptr(GError) error = NULL;

    g_option_context_set_summary(context, summary);
    g_option_context_set_strict_posix(context, TRUE);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        vgpu_usage_error(error->message);

    /* GLib keeps the separator when an operand looks like an option. */
    argv[argc] = NULL;
    char **rest = g_strcmp0(argv[1], "--") == 0 ? argv + 2 : argv + 1;
    if (*rest && !operands)
        vgpu_usage_error("this command takes only options");
    return rest;
}

void vgpu_check_program_usage(char **command, const char *mode)
{
    g_autoptr(GError) error = NULL;
    VgpuMode parsed;

    if (!*command)
        vgpu_usage_error("name a program to run");
    if (mode && !vgpu_mode_parse(mode, &parsed, &error))
        vgpu_usage_error(error->message);
}

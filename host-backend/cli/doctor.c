/* SPDX-License-Identifier: MIT */
/* `vgpu doctor`. */
#include <stdio.h>
#include <stdlib.h>

#include "host-backend/cli/command.h"
#include "host-backend/cli/doctor.h"
#include "host-backend/common/error.h"

static gboolean found_problem;

void vgpu_doctor_report(VgpuFinding finding, const char *format, ...)
{
    static const char *const labels[] = {
        [VGPU_FINDING_OK] = "ok",
        [VGPU_FINDING_NOTE] = "note",
        [VGPU_FINDING_PROBLEM] = "problem",
    };
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = vgpu_printable(text);
    printf("%-8s %s\n", labels[finding], line);
    (void)fflush(stdout);
    found_problem |= finding == VGPU_FINDING_PROBLEM;
}

int vgpu_command_doctor(int argc, char **argv)
{
    g_autofree char *socket = NULL;
    g_autofree char *probe = NULL;
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "Check this tenant's socket", "PATH"},
        {"probe", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &probe, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    char **programs = vgpu_parse_options(
        argc, argv, "[BINARY]",
        "Say what this machine lacks for vgpu and how to get it, or whether BINARY can run.\n"
        "The exit status is 1 if there is a problem.",
        entries);

    if (probe)
        return vgpu_doctor_probe(probe);
    if (programs[0] && programs[1])
        vgpu_usage_error("name one program, without its arguments");

    if (programs[0])
        vgpu_doctor_check_program(programs[0]);
    else
        vgpu_doctor_check_machine(socket);
    return found_problem ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* `vgpu env`. */
#include <stdio.h>
#include <stdlib.h>

#include "host-backend/cli/command.h"
#include "host-backend/cli/route.h"
#include "host-backend/common/environment.h"
#include "host-backend/common/error.h"

int vgpu_command_env(int argc, char **argv)
{
    g_autofree char *socket = NULL;
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "Use this tenant's socket", "PATH"},
        G_OPTION_ENTRY_NULL,
    };
    vgpu_parse_options(argc, argv, NULL,
                       "Print the environment that 'vgpu run' sets, as shell commands.\n"
                       "Apply it with: eval \"$(vgpu env)\"",
                       entries);

    g_auto(VgpuRoute) route = vgpu_route_find(socket, TRUE);
    g_auto(GStrv) envp = vgpu_environ_enter_guest(g_get_environ(), route.socket);
    g_auto(GStrv) names = vgpu_guest_variable_names();

    for (GStrv name = names; *name; name++) {
        const char *value = g_environ_getenv(envp, *name);

        if (value) {
            g_autofree char *quoted = g_shell_quote(value);
            printf("export %s=%s\n", *name, quoted);
        } else if (g_getenv(*name)) {
            printf("unset %s\n", *name);
        }
    }

    if (route.kind == VGPU_ROUTE_NO_MODULE)
        vgpu_complain(VGPU_NO_MODULE_MESSAGE);
    else if (route.kind == VGPU_ROUTE_NONE)
        vgpu_complain("no vgpud is running, so programs will build but find no device; start "
                      "vgpud and repeat this command, or start them with 'vgpu run'");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

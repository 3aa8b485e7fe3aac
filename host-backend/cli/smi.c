/* SPDX-License-Identifier: MIT */
/* `vgpu smi` is `vgpu run -- nvidia-smi`. */
#include "host-backend/cli/command.h"
#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"

#define MISSING "this vgpu was built without NVML; rebuild it with a toolkit that has nvml.h"

int vgpu_command_smi(int argc, char **argv)
{
    g_autofree char *program = vgpu_installed_path(VGPU_GUEST_BINDIR "/nvidia-smi");
    g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    if (!g_file_test(program, G_FILE_TEST_EXISTS)) {
        if (g_strcmp0(argv[1], "--help") == 0)
            vgpu_parse_options(argc, argv, NULL, MISSING, NULL);
        vgpu_complain(MISSING);
        return VGPU_EXIT_FAILED;
    }
    g_ptr_array_add(command, argv[0]);
    g_ptr_array_add(command, program);
    for (int i = 1; i < argc; i++)
        g_ptr_array_add(command, argv[i]);
    return vgpu_command_run((int)command->len, (char **)command->pdata);
}

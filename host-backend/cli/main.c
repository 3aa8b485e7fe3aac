/* SPDX-License-Identifier: MIT */
/* `vgpu`: picks a subcommand. */
#include <stdlib.h>

#include "host-backend/cli/command.h"
#include "host-backend/common/startup.h"

typedef struct Command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} Command;

static const Command commands[] = {
    {"run", vgpu_command_run, "Run a program on vgpu's CUDA and OpenCL libraries"},
    {"vm", vgpu_command_vm, "Run a program in a throwaway VM that has the device"},
    {"env", vgpu_command_env, "Print the environment that 'vgpu run' sets"},
    {"smi", vgpu_command_smi, "Show the GPUs, with this tenant's memory and processes"},
    {"doctor", vgpu_command_doctor, "Say what is missing, or whether a program can run"},
    {"bench", vgpu_command_bench, "Measure vgpu and the native libraries side by side"},
    {"demo", vgpu_command_demo, "Show two VMs sharing one device"},
};

static void print_help(void)
{
    g_print("Usage:\n  vgpu COMMAND [ARGUMENT...]\n\n"
            "Share a GPU among virtual machines and processes.\n\nCommands:\n");
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        g_print("  %-10s  %s\n", commands[i].name, commands[i].summary);
    g_print("\nOptions:\n"
            "  -h, --help  Show this help; after a command, show that command's\n"
            "  --version   Show the version\n");
}

int main(int argc, char **argv)
{
    vgpu_start_program("vgpu");

    if (argc < 2)
        vgpu_usage_error("name a command");

    const char *name = argv[1];
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (g_str_equal(name, "--version")) {
        g_print("vgpu %s\n", VGPU_VERSION);
        return EXIT_SUCCESS;
    }

    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i].name)) {
            g_autofree char *full_name = g_strconcat("vgpu ", name, NULL);

            g_set_prgname(full_name);
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    vgpu_usage_error(g_strdup_printf("'%s' is not a command", name));
}

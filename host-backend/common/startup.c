/* SPDX-License-Identifier: MIT */
#include "host-backend/common/startup.h"

#include <fcntl.h>
#include <glib.h>
#include <locale.h>
#include <unistd.h>

void vgpu_start_program(const char *name)
{
    int fd;

    /* If one were closed, a pipe or socket would take its number and be mistaken for it. */
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);

    (void)setlocale(LC_CTYPE, "");
    g_set_prgname(name);
}

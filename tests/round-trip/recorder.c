/* SPDX-License-Identifier: MIT */
#include "tests/round-trip/recorder.h"

#include <fcntl.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static Mailbox *shared;

__attribute__((constructor)) static void map_mailbox(void)
{
    const char *path = g_getenv("VGPU_TEST_MAILBOX");
    int fd;

    if (!path)
        return;
    fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    g_assert_no_errno(ftruncate(fd, sizeof *shared));
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(shared != MAP_FAILED);
    close(fd);
}

Mailbox *mailbox(void)
{
    return shared;
}

int32_t record(uint32_t command, const Argument *arguments)
{
    for (Slot *slot = shared->slots; arguments->address; arguments++, slot++) {
        void *pointer;

        g_assert_cmpuint(arguments->size, <=, sizeof slot->value);
        memcpy(slot->value, arguments->address, arguments->size);
        memcpy(&pointer, slot->value, sizeof pointer);
        if (slot->reads && pointer)
            memcpy(slot->seen, pointer, slot->size);
        if (slot->writes && pointer)
            memcpy(pointer, slot->answer, slot->size);
    }
    shared->command = command;
    shared->calls++;
    return shared->status;
}

void note_reached(const char *name, _Atomic bool *noted)
{
    int fd;

    if (atomic_exchange(noted, true))
        return;
    fd = open(g_getenv("VGPU_TEST_REACHED"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (dprintf(fd, "%s\n", name) < 0)
        g_error("cannot write to VGPU_TEST_REACHED");
    close(fd);
}

/* SPDX-License-Identifier: MIT */
/* The names of commands, and VGPU_TRACE=summary: what each of them has cost, printed at exit. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "guest-driver/link/call.h"

#define MAX_MODULES 32

typedef struct Tally {
    const char *name;
    _Atomic uint64_t calls, waits, waited_ns, bytes;
} Tally;

typedef struct Module {
    const char *const *names;
    size_t count;
    Tally *tallies;
} Module;

bool vgpu_tracing;
static Module modules[MAX_MODULES];

void vgpu_link_name_commands(uint32_t module, const char *const *names, size_t count)
{
    const char *trace = secure_getenv("VGPU_TRACE");

    vgpu_tracing = trace && strcmp(trace, "summary") == 0;
    if (module < MAX_MODULES)
        modules[module] =
            (Module){names, count, vgpu_tracing ? calloc(count, sizeof(Tally)) : NULL};
}

static const Module *module_of(uint32_t opcode)
{
    const Module *module = &modules[(opcode >> 16) % MAX_MODULES];

    return (opcode & UINT16_MAX) < module->count ? module : NULL;
}

const char *vgpu_command_name(uint32_t opcode)
{
    const Module *module = module_of(opcode);
    const char *name = module ? module->names[opcode & UINT16_MAX] : NULL;

    return name ? name : "an unknown call";
}

void vgpu_trace(uint32_t opcode, uint64_t bytes, bool waited, uint64_t waited_ns)
{
    const Module *module = module_of(opcode);

    if (!module || !module->tallies)
        return;

    Tally *tally = &module->tallies[opcode & UINT16_MAX];
    tally->calls++;
    tally->waits += waited;
    tally->waited_ns += waited_ns;
    tally->bytes += bytes;
}

static int by_cost(const void *a, const void *b)
{
    const Tally *left = a, *right = b;

    if (left->waits != right->waits)
        return left->waits < right->waits ? 1 : -1;
    return (left->calls < right->calls) - (left->calls > right->calls);
}

__attribute__((destructor)) static void print_summary(void)
{
    size_t capacity = 1, used = 0;

    if (!vgpu_tracing || vgpu_link_state == VGPU_LINK_CLOSED || vgpu_link_state == VGPU_LINK_FORKED)
        return;
    for (const Module *module = modules; module < modules + MAX_MODULES; module++)
        capacity += module->count;

    Tally *rows = calloc(capacity, sizeof *rows);
    if (!rows)
        return;
    for (const Module *module = modules; module < modules + MAX_MODULES; module++) {
        for (size_t i = 0; module->tallies && i < module->count; i++) {
            rows[used] = module->tallies[i];
            rows[used].name = module->names[i];
            used += rows[used].calls > 0;
        }
    }
    qsort(rows, used, sizeof *rows, by_cost);
    vgpu_report("%-48s %10s %10s %10s %14s", "command", "calls", "waits", "waited ms", "bytes");
    for (const Tally *row = rows; row < rows + used; row++)
        vgpu_report("%-48s %10" PRIu64 " %10" PRIu64 " %10.1f %14" PRIu64, row->name, row->calls,
                    row->waits, (double)row->waited_ns / 1e6, row->bytes);
    free(rows);
}

/* SPDX-License-Identifier: MIT */
/* When a command runs, and what runs it. wire.h has the rule for turns. */
#include "host-backend/worker/core.h"
#include "protocol/futex.h"
#include "protocol/spin.h"

static alignas(VGPU_LINE) _Atomic uint32_t issued;
static _Atomic uint32_t sleepers;

void vgpu_turn_await(uint32_t turn)
{
    VgpuSpinner spinner = {0};

    for (uint32_t now = issued; (int32_t)(now - turn) < 0; now = issued) {
        if (!vgpu_spin_while(&spinner, &issued, now)) {
            sleepers++;
            vgpu_futex_wait(&issued, now);
            sleepers--;
        }
    }
}

void vgpu_turn_pass(uint32_t turn)
{
    /* Either a waiter sees the new count before it sleeps, or we see that it sleeps. */
    issued = turn + 1;
    if (sleepers)
        vgpu_futex_wake_all(&issued);
}

static int32_t serve_fence(VgpuReader *request G_GNUC_UNUSED, VgpuWriter *reply G_GNUC_UNUSED)
{
    return 0;
}

static const VgpuServeFunc core_commands[] = {
    [VGPU_CORE_FENCE] = serve_fence,
    [VGPU_CORE_READ_OUTPUT] = vgpu_serve_read_output,
    [VGPU_CORE_NEXT_CALLBACK] = vgpu_serve_next_callback,
};

static const VgpuModule core_module = {0, G_N_ELEMENTS(core_commands), core_commands};

static const VgpuModule *find_module(uint32_t number)
{
    const VgpuBackend *backend = vgpu_connection.backend;

    if (number == backend->module->number)
        return backend->module;
    if (number == core_module.number)
        return &core_module;
    return backend->find_module ? backend->find_module(number) : NULL;
}

int32_t vgpu_dispatch(uint32_t opcode, VgpuReader *request, VgpuWriter *reply)
{
    const VgpuModule *module = find_module(opcode >> 16);
    uint32_t number = opcode & UINT16_MAX;

    if (vgpu_connection.closed)
        return VGPU_STATUS_LOST;
    if (!module || number >= module->n_commands || !module->commands[number])
        return VGPU_STATUS_UNSUPPORTED;
    return module->commands[number](request, reply);
}

/* SPDX-License-Identifier: MIT */
/*
 * The init of the VM that `vgpu vm` boots. It is static, and the only program in the initramfs:
 * everything else comes from the host's files. When it fails it says why on the console and ends
 * the VM.
 */
#pragma once

/* Loads the modules and moves into the host's files. */
void vgpu_init_boot(void);

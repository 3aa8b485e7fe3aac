/* SPDX-License-Identifier: MIT */
/* What an ELF file's headers, tables and strings say about how it uses CUDA. */
#pragma once

#include <glib.h>

typedef struct VgpuElfFacts {
    guint machine; /* EM_X86_64 and the like */
    gboolean is_64_bit;
    gboolean is_loadable; /* a program or a shared library */
    gboolean has_auditor; /* the loader would run its code even to list its libraries */
    gboolean has_static_runtime;
    gboolean names_gpu_library; /* in a string, as for dlopen() */
    char *interpreter;          /* or NULL */
    GPtrArray *needed;          /* sonames */
} VgpuElfFacts;

VgpuElfFacts *vgpu_elf_facts_read(const char *path, GError **error);
void vgpu_elf_facts_free(VgpuElfFacts *facts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VgpuElfFacts, vgpu_elf_facts_free)

/* SPDX-License-Identifier: MIT */
/* CUDA's calls take an image without its length. This finds the length, and reads no further. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define VGPU_FATBIN_MAGIC 0xba55ed50u

static inline uint64_t vgpu_later_end(uint64_t end, uint64_t offset, uint64_t size)
{
    uint64_t other = offset > UINT64_MAX - size ? UINT64_MAX : offset + size;

    return other > end ? other : end;
}

static inline uint64_t vgpu_elf_size(const char *image, uint64_t limit)
{
    Elf64_Ehdr elf;
    Elf64_Shdr section;

    if (limit < sizeof elf)
        return UINT64_MAX;
    memcpy(&elf, image, sizeof elf);
    uint64_t end = vgpu_later_end(sizeof elf, elf.e_phoff, (uint64_t)elf.e_phnum * elf.e_phentsize);

    for (uint64_t i = 0, count = elf.e_shoff ? 1 : 0; i < count; i++) {
        end = vgpu_later_end(end, elf.e_shoff, (i + 1) * sizeof section);
        if (end > limit)
            break;
        memcpy(&section, image + elf.e_shoff + i * sizeof section, sizeof section);
        /* Section 0 holds the count when the header has no room for it. */
        if (i == 0)
            count = elf.e_shnum ? elf.e_shnum : section.sh_size;
        /* A processor's own section types may take no room in the file, as NOBITS does. */
        else if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
            end = vgpu_later_end(end, section.sh_offset, section.sh_size);
    }
    return end;
}

/* The size of a fat binary, a cubin or PTX text, or 0 if it would pass the limit. */
static inline uint64_t vgpu_image_size(const void *image, uint64_t limit)
{
    struct {
        uint32_t magic;
        uint16_t version;
        uint16_t header_size;
        uint64_t body_size;
    } fat = {0};
    uint64_t size;

    /* Neither magic holds a zero, so this never reads past a short text. */
    memcpy(&fat.magic, image, strnlen(image, limit < 4 ? limit : 4));
    if (fat.magic == VGPU_FATBIN_MAGIC && limit >= sizeof fat) {
        memcpy(&fat, image, sizeof fat);
        size = vgpu_later_end(sizeof fat, fat.header_size, fat.body_size);
    } else if (memcmp(&fat.magic, ELFMAG, SELFMAG) == 0) {
        size = vgpu_elf_size(image, limit);
    } else {
        size = strnlen(image, limit) + 1;
    }
    return size <= limit ? size : 0;
}

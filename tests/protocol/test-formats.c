/* SPDX-License-Identifier: MIT */
/* The code that reads what a guest wrote: cursors, the sizes of images, and the spans of copies. */
#include <glib.h>

#include "protocol/codec.h"
#include "protocol/cuda-copy.h"
#include "protocol/cuda-image.h"

#define SEED 20261225

/* Guests and hosts of different releases share these, so they never move. */
static void test_layout(void)
{
    g_assert_cmpuint(sizeof(VgpuCommand), ==, 16);
    g_assert_cmpuint(offsetof(VgpuSession, guest_version), ==, 12);
    g_assert_cmpuint(offsetof(VgpuSession, failure), ==, 128);
    g_assert_cmpuint(offsetof(VgpuRing, tail), ==, 256);
    g_assert_cmpuint(offsetof(VgpuRing, replies), ==, 512);
    g_assert_cmpuint(offsetof(VgpuRing, commands), ==, 102400);
    g_assert_cmpuint(sizeof(VgpuRing), ==, 626688);
    g_assert_cmpuint(sizeof(VgpuLaunch), ==, 48);
    g_assert_cmpuint(sizeof(VgpuCopy), ==, 192);
}

static void test_cursor_stops_at_its_end(void)
{
    uint64_t words[2] = {7, 9};
    VgpuReader reader = vgpu_cursor(words, sizeof words);

    g_assert_cmpuint(vgpu_get_u64(&reader), ==, 7);
    g_assert_null(vgpu_claim(&reader, 9, 1));
    g_assert_true(reader.failed);

    reader = vgpu_cursor(words, sizeof words);
    g_assert_null(vgpu_claim(&reader, UINT64_C(1) << 61, 8)); /* 0 bytes, if it wrapped */
    g_assert_true(reader.failed);
}

static void test_strings(void)
{
    uint64_t words[4];
    VgpuWriter writer = vgpu_cursor(words, sizeof words);
    VgpuReader reader = writer;

    vgpu_put_string(&writer, "kernel");
    vgpu_put_string(&writer, NULL);
    g_assert_cmpuint(writer.at - reader.at, ==,
                     vgpu_string_size("kernel") + vgpu_string_size(NULL));
    g_assert_cmpstr(vgpu_get_string(&reader), ==, "kernel");
    g_assert_null(vgpu_get_string(&reader));
    g_assert_false(reader.failed);

    words[0] = 3; /* so that it ends before its terminator */
    reader = vgpu_cursor(words, sizeof words);
    g_assert_null(vgpu_get_string(&reader));
    g_assert_true(reader.failed);
}

static void test_image_sizes(void)
{
    const uint32_t fat[14] = {VGPU_FATBIN_MAGIC, 16 << 16 | 1, 40, 0};
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
    } elf = {
        .header = {.e_ident = ELFMAG, .e_shoff = sizeof elf.header, .e_shnum = 3},
        .sections[1] = {.sh_type = SHT_PROGBITS, .sh_offset = 300, .sh_size = 100},
        .sections[2] = {.sh_type = SHT_NOBITS, .sh_offset = 400, .sh_size = 1 << 20},
    };

    g_assert_cmpuint(vgpu_image_size("", 100), ==, 1);
    g_assert_cmpuint(vgpu_image_size(".version 9.0", 100), ==, 13);
    g_assert_cmpuint(vgpu_image_size(".version 9.0", 12), ==, 0);
    g_assert_cmpuint(vgpu_image_size(fat, 56), ==, 56);
    g_assert_cmpuint(vgpu_image_size(fat, 55), ==, 0);
    g_assert_cmpuint(vgpu_image_size(&elf, 1000), ==, 400);
    g_assert_cmpuint(vgpu_image_size(&elf, 399), ==, 0);
    elf.sections[1].sh_size = UINT64_MAX - 100;
    g_assert_cmpuint(vgpu_image_size(&elf, 1000), ==, 0);
    elf.header.e_shoff = UINT64_MAX - 8;
    g_assert_cmpuint(vgpu_image_size(&elf, 1000), ==, 0);
}

static void test_span_is_what_a_copy_touches(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
#define PICK(low, high) ((uint64_t)g_rand_int_range(random, low, high))

    for (int trial = 0; trial < 2000; trial++) {
        VgpuCopy copy = {.width = PICK(1, 9), .height = PICK(1, 5), .depth = PICK(1, 4)};
        VgpuCopyEnd end = {.address = 4096, .x = PICK(0, 4), .y = PICK(0, 3), .z = PICK(0, 3)};
        uint64_t first = UINT64_MAX, last = 0;
        VgpuRange span = {0};

        end.pitch = end.x + copy.width + PICK(0, 3);
        end.height = end.y + copy.height + PICK(0, 3);
        for (uint64_t z = end.z; z < end.z + copy.depth; z++) {
            for (uint64_t y = end.y; y < end.y + copy.height; y++) {
                uint64_t row = end.address + (z * end.height + y) * end.pitch + end.x;

                first = MIN(first, row);
                last = MAX(last, row + copy.width - 1);
            }
        }
        g_assert_true(vgpu_copy_span(&copy, &end, &span));
        g_assert_cmpuint(span.start, ==, first);
        g_assert_cmpuint(span.size, ==, last - first + 1);
    }
}

static void test_span_refuses_overflow_and_overlap(void)
{
    const VgpuCopy copy = {.width = 8, .height = 3, .depth = 2};
    const VgpuCopyEnd ends[] = {
        {.pitch = 7, .height = 3},
        {.pitch = 8, .height = 2},
        {.pitch = UINT64_C(1) << 63, .height = 3},
        {.pitch = 8, .height = 3, .z = UINT64_MAX},
        {.pitch = 8, .height = 3, .address = UINT64_MAX - 8},
    };
    VgpuRange span;

    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        g_assert_false(vgpu_copy_span(&copy, &ends[i], &span));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/layout", test_layout);
    g_test_add_func("/cursor/end", test_cursor_stops_at_its_end);
    g_test_add_func("/cursor/strings", test_strings);
    g_test_add_func("/image/sizes", test_image_sizes);
    g_test_add_func("/span/touched", test_span_is_what_a_copy_touches);
    g_test_add_func("/span/refusals", test_span_refuses_overflow_and_overlap);
    return g_test_run();
}

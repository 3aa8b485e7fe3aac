/* SPDX-License-Identifier: MIT */
/* Expanded source must mean to the preprocessor what the original and its files do. */
#include <glib.h>
#include <glib/gstdio.h>
#include <stdlib.h>

#include "guest-driver/link/link.h"
#include "guest-driver/opencl/includes.h"

static unsigned reports;

void vgpu_report(G_GNUC_UNUSED const char *format, ...)
{
    reports++;
}

/* Each test has a directory of its own as the current one. */
static void put(const char *name, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(name);

    g_assert_cmpint(g_mkdir_with_parents(directory, 0700), ==, 0);
    g_assert_true(g_file_set_contents(name, text, -1, NULL));
}

static void enter_directory(void)
{
    g_assert_cmpint(g_mkdir_with_parents(g_get_user_cache_dir(), 0700), ==, 0);
    g_assert_cmpint(g_chdir(g_get_user_cache_dir()), ==, 0);
}

/* Preprocesses the text where it can find no file, and returns its words. */
static char *words_of(const char *text)
{
    char *output;
    int status;

    put("alone/main.c", text);
    g_assert_true(g_spawn_command_line_sync("cc -E -P -Werror -nostdinc alone/main.c", &output,
                                            NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);

    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    char *words = g_regex_replace_literal(blanks, g_strstrip(output), -1, 0, " ", 0, NULL);
    g_free(output);
    return words;
}

static void expect(const char *source, const char *options, const char *want)
{
    char *text = expand_includes(source, options, NULL, 0);

    g_assert_nonnull(text);
    char *got = words_of(text);
    g_assert_cmpstr(got, ==, want);
    g_free(got);
    free(text);
}

static void test_search_order(void)
{
    enter_directory();
    put("with space/a.h", "#include \"b.h\"\n#include <b.h>");
    put("with space/b.h", "beside");
    put("first/b.h", "first");
    put("c.h", "current");
    expect("#include \"a.h\"\n # include <c.h> // why\n", "-DX -Ifirst -I \"with space\"",
           "beside first current");
}

static void test_text_that_is_no_directive(void)
{
    enter_directory();
    put("a.h", "/* inner */ a");
    expect("/*\n#include \"a.h\"\n*/ \"/*\"\n#include \"a.h\"\n// \\\n#define X\n"
           "#if 0\n#include \"missing.h\"\n#endif\n",
           "", "\"/*\" a");
}

static void test_files_as_people_save_them(void)
{
    enter_directory();
    put("a.h", "\xef\xbb\xbf#pragma once\r\n#define A \\\r\n 1\r\n__LINE__");
    put("empty.h", "");
    expect("#include \"a.h\"\r\n#include \"a.h\"\r\n#include \"empty.h\"\r\nA __LINE__", NULL,
           "4 1 4");
}

static void test_conditions(void)
{
    enter_directory();
    put("guarded.h", "// top\n#ifndef G\n#define G\n#include \"once.h\"\ng\n#endif\n");
    put("once.h", "#pragma once\n#include \"guarded.h\"\no\n");
    put("again.h", "#ifndef D\n#define D\n#endif\nagain\n");
    expect(
        "#if 0\n#include \"guarded.h\"\n#else\n#include \"once.h\"\n#endif\n"
        "#include \"once.h\"\n#include \"guarded.h\"\n#include \"again.h\"\n#include \"again.h\"\n",
        NULL, "g o again again");
}

/* Each header includes all the earlier ones. */
static void put_tangle(int count, bool guarded)
{
    for (int i = 0; i < count; i++) {
        g_autoptr(GString) text = g_string_new("");
        g_autofree char *name = g_strdup_printf("%d.h", i);

        if (guarded)
            g_string_append_printf(text, "#ifndef H%d\n#define H%d\n", i, i);
        for (int j = 0; j < i; j++)
            g_string_append_printf(text, "#include \"%d.h\"\n", j);
        g_string_append_printf(text, "%s%*s", guarded ? "#endif\n" : "", guarded ? 0 : 50000, "");
        put(name, text->str);
    }
}

static void test_growth(void)
{
    enter_directory();
    put_tangle(60, true);
    expect("#include \"59.h\"\n#ifdef H0\nall\n#endif\n", NULL, "all");

    put_tangle(60, false);
    g_assert_null(expand_includes("#include \"59.h\"\n", NULL, NULL, 0));
    g_assert_cmpuint(reports, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/includes/search-order", test_search_order);
    g_test_add_func("/includes/no-directive", test_text_that_is_no_directive);
    g_test_add_func("/includes/as-saved", test_files_as_people_save_them);
    g_test_add_func("/includes/conditions", test_conditions);
    g_test_add_func("/includes/growth", test_growth);
    return g_test_run();
}

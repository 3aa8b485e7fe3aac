/* SPDX-License-Identifier: MIT */
#include "host-backend/linker/response-file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host-backend/common/error.h"

/* In one command; ld has the same limit. It also ends files that include each other. */
#define MAX_FILES 2000
#define SPACES " \t\n\v\f\r"

/* Returns NULL after the last word. */
static char *next_word(const char **text)
{
    const char *next = *text + strspn(*text, SPACES);
    if (!*next)
        return NULL;

    GString *word = g_string_new(NULL);
    for (char quote = 0; *next && (quote || !strchr(SPACES, *next)); next++) {
        if (*next == '\\' && next[1])
            g_string_append_c(word, *++next);
        else if (*next == quote)
            quote = 0;
        else if (!quote && (*next == '\'' || *next == '"'))
            quote = *next;
        else
            g_string_append_c(word, *next);
    }
    *text = next;
    return g_string_free(word, FALSE);
}

static void push_words(GQueue *pending, const char *text)
{
    GList *rest = pending->head;

    for (char *word; (word = next_word(&text));)
        g_queue_insert_before(pending, rest, word);
}

GStrv vgpu_response_files_expand(char **arguments, GError **error)
{
    g_autoptr(GStrvBuilder) expanded = g_strv_builder_new();
    GQueue pending = G_QUEUE_INIT;
    guint n_files = 0;

    for (char **argument = arguments; *argument; argument++)
        g_queue_push_tail(&pending, g_strdup(*argument));

    while (!g_queue_is_empty(&pending)) {
        g_autofree char *argument = g_queue_pop_head(&pending);
        g_autofree char *text = NULL;

        /* Reading a pipe would leave it empty for the linker. */
        if (*argument != '@' || !g_file_test(argument + 1, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(argument + 1, &text, NULL, NULL)) {
            g_strv_builder_add(expanded, argument);
        } else if (++n_files <= MAX_FILES) {
            push_words(&pending, text);
        } else {
            g_set_error(error, VGPU_ERROR, VGPU_ERROR_LIMIT,
                        "%s: more than %d response files; does one include itself?", argument,
                        MAX_FILES);
            g_queue_clear_full(&pending, g_free);
            return NULL;
        }
    }
    return g_strv_builder_end(expanded);
}

char *vgpu_response_file_new(char **arguments, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (char **argument = arguments; *argument; argument++) {
        g_string_append_c(text, '"');
        for (const char *next = *argument; *next; next++) {
            if (*next == '"' || *next == '\\')
                g_string_append_c(text, '\\');
            g_string_append_c(text, *next);
        }
        g_string_append(text, "\"\n");
    }

    int fd = memfd_create("ld-arguments", 0);
    if (fd < 0 || write(fd, text->str, text->len) != (ssize_t)text->len) {
        vgpu_set_errno_error(error, "cannot write a response file");
        return NULL;
    }
    return g_strdup_printf("@/proc/self/fd/%d", fd);
}

/* SPDX-License-Identifier: MIT */
/*
 * Conditions are not evaluated: a file that is included under one is expanded under it, and the
 * compiler decides. To keep the text from growing exponentially, a guarded file is left out where
 * it is certain to have been included, which is inside the conditional branch that included it.
 */
#include "includes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "guest-driver/link/link.h"

#define MAX_NESTING 200
#define MAX_SIZE ((long)256 << 20)
#define BLANKS " \t\r\f\v"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct File {
    struct File *next;
    char *path;
    char *text;
    unsigned number;
    bool is_guarded; /* by #ifndef or #pragma once */
    bool pragma_once;
    bool is_open;
    int included_under; /* how many conditions were open, or -1 unless it is certainly included */
} File;

typedef struct Expansion {
    FILE *out;
    char *search_path; /* directories, each with a terminator, and then an empty one */
    const Header *headers;
    size_t n_headers;
    File *files;
    int n_conditions;
    int nesting;
    const char *problem;
} Expansion;

static const char *skip_literal(const char *at)
{
    char quote = *at++;

    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at == quote ? at + 1 : at;
}

static const char *skip_comment(const char *at)
{
    const char *end = strstr(at + 2, "*/");

    return end ? end + 2 : at + strlen(at);
}

/* The start of the next line, as the preprocessor counts them. */
static const char *next_line(const char *at)
{
    bool in_comment = false;

    while (*at && *at != '\n')
        if (!strncmp(at, "\\\n", 2) || !strncmp(at, "\\\r\n", 3)) {
            at = strchr(at, '\n') + 1;
        } else if (!in_comment && !strncmp(at, "/*", 2)) {
            at = skip_comment(at);
        } else if (!in_comment && (*at == '"' || *at == '\'')) {
            at = skip_literal(at);
        } else {
            in_comment |= !strncmp(at, "//", 2);
            at++;
        }
    return *at ? at + 1 : at;
}

static const char *skip_blanks(const char *at)
{
    for (at += strspn(at, BLANKS); !strncmp(at, "/*", 2); at += strspn(at, BLANKS))
        at = skip_comment(at);
    return at;
}

static const char *skip_empty_lines(const char *at)
{
    for (at = skip_blanks(at); *at == '\n' || !strncmp(at, "//", 2);)
        at = skip_blanks(next_line(at));
    return at;
}

/* What follows the word, if the text starts with it. Both accept NULL. */
static const char *after_word(const char *at, const char *word)
{
    size_t length = strlen(word);

    return at && strspn(at, WORD) == length && !strncmp(at, word, length) ? skip_blanks(at + length)
                                                                          : NULL;
}

static const char *after_directive(const char *line, const char *name)
{
    line = skip_blanks(line);
    return *line == '#' ? after_word(skip_blanks(line + 1), name) : NULL;
}

static bool opens_condition(const char *line)
{
    return after_directive(line, "if") || after_directive(line, "ifdef") ||
           after_directive(line, "ifndef");
}

static bool starts_branch(const char *line)
{
    return after_directive(line, "else") || after_directive(line, "elif");
}

static bool is_pragma_once(const char *line)
{
    return after_word(after_directive(line, "pragma"), "once");
}

/* Whether the whole text is one "#ifndef X", "#define X" ... "#endif". */
static bool has_guard(const char *text)
{
    const char *line = skip_empty_lines(text);
    const char *tested = after_directive(line, "ifndef");
    const char *defined = after_directive(skip_empty_lines(next_line(line)), "define");
    int depth = 0;

    if (!tested || !defined || strspn(tested, WORD) != strspn(defined, WORD) ||
        strncmp(tested, defined, strspn(tested, WORD)) != 0)
        return false;
    do {
        if (depth == 1 && starts_branch(line))
            return false;
        depth += opens_condition(line) - (after_directive(line, "endif") != NULL);
        line = next_line(line);
    } while (*line && depth > 0);
    return depth == 0 && !*skip_empty_lines(line);
}

static char *read_text(const char *path)
{
    struct stat info;
    char *text = NULL;
    size_t size = 0;

    if (stat(path, &info) || !S_ISREG(info.st_mode) || info.st_size > MAX_SIZE)
        return NULL;

    FILE *stream = fopen(path, "re");
    if (!stream)
        return NULL;
    if (getdelim(&text, &size, '\0', stream) < 0) {
        free(text);
        text = strdup("");
    }
    fclose(stream);
    return text;
}

/* With `text` NULL, the file is read. */
static File *load(Expansion *expansion, const char *path, const char *text)
{
    File *file = expansion->files;

    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    if (file)
        return file;

    char *copy = text ? strdup(text) : read_text(path);
    file = copy ? malloc(sizeof *file + strlen(path) + 1) : NULL;
    if (!file) {
        free(copy);
        return NULL;
    }
    if (!strncmp(copy, "\xef\xbb\xbf", 3)) /* a byte order mark is allowed only at the start */
        memset(copy, ' ', 3);
    *file = (File){.next = expansion->files, .path = (char *)(file + 1), .text = copy};
    memcpy(file->path, path, strlen(path) + 1);
    file->number = file->next ? file->next->number + 1 : 0;
    file->included_under = -1;
    file->is_guarded = has_guard(copy);
    for (const char *line = copy; *line; line = next_line(line))
        file->pragma_once |= is_pragma_once(line);
    expansion->files = file;
    return file;
}

static File *find_in(Expansion *expansion, const char *directory, int length, const char *name)
{
    char path[PATH_MAX];
    char real[PATH_MAX];

    if (snprintf(path, sizeof path, "%.*s%s%s", length, directory, length ? "/" : "", name) >=
        (int)sizeof path)
        return NULL;
    for (size_t i = 0; i < expansion->n_headers; i++)
        if (!strcmp(expansion->headers[i].name, path))
            return load(expansion, path, expansion->headers[i].text);
    return length && realpath(path, real) ? load(expansion, real, NULL) : NULL;
}

static File *find(Expansion *expansion, const char *includer, const char *name, bool is_quoted)
{
    const char *slash = is_quoted ? strrchr(includer, '/') : NULL;
    File *file = NULL;

    if (name[0] == '/')
        return find_in(expansion, "/", 1, name);
    if (slash)
        file = find_in(expansion, includer, (int)(slash - includer), name);
    if (!file)
        file = find_in(expansion, "", 0, name);
    for (const char *at = expansion->search_path; !file && *at; at += strlen(at) + 1)
        file = find_in(expansion, at, (int)strlen(at), name);
    return file ? file : find_in(expansion, ".", 1, name);
}

static File *find_included(Expansion *expansion, const char *includer, const char *line)
{
    const char *at = after_directive(line, "include");
    char name[PATH_MAX];

    if (!at || (*at != '"' && *at != '<'))
        return NULL;

    size_t length = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    if (length >= sizeof name)
        return NULL;
    *(char *)mempcpy(name, at + 1, length) = '\0';
    return find(expansion, includer, name, *at == '"');
}

static void track_conditions(Expansion *expansion, const char *line)
{
    bool closes = after_directive(line, "endif");

    if (closes || starts_branch(line))
        for (File *file = expansion->files; file; file = file->next)
            if (file->included_under >= expansion->n_conditions)
                file->included_under = -1;
    expansion->n_conditions += opens_condition(line) - closes;
}

static void mark_line(Expansion *expansion, unsigned number, const char *path)
{
    fprintf(expansion->out, "\n#line %u \"", number);
    for (; *path; path++)
        fputc(strchr("\"\\\n", *path) ? '?' : *path, expansion->out);
    fputs("\"\n", expansion->out);
}

static void expand(Expansion *expansion, const char *path, const char *text, bool has_own_guard);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static void include(Expansion *expansion, File *file)
{
    bool only_once = file->is_guarded || file->pragma_once;

    /* A file that includes itself ends the recursion by a condition, or not at all. */
    if (file->is_open || (only_once && file->included_under >= 0))
        return;
    if (expansion->nesting == MAX_NESTING || ftell(expansion->out) > MAX_SIZE) {
        expansion->problem = "they nest over 200 deep or come to over 256 MiB; give them guards";
        return;
    }
    file->included_under = expansion->n_conditions;
    file->is_open = true;
    expansion->nesting++;
    if (file->pragma_once)
        fprintf(expansion->out, "#ifndef __vgpu_once_%u\n#define __vgpu_once_%u", file->number,
                file->number);
    mark_line(expansion, 1, file->path);
    expand(expansion, file->path, file->text, file->is_guarded);
    if (file->pragma_once)
        fputs("\n#endif", expansion->out);
    expansion->nesting--;
    file->is_open = false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void expand(Expansion *expansion, const char *path, const char *text, bool has_own_guard)
{
    const char *guard = has_own_guard ? skip_empty_lines(text) : NULL;
    unsigned number = 1;

    for (const char *line = text, *next; *line && !expansion->problem; line = next) {
        File *file = find_included(expansion, path, line);

        next = next_line(line);
        for (const char *at = line; at < next; at++)
            number += *at == '\n';
        if (file) {
            include(expansion, file);
            mark_line(expansion, number, path);
        } else if (expansion->nesting && is_pragma_once(line)) {
            mark_line(expansion, number, path);
        } else {
            fwrite(line, 1, (size_t)(next - line), expansion->out);
        }
        if (!guard || (next > guard && line > guard && *skip_empty_lines(next)))
            track_conditions(expansion, line);
    }
}

/* Copies one option, less its quotes. Returns the rest of the text. */
static const char *take_option(const char *at, char *option)
{
    bool is_quoted = false;

    for (at += strspn(at, BLANKS "\n"); *at && (is_quoted || !strchr(BLANKS "\n", *at)); at++)
        if (*at == '"')
            is_quoted = !is_quoted;
        else
            *option++ = *at;
    *option = '\0';
    return at;
}

static char *search_path_of(const char *options)
{
    char *directories = calloc(1, strlen(options) + 2);

    for (char *end = directories; end && *options;) {
        options = take_option(options, end);
        if (!strcmp(end, "-I"))
            options = take_option(options, end);
        else if (!strncmp(end, "-I", 2))
            memmove(end, end + 2, strlen(end) - 1);
        else
            *end = '\0';
        end += *end ? strlen(end) + 1 : 0;
        *end = '\0';
    }
    return directories;
}

char *expand_includes(const char *source, const char *options, const Header *headers,
                      size_t n_headers)
{
    char *text = NULL;
    size_t size;
    Expansion expansion = {.out = open_memstream(&text, &size),
                           .search_path = search_path_of(options ? options : ""),
                           .headers = headers,
                           .n_headers = n_headers};

    if (expansion.out && expansion.search_path)
        expand(&expansion, "<source>", source, false);
    if (!expansion.out || (ferror(expansion.out) | fclose(expansion.out)) || !expansion.search_path)
        expansion.problem = "out of memory";
    for (File *file = expansion.files, *next; file; file = next) {
        next = file->next;
        free(file->text);
        free(file);
    }
    free(expansion.search_path);
    if (!expansion.problem)
        return text;
    vgpu_report("cannot read the files that an OpenCL program includes: %s", expansion.problem);
    free(text);
    return NULL;
}

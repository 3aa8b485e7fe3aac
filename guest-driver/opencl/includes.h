/* SPDX-License-Identifier: MIT */
/* A program's headers are the guest's files, so they are put into its source before it is sent. */
#pragma once

#include <stddef.h>

/* A header that clCompileProgram() was given. */
typedef struct Header {
    const char *name;
    const char *text;
} Header;

/*
 * Replaces each #include whose file is found: beside the file that includes it, among `headers`, in
 * a directory of -I in `options`, or in the current directory. Others are left for the compiler.
 * Returns text to free(), or NULL after a report.
 */
char *expand_includes(const char *source, const char *options, const Header *headers,
                      size_t n_headers);

/* SPDX-License-Identifier: MIT */
/* Images, the compiler's options and logs, and the linker. Only an image's outside is checked. */
#include <elf.h>

#include "tests/fake/fake.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define FATBIN_WRAPPER_MAGIC "\xb1\x43\x62\x46"

typedef struct Options {
    unsigned count;
    const CUjit_option *keys;
    void **values;
} Options;

typedef struct Log {
    char *text;
    size_t capacity;
    void **length;
} Log;

typedef struct Logs {
    Log info, error;
    void **wall_time;
    bool verbose;
} Logs;

struct CUlinkState_st {
    Object object;
    Logs logs; /* in the caller's memory, which must last as long as the link */
    GString *input;
    GString *output;
};

static void **option(Options options, CUjit_option key)
{
    for (unsigned i = 0; i < options.count; i++)
        if (options.keys[i] == key)
            return &options.values[i];
    return NULL;
}

static Log find_log(Options options, CUjit_option text_key, CUjit_option size_key)
{
    void **text = option(options, text_key), **size = option(options, size_key);

    return text && size ? (Log){*text, (unsigned)(uintptr_t)*size, size} : (Log){0};
}

static CUresult find_logs(Options options, Logs *logs)
{
    void **verbose;

    VALID(!options.count || (options.keys && options.values));
    for (unsigned i = 0; i < options.count; i++)
        VALID(options.keys[i] < CU_JIT_NUM_OPTIONS);
    verbose = option(options, CU_JIT_LOG_VERBOSE);
    *logs = (Logs){
        find_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
        find_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES),
        option(options, CU_JIT_WALL_TIME),
        verbose && *verbose,
    };
    return CUDA_SUCCESS;
}

static void write_log(const Log *log, const char *text)
{
    if (log->text && log->capacity) {
        g_strlcpy(log->text, text, log->capacity);
        *log->length = as_pointer(strlen(log->text));
    }
}

/* PTX passes if it has a version and its braces pair up, which a truncated text's do not. */
static CUresult classify(const char *image)
{
    int open = 0;

    if (g_str_has_prefix(image, ELFMAG) || g_str_has_prefix(image, FATBIN_MAGIC) ||
        g_str_has_prefix(image, FATBIN_WRAPPER_MAGIC))
        return CUDA_SUCCESS;
    REQUIRE(strstr(image, ".version"), INVALID_IMAGE);
    for (; *image; image++)
        open += (*image == '{') - (*image == '}');
    return open ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

static CUresult compile(const char *image, const Logs *logs)
{
    gint64 start = g_get_monotonic_time();
    CUresult status = classify(image);
    float milliseconds = (float)(g_get_monotonic_time() - start + 1) / 1000;

    write_log(&logs->error, status ? "fatal: syntax error in the image" : "");
    write_log(&logs->info, !status && logs->verbose ? "info: the image is taken as it is" : "");
    if (logs->wall_time)
        memcpy(logs->wall_time, &milliseconds, sizeof milliseconds);
    return status;
}

CUresult image_check(const void *image, unsigned n_options, const CUjit_option *options,
                     void **values)
{
    Logs logs;

    VALID(image);
    TRY(find_logs((Options){n_options, options, values}, &logs));
    return compile(image, &logs);
}

CUresult cuLinkCreate(unsigned n_options, CUjit_option *options, void **values, CUlinkState *out)
{
    ENTER_CONTEXT();
    TRY(ANSWER(out, object_new(KIND_LINK, sizeof **out, context)));
    (*out)->input = g_string_new(NULL);
    (*out)->output = g_string_new(NULL);
    return find_logs((Options){n_options, options, values}, &(*out)->logs);
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       G_GNUC_UNUSED const char *name, unsigned n_options, CUjit_option *options,
                       void **values)
{
    Logs ignored;

    ENTER();
    HANDLE(link, KIND_LINK);
    VALID(type < CU_JIT_NUM_INPUT_TYPES && data && size);
    TRY(find_logs((Options){n_options, options, values}, &ignored));
    g_string_append_len(g_string_truncate(link->input, 0), data, (gssize)size);
    TRY(compile(link->input->str, &link->logs));
    if (!link->output->len)
        g_string_append_len(link->output, data, (gssize)size);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char *path, unsigned n_options,
                       CUjit_option *options, void **values)
{
    g_autofree char *input = NULL;
    gsize size;

    VALID(path);
    REQUIRE(g_file_get_contents(path, &input, &size, NULL), FILE_NOT_FOUND);
    return cuLinkAddData(link, type, input, size, path, n_options, options, values);
}

CUresult cuLinkComplete(CUlinkState link, void **image, size_t *size)
{
    ENTER();
    HANDLE(link, KIND_LINK);
    VALID(link->output->len);
    ANSWER_IF_ASKED(size, link->output->len + 1);
    return ANSWER(image, link->output->str);
}

CUresult cuLinkDestroy(CUlinkState link)
{
    ENTER();
    HANDLE(link, KIND_LINK);
    object_destroy(link);
    g_string_free(link->input, TRUE);
    g_string_free(link->output, TRUE);
    return CUDA_SUCCESS;
}

/* SPDX-License-Identifier: MIT */
/* Runs the cases in a child process, and starts another for the rest whenever one ends early. */
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

#define MAX_CASES 256
#define CASE_SECONDS 40
#define MAX_COMPLAINTS 8
#define EXIT_SKIPPED 77

typedef struct Case {
    const char *name;
    void (*run)(void);
    bool is_role;
} Case;

/* Shared with the child. */
typedef struct Progress {
    unsigned current;
    unsigned passed;
    bool set_up;
} Progress;

static Case cases[MAX_CASES];
static unsigned n_cases;
static _Atomic unsigned complaints;
static bool spoiled;
static _Thread_local char noted[200];

void add_case(const char *name, void (*run)(void), bool is_role)
{
    MUST(n_cases < MAX_CASES);
    cases[n_cases++] = (Case){name, run, is_role};
}

void note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(noted, sizeof noted, format, arguments); // NOLINT(clang-analyzer-valist.*): started
    va_end(arguments);
}

static void complain(const char *file, int line, const char *text, const char *detail)
{
    dprintf(STDOUT_FILENO, "# %s:%d: %s: %s%s%s\n", basename(file), line, text, detail,
            *noted ? ", at " : "", noted);
    if (++complaints == MAX_COMPLAINTS)
        _exit(EXIT_FAILURE);
}

void give_up(const char *text, const char *file, int line)
{
    complain(file, line, text, "does not hold");
    _exit(EXIT_FAILURE);
}

void check_status(CUresult expected, CUresult actual, const char *text, const char *file, int line,
                  bool fatal)
{
    const char *name = NULL;
    char detail[128];

    if (actual == expected)
        return;
    cuGetErrorName(actual, &name);
    snprintf(detail, sizeof detail, "gave %d (%s), not %d", actual, name ? name : "?", expected);
    complain(file, line, text, detail);
    if (fatal)
        _exit(EXIT_FAILURE);
}

void check_equal(long long actual, long long expected, const char *text, const char *file, int line)
{
    char detail[128];

    if (actual == expected)
        return;
    snprintf(detail, sizeof detail, "is %lld (%#llx), not %lld", actual, actual, expected);
    complain(file, line, text, detail);
}

void check_bytes(const void *actual, const void *expected, size_t size, const char *file, int line)
{
    const uint8_t *have = actual, *want = expected;
    char text[64];
    size_t i = 0;

    if (memcmp(actual, expected, size) == 0)
        return;
    while (have[i] == want[i])
        i++;
    snprintf(text, sizeof text, "byte %zu of %zu", i, size);
    check_equal(have[i], want[i], text, file, line);
}

void skip(const char *reason)
{
    dprintf(STDOUT_FILENO, "# %s\n", reason);
    _exit(complaints ? EXIT_FAILURE : EXIT_SKIPPED);
}

void spoil_process(void)
{
    spoiled = true;
}

static void run_case(const Case *test)
{
    alarm(CASE_SECONDS);
    *noted = '\0';
    test->run();
    note("the end of the case");
    if (!spoiled) {
        CUcontext current;

        OK(cuCtxGetCurrent(&current));
        CHECK(current == primary);
        OK(cuCtxSynchronize());
    }
    if (complaints)
        _exit(EXIT_FAILURE);
}

static _Noreturn void run_from(Progress *progress)
{
    alarm(CASE_SECONDS);
    fixture_set_up();
    progress->set_up = true;
    for (; progress->current < n_cases && !spoiled; progress->current++) {
        run_case(&cases[progress->current]);
        dprintf(STDOUT_FILENO, "ok %s\n", cases[progress->current].name);
        progress->passed++;
    }
    exit(EXIT_SUCCESS);
}

static int supervise(void)
{
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    unsigned failed = 0, skipped = 0;

    while (progress->current < n_cases) {
        pid_t child;
        int status;
        bool was_skipped;

        progress->set_up = false;
        child = fork();
        if (child == 0)
            run_from(progress);
        MUST(child > 0 && waitpid(child, &status, 0) == child);
        if (status == 0)
            continue;
        if (WIFSIGNALED(status))
            dprintf(STDOUT_FILENO, "# %s\n", strsignal(WTERMSIG(status)));
        if (!progress->set_up || progress->current == n_cases) {
            dprintf(STDOUT_FILENO, "FAILED %s\n", progress->set_up ? "exit" : "set-up");
            return EXIT_FAILURE;
        }
        was_skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED;
        dprintf(STDOUT_FILENO, "%s %s\n", was_skipped ? "skipped" : "FAILED",
                cases[progress->current++].name);
        skipped += was_skipped;
        failed += !was_skipped;
    }
    printf("%u passed, %u failed, %u skipped\n", progress->passed, failed, skipped);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool is_chosen(const char *name, char **prefixes)
{
    for (char **prefix = prefixes; *prefix; prefix++)
        if (strncmp(name, *prefix, strlen(*prefix)) == 0)
            return true;
    return !*prefixes;
}

void skip_unless_vgpu(void)
{
    if (!dlsym(RTLD_DEFAULT, "vgpu_library_call"))
        skip("only vgpu promises this");
}

int main(int argc, char **argv)
{
    unsigned chosen = 0;

    for (unsigned i = 0; i < n_cases; i++) {
        if (cases[i].is_role && argc == 2 && strcmp(argv[1], cases[i].name) == 0) {
            spoil_process();
            run_case(&cases[i]);
            return EXIT_SUCCESS;
        }
        if (!cases[i].is_role && is_chosen(cases[i].name, argv + 1))
            cases[chosen++] = cases[i];
    }
    n_cases = chosen;
    if (n_cases == 0) {
        fprintf(stderr, "No case matches. Usage: %s [START-OF-NAME...]\n", argv[0]);
        return 2;
    }
    return supervise();
}

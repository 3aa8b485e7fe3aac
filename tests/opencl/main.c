/* SPDX-License-Identifier: MIT */
/*
 * Usage: opencl-cases [PATTERN...]
 *
 * Runs the cases whose names match, in a child process that is replaced when a case fails, crashes
 * or hangs.
 */
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cases.h"

#define CASE_SECONDS 60
#define MAX_CASES 256
#define EXIT_SKIPPED 77

static struct {
    const char *name;
    void (*run)(void);
} cases[MAX_CASES];
static int n_cases;

/* Shared with the child. */
static struct {
    int current;
    int passed;
} * progress;

void add_case(const char *name, void (*run)(void))
{
    if (n_cases == MAX_CASES)
        abort();
    cases[n_cases].name = name;
    cases[n_cases++].run = run;
}

void skip(const char *why)
{
    dprintf(STDOUT_FILENO, "skip %s: %s\n", cases[progress->current].name, why);
    _exit(EXIT_SKIPPED);
}

void differs(const char *file, int line, const char *what, long long got, long long want)
{
    dprintf(STDOUT_FILENO, "%s:%d: %s is %lld, expected %lld\n", file, line, what, got, want);
    _exit(EXIT_FAILURE);
}

static bool is_chosen(const char *name, char **patterns)
{
    for (char **pattern = patterns; *pattern; pattern++)
        if (!fnmatch(*pattern, name, 0))
            return true;
    return !*patterns;
}

_Noreturn static void run_remaining(char **patterns)
{
    for (; progress->current < n_cases; progress->current++) {
        if (!is_chosen(cases[progress->current].name, patterns))
            continue;
        alarm(CASE_SECONDS);
        if (!context)
            open_device();
        queue = MAKE(clCreateCommandQueue, context, device, 0);
        cases[progress->current].run();
        if (queue) {
            OK(clFinish(queue));
            OK(clReleaseCommandQueue(queue));
        }
        free_sequences();
        dprintf(STDOUT_FILENO, "ok %s\n", cases[progress->current].name);
        progress->passed++;
    }
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    int failed = 0;
    int skipped = 0;

    (void)argc;
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return EXIT_FAILURE;
    for (; progress->current < n_cases; progress->current++) {
        int status;
        pid_t child = fork();

        if (child == 0)
            run_remaining(argv + 1);
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return EXIT_FAILURE;
        if (progress->current == n_cases)
            break;
        if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED) {
            skipped++;
            continue;
        }
        dprintf(STDOUT_FILENO, "FAIL %s%s%s\n", cases[progress->current].name,
                WIFSIGNALED(status) ? ": " : "",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
        failed++;
    }
    printf("%d passed, %d failed, %d skipped\n", progress->passed, failed, skipped);
    return failed || !(progress->passed + skipped) ? EXIT_FAILURE : EXIT_SUCCESS;
}

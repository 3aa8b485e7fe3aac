/* SPDX-License-Identifier: MIT */
/*
 * Checks the CUDA runtime API. Every case also passes on NVIDIA's runtime.
 *
 * Usage: runtime [PREFIX...] runs the cases whose names start so, or all. They run in a child
 * process, and after a crash or a hang a new one goes on with the next case.
 */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/kernels.cu"
#include "tests/gpu/runtime/harness.cuh"

static std::string program_path()
{
    char path[PATH_MAX] = "";

    TRUE(readlink("/proc/self/exe", path, sizeof(path) - 1) > 0);
    return path;
}

/* One translation unit, since the cases share the kernels' variables. */
#include "tests/gpu/runtime/copy.cuh"
#include "tests/gpu/runtime/device.cuh"
#include "tests/gpu/runtime/graph.cuh"
#include "tests/gpu/runtime/launch.cuh"
#include "tests/gpu/runtime/memory.cuh"
#include "tests/gpu/runtime/module.cuh"
#include "tests/gpu/runtime/node.cuh"
#include "tests/gpu/runtime/stream.cuh"
#include "tests/gpu/runtime/texture.cuh"

enum {
    CASE_SECONDS = 20,
    SKIPPED = 77
};

struct Progress {
    size_t next;
    int passed, failed, skipped;
};

static std::string run_child(const char *name, const std::string &argument)
{
    std::string path = program_path(), output;
    int ends[2], status;
    char byte;

    OK(pipe(ends));
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDOUT_FILENO);
        execl(path.c_str(), path.c_str(), "--child", name, argument.c_str(), nullptr);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    while (read(ends[0], &byte, 1) > 0)
        output += byte;
    close(ends[0]);
    waitpid(child, &status, 0);
    if (!EQUAL(status, 0))
        printf("%s", output.c_str());
    return output;
}

static bool passes(const Case &test)
{
    case_failed = false;
    alarm(CASE_SECONDS);
    try {
        test.run();
        if (test.needs != Needs::PARENT) {
            OK(cudaDeviceSynchronize());
            OK(cudaGetLastError());
        }
    } catch (const Abandoned &) {
    }
    return !case_failed;
}

static bool is_chosen(const Case &test, char **prefixes)
{
    bool chosen = !*prefixes;

    for (; *prefixes; prefixes++)
        chosen |= !strncmp(test.name, *prefixes, strlen(*prefixes));
    return chosen && test.needs != Needs::PARENT;
}

/* Runs cases until one fails, since that may leave a capture or a context behind. */
static void run_cases(Progress *progress, char **prefixes)
{
    cudaDeviceProp device;

    alarm(CASE_SECONDS);
    if (cudaError_t error = cudaGetDeviceProperties(&device, 0)) {
        printf("no CUDA device: %s\n", cudaGetErrorString(error));
        exit(SKIPPED);
    }
    Needs unmet = strcmp(device.name, "Simulated GPU") ? Needs::SIMULATOR : Needs::GPU;
    for (; progress->next < Case::all().size(); progress->next++) {
        const Case &test = Case::all()[progress->next];

        if (!is_chosen(test, prefixes))
            continue;
        if (test.needs == unmet) {
            printf("skipped %s: it needs %s\n", test.name,
                   unmet == Needs::GPU ? "a GPU" : "the simulated driver");
            progress->skipped++;
        } else if (passes(test)) {
            printf("ok %s\n", test.name);
            progress->passed++;
        } else {
            exit(EXIT_FAILURE);
        }
    }
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc == 4 && !strcmp(argv[1], "--child")) {
        child_argument = argv[3];
        for (const Case &test : Case::all())
            if (!strcmp(test.name, argv[2]))
                return !passes(test);
        return EXIT_FAILURE;
    }

    auto *progress = (Progress *)mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    while (progress->next < Case::all().size()) {
        int status;

        if (!fork())
            run_cases(progress, argv + 1);
        wait(&status);
        if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED)
            return progress->next ? EXIT_FAILURE : SKIPPED;
        if (status) {
            size_t at = progress->next++;

            printf("FAIL %s%s%s\n", at < Case::all().size() ? Case::all()[at].name : "at exit",
                   WIFSIGNALED(status) ? ": " : "",
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
            progress->failed++;
        }
    }
    printf("%d passed, %d failed, %d skipped\n", progress->passed, progress->failed,
           progress->skipped);
    return progress->failed || !progress->passed;
}

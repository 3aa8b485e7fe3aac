/* SPDX-License-Identifier: MIT */
/* The measures of CPU time and memory, read from the kernel's accounts of the processes. */
#include <errno.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "host-backend/cli/bench.h"
#include "host-backend/cli/route.h"

#define IDLE_WINDOW_US (2 * 1000 * 1000)
/* Enough to go round a ring many times, so that all of it is resident. */
#define CUDA_EXERCISE_LAUNCHES 20000
#define OPENCL_EXERCISE_LAUNCHES 2000

typedef enum Role {
    NATIVE,
    GUEST,
    WORKER,
    DAEMON,
    ROLES,
} Role;

/* NULL if the process has gone or is someone else's. */
static char *read_process_file(GPid pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;

    g_file_get_contents(path, &contents, NULL, NULL);
    return contents;
}

static char *first_match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* The guest's worker is the one that maps the same blobs. */
static GPid find_worker(GPid guest)
{
    g_autofree char *guest_maps = read_process_file(guest, "maps");
    g_autofree char *blob = first_match("( \\S+ \\d+ ) */memfd:vgpu-blob", guest_maps);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

    for (const char *entry; blob && processes && (entry = g_dir_read_name(processes));) {
        GPid pid = (GPid)g_ascii_strtoll(entry, NULL, 10);
        g_autofree char *name = read_process_file(pid, "comm");
        if (g_strcmp0(name, "vgpu-worker\n") != 0)
            continue;

        g_autofree char *maps = read_process_file(pid, "maps");
        if (maps && strstr(maps, blob))
            return pid;
    }
    return 0;
}

static GPid find_daemon(const char *socket)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    int fd = vgpu_route_connect(socket);

    if (fd >= 0) {
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
        close(fd);
    }
    return peer.pid;
}

static gboolean find_processes(const Bench *bench, VgpuApi api, GPid *pids, GError **error)
{
    pids[NATIVE] = bench_program_pid(bench->pairs[api].programs[BENCH_NATIVE]);
    pids[GUEST] = bench_program_pid(bench->pairs[api].programs[BENCH_VGPU]);
    pids[WORKER] = find_worker(pids[GUEST]);
    pids[DAEMON] = find_daemon(bench->sockets[0]);
    if (pids[WORKER] && pids[DAEMON])
        return TRUE;
    g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                "cannot find the %s in /proc; run this on vgpud's machine, as its user or as root",
                pids[DAEMON] ? "worker" : "daemon");
    return FALSE;
}

/* From the CPU-time clocks, because the ticks in /proc are too coarse. */
static gboolean read_cpu_seconds(const GPid *pids, double *seconds, GError **error)
{
    for (Role role = 0; role < ROLES; role++) {
        struct timespec time;
        clockid_t clock;

        errno = clock_getcpuclockid(pids[role], &clock);
        if (errno || clock_gettime(clock, &time) < 0)
            return vgpu_set_errno_error(error, "cannot read the CPU time of process %d",
                                        pids[role]);
        seconds[role] = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    }
    return TRUE;
}

gboolean bench_idle_cpu(Bench *bench, BenchResult *result, GError **error)
{
    GPid pids[ROLES];
    double before[ROLES] = {0};
    double cores[ROLES] = {0};

    if (!find_processes(bench, result->api, pids, error))
        return FALSE;
    bench_wait_for_refill();

    gint64 start = g_get_monotonic_time();
    if (!read_cpu_seconds(pids, before, error))
        return FALSE;
    g_usleep(IDLE_WINDOW_US);
    if (!read_cpu_seconds(pids, cores, error))
        return FALSE;

    double window = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    for (Role role = 0; role < ROLES; role++)
        cores[role] = (cores[role] - before[role]) / window;
    bench_result_add(result, BENCH_NATIVE, cores[NATIVE]);
    bench_result_add(result, BENCH_VGPU, cores[GUEST] + cores[WORKER] + cores[DAEMON]);
    result->note = g_strdup_printf("%s; guest %.3f%%, worker %.3f%%, vgpud %.3f%%",
                                   bench_api_name(result->api), 100 * cores[GUEST],
                                   100 * cores[WORKER], 100 * cores[DAEMON]);
    return TRUE;
}

static gboolean add_resident_bytes(BenchResult *result, BenchPlace side, GPid pid, GError **error)
{
    g_autofree char *status = read_process_file(pid, "status");
    g_autofree char *kib = first_match("^VmRSS:\\s*(\\d+) kB", status);

    if (kib)
        bench_result_add(result, side, g_ascii_strtod(kib, NULL) * 1024);
    else
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "cannot read the size of process %d",
                    pid);
    return kib != NULL;
}

gboolean bench_daemon_memory(Bench *bench, BenchResult *result, GError **error)
{
    GPid pids[ROLES];

    return find_processes(bench, result->api, pids, error) &&
           add_resident_bytes(result, BENCH_VGPU, pids[DAEMON], error);
}

/* Makes each side allocate what it keeps for launches and copies; the program keeps nothing. */
static gboolean exercise(BenchProgram *program, VgpuApi api, GError **error)
{
    if (api == VGPU_API_OPENCL)
        return bench_program_ask(program, "launch-sync", OPENCL_EXERCISE_LAUNCHES, NULL, error);
    return bench_program_ask(program, "launch-sustained", CUDA_EXERCISE_LAUNCHES, NULL, error) &&
           bench_program_ask(program, "pageable-upload", 1, NULL, error) &&
           bench_program_ask(program, "release", 1, NULL, error) &&
           bench_program_ask(program, "launch-sync", 1, NULL, error);
}

gboolean bench_worker_memory(Bench *bench, BenchResult *result, GError **error)
{
    GPid pids[ROLES];

    for (int side = 0; side < BENCH_SIDES; side++) {
        if (!exercise(bench->pairs[result->api].programs[side], result->api, error))
            return FALSE;
    }
    result->note =
        g_strdup(result->api == VGPU_API_CUDA ? "CUDA, after launches and pageable copies"
                                              : "OpenCL, after launches");
    return find_processes(bench, result->api, pids, error) &&
           add_resident_bytes(result, BENCH_NATIVE, pids[NATIVE], error) &&
           add_resident_bytes(result, BENCH_VGPU, pids[WORKER], error);
}

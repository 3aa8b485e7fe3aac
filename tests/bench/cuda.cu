/* SPDX-License-Identifier: MIT */
/* The CUDA measuring program; requests.h lists what it does. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/kernels.cu"
#include "tests/bench/program.h"

#define CHECK(call) check(call, #call)

/* Well below what the native driver queues before a launch blocks (about 1000). */
static const int BURST_LAUNCHES = 200;
static const size_t COPY_BYTES = 128 << 20;
/* Far above a kernel's own gaps, and far below a turn of another context. */
static const unsigned long long PREEMPTED_NS = 100000;
static const char DOORBELL_COUNTER[] = "/sys/class/misc/vgpu0/doorbells";

static_assert(CHURN_STEPS % STEPS_BETWEEN_TIMESTAMPS == 0, "the kernel takes whole batches");

enum Memory {
    PINNED,
    PAGEABLE,
};

enum Direction {
    UPLOAD,
    DOWNLOAD,
};

static unsigned *counter;
static unsigned launches;
static unsigned *churn_state;
static Span *churn_spans;
static uint64_t *device_buffer;
/* For each kind of memory: a source, followed by a destination. */
static uint64_t *host_buffers[2];

static void check(cudaError_t status, const char *call)
{
    if (status != cudaSuccess)
        give_up(BENCH_ERROR, "%s: %s", call, cudaGetErrorName(status));
}

static void launch(int count)
{
    for (int i = 0; i < count; i++)
        count_launch<<<1, 1>>>(counter);
    launches += count;
}

static void check_launches()
{
    unsigned ran = 0;

    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&ran, counter, sizeof ran, cudaMemcpyDeviceToHost));
    if (ran != launches)
        give_up(BENCH_ERROR, "%u of %u launches ran", ran, launches);
}

static void answer_time(double seconds, int count)
{
    check_launches();
    printf("%g", seconds / count);
}

static void launch_caller(int count)
{
    double seconds = 0;

    for (int left = count; left > 0; left -= BURST_LAUNCHES) {
        double start = now_seconds();

        launch(left < BURST_LAUNCHES ? left : BURST_LAUNCHES);
        seconds += now_seconds() - start;
        CHECK(cudaDeviceSynchronize());
    }
    answer_time(seconds, count);
}

static void launch_sync(int count)
{
    double start = now_seconds();

    for (int i = 0; i < count; i++) {
        launch(1);
        CHECK(cudaDeviceSynchronize());
    }
    answer_time(now_seconds() - start, count);
}

static void launch_sustained(int count)
{
    double start = now_seconds();

    launch(count);
    CHECK(cudaDeviceSynchronize());
    answer_time(now_seconds() - start, count);
}

static unsigned long long read_doorbells()
{
    FILE *file = fopen(DOORBELL_COUNTER, "r");
    unsigned long long rung;

    if (!file || fscanf(file, "%llu", &rung) != 1)
        give_up(BENCH_ERROR, "cannot read %s", DOORBELL_COUNTER);
    fclose(file);
    return rung;
}

static void doorbells(int count)
{
    unsigned long long before = read_doorbells();

    launch(count);
    CHECK(cudaDeviceSynchronize());

    unsigned long long rung = read_doorbells() - before;
    check_launches();
    printf("%llu", rung);
}

static uint64_t *host_buffer(Memory memory)
{
    uint64_t **buffer = &host_buffers[memory];

    if (!*buffer && memory == PINNED)
        CHECK(cudaMallocHost(buffer, 2 * COPY_BYTES));
    if (!*buffer && !(*buffer = (uint64_t *)malloc(2 * COPY_BYTES)))
        give_up(BENCH_ERROR, "out of memory");
    return *buffer;
}

static double time_copies(void *to, const void *from, cudaMemcpyKind kind, int count)
{
    double start = now_seconds();

    for (int i = 0; i < count; i++)
        CHECK(cudaMemcpy(to, from, COPY_BYTES, kind));
    /* A pageable upload may return before the device has it. */
    CHECK(cudaDeviceSynchronize());
    return now_seconds() - start;
}

/* Contents that are new each time go to the device and back, so a lost copy shows. */
template <Memory memory, Direction timed> static void bandwidth(int count)
{
    static const uint64_t SCATTER = 0x9e3779b97f4a7c15;
    const size_t words = COPY_BYTES / sizeof(uint64_t);
    const uint64_t salt = (uint64_t)(now_seconds() * 1e9);
    uint64_t *source = host_buffer(memory);
    uint64_t *destination = source + words;

    if (!device_buffer)
        CHECK(cudaMalloc(&device_buffer, COPY_BYTES));
    for (size_t i = 0; i < words; i++)
        source[i] = salt + i * SCATTER;

    double up =
        time_copies(device_buffer, source, cudaMemcpyHostToDevice, timed == UPLOAD ? count : 1);
    double down = time_copies(destination, device_buffer, cudaMemcpyDeviceToHost,
                              timed == DOWNLOAD ? count : 1);

    for (size_t i = 0; i < words; i++) {
        if (destination[i] != salt + i * SCATTER)
            give_up(BENCH_ERROR, "the copy came back wrong at byte %zu", i * sizeof *source);
    }
    printf("%g", (double)COPY_BYTES * count / (timed == UPLOAD ? up : down));
}

static void release(int)
{
    CHECK(cudaFreeHost(host_buffers[PINNED]));
    CHECK(cudaFree(device_buffer));
    free(host_buffers[PAGEABLE]);
    host_buffers[PINNED] = host_buffers[PAGEABLE] = device_buffer = NULL;
}

static void run_churn(int count)
{
    unsigned state[CHURN_THREADS];

    if (count > BENCH_MAX_CHURN)
        give_up(BENCH_ERROR, "at most %d kernels", BENCH_MAX_CHURN);
    if (!churn_state) {
        CHECK(cudaMalloc(&churn_state, sizeof state));
        CHECK(cudaMalloc(&churn_spans, BENCH_MAX_CHURN * sizeof(Span)));
    }
    churn_seed(state);
    CHECK(cudaMemcpy(churn_state, state, sizeof state, cudaMemcpyHostToDevice));
    for (int i = 0; i < count; i++)
        churn<<<CHURN_BLOCKS, CHURN_BLOCK_THREADS>>>(churn_state, CHURN_MULTIPLIER, CHURN_STEPS,
                                                     churn_spans + i);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(state, churn_state, sizeof state, cudaMemcpyDeviceToHost));
    churn_check(state, count);
}

static void time_churn(int count)
{
    double start = now_seconds();

    run_churn(count);
    printf("%g", now_seconds() - start);
}

/* A preempted kernel is left out: its span holds another context's turn, which is no overlap. */
static void trace(int count)
{
    static Span spans[BENCH_MAX_CHURN];

    run_churn(count);
    CHECK(cudaMemcpy(spans, churn_spans, count * sizeof(Span), cudaMemcpyDeviceToHost));
    for (int i = 0; i < count; i++) {
        if (spans[i].longest_gap < PREEMPTED_NS)
            printf("%llu %llu ", spans[i].start, spans[i].end);
    }
}

static void device(int)
{
    cudaDeviceProp properties;

    CHECK(cudaGetDeviceProperties(&properties, 0));
    fputs(properties.name, stdout);
}

static void software(int)
{
    int runtime, driver;
    Dl_info library = {};

    CHECK(cudaRuntimeGetVersion(&runtime));
    CHECK(cudaDriverGetVersion(&driver));
    dladdr(dlsym(RTLD_NEXT, "cudaRuntimeGetVersion"), &library);
    printf("driver API %d.%d, runtime %d.%d (%s)", driver / 1000, driver % 1000 / 10,
           runtime / 1000, runtime % 1000 / 10, library.dli_fname);
}

static void mps(int)
{
    int enabled;

    CHECK(cudaDeviceGetAttribute(&enabled, cudaDevAttrMpsEnabled, 0));
    printf("%d", enabled);
}

int main()
{
    static const Request requests[] = {
        {"device", device},
        {"software", software},
        {"mps", mps},
        {"launch-caller", launch_caller},
        {"launch-sync", launch_sync},
        {"launch-sustained", launch_sustained},
        {"doorbells", doorbells},
        {"pinned-upload", bandwidth<PINNED, UPLOAD>},
        {"pinned-download", bandwidth<PINNED, DOWNLOAD>},
        {"pageable-upload", bandwidth<PAGEABLE, UPLOAD>},
        {"pageable-download", bandwidth<PAGEABLE, DOWNLOAD>},
        {"release", release},
        {"churn", time_churn},
        {"trace", trace},
        {},
    };
    int devices;
    cudaError_t status = cudaGetDeviceCount(&devices);

    if (status != cudaSuccess)
        give_up(BENCH_ABSENT, "CUDA finds no GPU (%s)", cudaGetErrorName(status));
    CHECK(cudaMalloc(&counter, sizeof *counter));
    CHECK(cudaMemset(counter, 0, sizeof *counter));
    launch(1);
    check_launches();
    serve(requests);
}

/* SPDX-License-Identifier: MIT */
/* What every case starts with, and the steps that many of them take. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "image-sums.h"
#include "tests/gpu/driver/harness.h"

#define NOISE_BYTES (17 * MIB)

/* The images are inside the program, so that it can be copied alone. A zero follows each. */
#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n.balign 16\n" #name "_start: .incbin \"" IMAGE_DIR              \
            "/kernels." #name "\"\n" #name "_end: .byte 0\n.popsection");                          \
    extern const char name##_start[], name##_end[];                                                \
    Image name

EMBED(ptx);
EMBED(cubin);
EMBED(fatbin);

CUcontext primary;
CUmodule module;

/* Loading a kernel can wait for the running ones, so none is left to load behind a gate. */
static void load_all_kernels(void)
{
    static const char *const names[] = {"empty", "increment", "append_digit", "fill",
                                        "add",   "spin",      "wait_for_flag"};

    for (size_t i = 0; i < LENGTH(names); i++)
        kernel(names[i]);
}

void fixture_set_up(void)
{
    ptx = (Image){ptx_start, (uintptr_t)ptx_end - (uintptr_t)ptx_start};
    cubin = (Image){cubin_start, (uintptr_t)cubin_end - (uintptr_t)cubin_start};
    fatbin = (Image){fatbin_start, (uintptr_t)fatbin_end - (uintptr_t)fatbin_start};
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    OK(cuModuleLoadData(&module, fatbin.start));
    load_all_kernels();
}

void skip_if_simulated(const char *reason)
{
    char name[256];

    OK(cuDeviceGetName(name, sizeof name, 0));
    if (strcmp(name, "Simulated GPU") == 0)
        skip(reason);
}

void need_second_device(void)
{
    int count;

    OK(cuDeviceGetCount(&count));
    if (count < 2)
        skip("there is only one device");
}

CUfunction function_in(CUmodule from, const char *name)
{
    CUfunction function;

    OK(cuModuleGetFunction(&function, from, name));
    return function;
}

CUfunction kernel(const char *name)
{
    return function_in(module, name);
}

CUstream stream_new(unsigned flags)
{
    CUstream stream;

    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent event_new(unsigned flags)
{
    CUevent event;

    OK(cuEventCreate(&event, flags));
    return event;
}

CUcontext context_new(CUdevice device)
{
    CUcontext context;

    OK(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

CUdeviceptr device_new(size_t size)
{
    CUdeviceptr address;

    OK(cuMemAlloc(&address, size));
    OK(cuMemsetD8(address, 0, size));
    OK(cuStreamSynchronize(NULL));
    return address;
}

void *pinned_new(size_t size)
{
    void *memory;

    OK(cuMemHostAlloc(&memory, size, CU_MEMHOSTALLOC_DEVICEMAP));
    return memset(memory, 0, size);
}

void *pageable_new(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    MUST(memory != MAP_FAILED);
    return memory;
}

static uint64_t *noise_words;

static void make_noise(void)
{
    uint64_t state = 1;

    noise_words = pageable_new(NOISE_BYTES);
    for (size_t i = 0; i < NOISE_BYTES / sizeof state; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        noise_words[i] = state ^ state >> 32;
    }
}

const uint8_t *noise(unsigned seed)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_noise);
    return (const uint8_t *)noise_words + seed * 4099 % MIB;
}

int read_int(CUdeviceptr address)
{
    int value;

    OK(cuMemcpyDtoH(&value, address, sizeof value));
    return value;
}

void append_digit(CUstream stream, CUdeviceptr number, int digit)
{
    LAUNCH("append_digit", 1, 1, stream, &number, &digit);
}

void check_fill(CUfunction fill)
{
    int value = 0x5eed, count = 1000;
    CUdeviceptr data = device_new((count + 1) * sizeof value);

    OK(cuLaunchKernel(fill, 4, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&data, &value, &count}, NULL));
    EQUAL(read_int(data), value);
    EQUAL(read_int(data + (count - 1) * sizeof value), value);
    EQUAL(read_int(data + count * sizeof value), 0);
    OK(cuMemFree(data));
}

Gate *gate_close(CUstream stream)
{
    Gate *gate = pinned_new(sizeof *gate);

    LAUNCH("wait_for_flag", 1, 1, stream, &(int *){&gate->open}, &(int *){&gate->seen_open},
           &(int){LONGEST_WAIT_MS});
    return gate;
}

/* Fails if the kernel gave up, which means that a call waited for the stream. */
void gate_open(Gate *gate)
{
    __atomic_store_n(&gate->open, 1, __ATOMIC_RELEASE);
    CHECK(await(&gate->seen_open));
}

bool await(const int *flag)
{
    for (int ms = 0; ms < LONGEST_WAIT_MS && !__atomic_load_n(flag, __ATOMIC_ACQUIRE); ms++)
        sleep_ms(1);
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

void sleep_ms(int ms)
{
    usleep(ms * 1000);
}

void in_thread(void *(*run)(void *), void *data)
{
    pthread_t thread;

    MUST(pthread_create(&thread, NULL, run, data) == 0);
    pthread_join(thread, NULL);
}

/* The path means nothing in another process, as a guest's path means nothing to the host. */
const char *file_with(Image image)
{
    int fd = memfd_create("image", MFD_CLOEXEC);
    char *path;

    MUST(write(fd, image.start, image.size) == (ssize_t)image.size);
    MUST(asprintf(&path, "/proc/self/fd/%d", fd) > 0);
    return path;
}

CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;

    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

void run_graph(CUgraphExec exec, CUstream stream)
{
    OK(cuGraphLaunch(exec, stream));
    OK(cuStreamSynchronize(stream));
}

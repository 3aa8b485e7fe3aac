/* SPDX-License-Identifier: MIT */
/* NVML and CUDA must tell of the same GPU, and of this process on it. */
#include <nvml.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/driver/harness.h"

#define NVML(call) EQUAL(call, NVML_SUCCESS)

static nvmlDevice_t cuda_device(void)
{
    char bus_id[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
    nvmlDevice_t device;

    NVML(nvmlInit());
    OK(cuDeviceGetPCIBusId(bus_id, sizeof bus_id, 0));
    MUST(nvmlDeviceGetHandleByPciBusId(bus_id, &device) == NVML_SUCCESS);
    return device;
}

static unsigned long long own_memory(nvmlDevice_t device)
{
    nvmlProcessInfo_t processes[256];
    unsigned count = LENGTH(processes);

    MUST(nvmlDeviceGetComputeRunningProcesses(device, &count, processes) == NVML_SUCCESS);
    note("pid %d, among %u processes, the first %u", getpid(), count, count ? processes->pid : 0);
    for (unsigned i = 0; i < count; i++)
        if (processes[i].pid == (unsigned)getpid())
            return processes[i].usedGpuMemory;
    give_up("NVML lists this process", __FILE__, __LINE__);
}

CASE(both_describe_one_gpu)
{
    nvmlDevice_t device = cuda_device();
    char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE], cuda_name[sizeof name];
    int major, minor, cuda_major, cuda_count;
    unsigned count;

    NVML(nvmlDeviceGetCount(&count));
    OK(cuDeviceGetCount(&cuda_count));
    EQUAL(count, cuda_count);
    NVML(nvmlDeviceGetName(device, name, sizeof name));
    OK(cuDeviceGetName(cuda_name, sizeof cuda_name, 0));
    CHECK(strcmp(name, cuda_name) == 0);
    NVML(nvmlDeviceGetCudaComputeCapability(device, &major, &minor));
    OK(cuDeviceGetAttribute(&cuda_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    EQUAL(major, cuda_major);
}

CASE(sensors_answer)
{
    nvmlDevice_t device = cuda_device();
    nvmlGpuFabricInfoV_t fabric = {.version = nvmlGpuFabricInfo_v2};
    nvmlUtilization_t rates = {101, 101};
    unsigned celsius = 0, milliwatts = 0, megahertz = 0;

    NVML(nvmlDeviceGetUtilizationRates(device, &rates));
    NVML(nvmlDeviceGetTemperature(device, NVML_TEMPERATURE_GPU, &celsius));
    NVML(nvmlDeviceGetPowerUsage(device, &milliwatts));
    NVML(nvmlDeviceGetClockInfo(device, NVML_CLOCK_SM, &megahertz));
    NVML(nvmlDeviceGetGpuFabricInfoV(device, &fabric));
    CHECK(rates.gpu <= 100 && celsius && milliwatts && megahertz);
}

CASE(an_allocation_counts_for_this_process)
{
    nvmlDevice_t device = cuda_device();
    unsigned long long before = own_memory(device);
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};

    device_new(256 * MIB);
    EQUAL((own_memory(device) - before) / (64 * MIB), 4);
    NVML(nvmlDeviceGetMemoryInfo_v2(device, &memory));
    CHECK(memory.used >= before + 256 * MIB);
    EQUAL(memory.reserved + memory.used + memory.free, memory.total);
}

CASE(a_forked_child_can_ask)
{
    nvmlDevice_t device = cuda_device();
    nvmlMemory_t memory;
    int status;

    skip_unless_vgpu();
    pid_t child = fork();
    if (child == 0)
        _exit(nvmlInit() || nvmlDeviceGetMemoryInfo(device, &memory));
    MUST(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
    NVML(nvmlDeviceGetMemoryInfo(device, &memory));
}

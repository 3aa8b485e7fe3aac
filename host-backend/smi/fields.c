/* SPDX-License-Identifier: MIT */
/* What can be asked, under nvidia-smi's names and in its units. */
#include <limits.h>

#include "host-backend/common/error.h"
#include "host-backend/smi/smi.h"

#define READER(name)                                                                               \
    static char *name(G_GNUC_UNUSED const SmiSubject *subject, G_GNUC_UNUSED const SmiField *field)

static char *decimal(nvmlReturn_t status, const unsigned *value)
{
    return status ? NULL : g_strdup_printf("%u", *value);
}

static char *mebibytes(unsigned long long bytes)
{
    return g_strdup_printf("%llu", bytes >> 20);
}

static char *enablement(nvmlReturn_t status, const unsigned *value)
{
    return status ? NULL : g_strdup(*value ? "Enabled" : "Disabled");
}

READER(number)
{
    unsigned value;

    return decimal(field->number(subject->device, &value), &value);
}

READER(switched)
{
    unsigned value;

    return enablement(field->number(subject->device, &value), &value);
}

READER(watts)
{
    unsigned milliwatts;

    if (field->number(subject->device, &milliwatts))
        return NULL;
    return g_strdup_printf("%.2f", milliwatts / 1000.0);
}

READER(text)
{
    char value[NVML_DEVICE_NAME_V2_BUFFER_SIZE];

    return field->text(subject->device, value, sizeof value) ? NULL : vgpu_printable(value);
}

READER(timestamp)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *seconds = g_date_time_format(now, "%Y/%m/%d %H:%M:%S");

    return g_strdup_printf("%s.%03d", seconds, g_date_time_get_microsecond(now) / 1000);
}

READER(gpu_count)
{
    unsigned count;

    return decimal(nvmlDeviceGetCount(&count), &count);
}

READER(driver_version)
{
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];

    return nvmlSystemGetDriverVersion(version, sizeof version) ? NULL : vgpu_printable(version);
}

READER(cuda_version)
{
    int version;

    if (nvmlSystemGetCudaDriverVersion(&version))
        return NULL;
    return g_strdup_printf("%d.%d", NVML_CUDA_DRIVER_VERSION_MAJOR(version),
                           NVML_CUDA_DRIVER_VERSION_MINOR(version));
}

READER(bus_id)
{
    nvmlPciInfo_t pci;

    return nvmlDeviceGetPciInfo(subject->device, &pci) ? NULL : vgpu_printable(pci.busId);
}

READER(capability)
{
    int major, minor;

    if (nvmlDeviceGetCudaComputeCapability(subject->device, &major, &minor))
        return NULL;
    return g_strdup_printf("%d.%d", major, minor);
}

READER(compute_mode)
{
    static const char *const names[] = {"Default", "Exclusive_Thread", "Prohibited",
                                        "Exclusive_Process"};
    nvmlComputeMode_t mode;

    if (nvmlDeviceGetComputeMode(subject->device, &mode) || mode >= G_N_ELEMENTS(names))
        return NULL;
    return g_strdup(names[mode]);
}

READER(mig_mode)
{
    unsigned current, pending;

    return enablement(nvmlDeviceGetMigMode(subject->device, &current, &pending), &current);
}

READER(performance_state)
{
    nvmlPstates_t state;

    if (nvmlDeviceGetPerformanceState(subject->device, &state))
        return NULL;
    return g_strdup_printf("P%u", state);
}

READER(memory)
{
    nvmlMemory_v2_t sizes = {.version = nvmlMemory_v2};
    nvmlMemory_t older;

    if (nvmlDeviceGetMemoryInfo_v2(subject->device, &sizes)) {
        if (nvmlDeviceGetMemoryInfo(subject->device, &older))
            return NULL;
        sizes = (nvmlMemory_v2_t){.total = older.total, .free = older.free, .used = older.used};
    }
    return mebibytes(G_STRUCT_MEMBER(unsigned long long, &sizes, field->which));
}

READER(utilization)
{
    nvmlUtilization_t rates;

    return decimal(nvmlDeviceGetUtilizationRates(subject->device, &rates),
                   G_STRUCT_MEMBER_P(&rates, field->which));
}

READER(temperature)
{
    unsigned value;

    return decimal(nvmlDeviceGetTemperature(subject->device, NVML_TEMPERATURE_GPU, &value), &value);
}

READER(clock_now)
{
    unsigned value;

    return decimal(nvmlDeviceGetClockInfo(subject->device, field->which, &value), &value);
}

READER(clock_max)
{
    unsigned value;

    return decimal(nvmlDeviceGetMaxClockInfo(subject->device, field->which, &value), &value);
}

READER(process_id)
{
    return decimal(NVML_SUCCESS, &subject->process.pid);
}

READER(process_name)
{
    char name[PATH_MAX];

    if (nvmlSystemGetProcessName(subject->process.pid, name, sizeof name))
        return NULL;
    return vgpu_printable(name);
}

READER(process_memory)
{
    unsigned long long bytes = subject->process.usedGpuMemory;

    return bytes == (unsigned long long)NVML_VALUE_NOT_AVAILABLE ? NULL : mebibytes(bytes);
}

const SmiField smi_gpu_fields[] = {
    {"timestamp", .read = timestamp},
    {"driver_version", .read = driver_version},
    {"cuda_version", .read = cuda_version},
    {"count", .read = gpu_count},
    {"index", .read = number, .number = nvmlDeviceGetIndex},
    {"name gpu_name", .read = text, .text = nvmlDeviceGetName},
    {"uuid gpu_uuid", .read = text, .text = nvmlDeviceGetUUID},
    {"serial gpu_serial", .read = text, .text = nvmlDeviceGetSerial},
    {"vbios_version", .read = text, .text = nvmlDeviceGetVbiosVersion},
    {"pci.bus_id gpu_bus_id", .read = bus_id},
    {"pcie.link.gen.current", .read = number, .number = nvmlDeviceGetCurrPcieLinkGeneration},
    {"pcie.link.gen.max", .read = number, .number = nvmlDeviceGetMaxPcieLinkGeneration},
    {"pcie.link.width.current", .read = number, .number = nvmlDeviceGetCurrPcieLinkWidth},
    {"pcie.link.width.max", .read = number, .number = nvmlDeviceGetMaxPcieLinkWidth},
    {"compute_cap", .read = capability},
    {"compute_mode", .read = compute_mode},
    {"persistence_mode", .read = switched, .number = nvmlDeviceGetPersistenceMode},
    {"display_active", .read = switched, .number = nvmlDeviceGetDisplayActive},
    {"mig.mode.current", .read = mig_mode},
    {"pstate", .read = performance_state},
    {"memory.total", "MiB", memory, .which = offsetof(nvmlMemory_v2_t, total)},
    {"memory.reserved", "MiB", memory, .which = offsetof(nvmlMemory_v2_t, reserved)},
    {"memory.used", "MiB", memory, .which = offsetof(nvmlMemory_v2_t, used)},
    {"memory.free", "MiB", memory, .which = offsetof(nvmlMemory_v2_t, free)},
    {"utilization.gpu", "%", utilization, .which = offsetof(nvmlUtilization_t, gpu)},
    {"utilization.memory", "%", utilization, .which = offsetof(nvmlUtilization_t, memory)},
    {"temperature.gpu", .read = temperature},
    {"fan.speed", "%", number, .number = nvmlDeviceGetFanSpeed},
    {"power.draw", "W", watts, .number = nvmlDeviceGetPowerUsage},
    {"power.limit", "W", watts, .number = nvmlDeviceGetPowerManagementLimit},
    {"power.default_limit", "W", watts, .number = nvmlDeviceGetPowerManagementDefaultLimit},
    {"enforced.power.limit", "W", watts, .number = nvmlDeviceGetEnforcedPowerLimit},
    {"clocks.current.graphics clocks.gr", "MHz", clock_now, .which = NVML_CLOCK_GRAPHICS},
    {"clocks.current.sm clocks.sm", "MHz", clock_now, .which = NVML_CLOCK_SM},
    {"clocks.current.memory clocks.mem", "MHz", clock_now, .which = NVML_CLOCK_MEM},
    {"clocks.max.graphics clocks.max.gr", "MHz", clock_max, .which = NVML_CLOCK_GRAPHICS},
    {"clocks.max.sm", "MHz", clock_max, .which = NVML_CLOCK_SM},
    {"clocks.max.memory clocks.max.mem", "MHz", clock_max, .which = NVML_CLOCK_MEM},
    {0},
};

const SmiField smi_process_fields[] = {
    {"timestamp", .read = timestamp},
    {"gpu_name", .read = text, .text = nvmlDeviceGetName},
    {"gpu_uuid", .read = text, .text = nvmlDeviceGetUUID},
    {"gpu_bus_id", .read = bus_id},
    {"pid", .read = process_id},
    {"process_name name", .read = process_name},
    {"used_gpu_memory used_memory", "MiB", .read = process_memory},
    {0},
};

const SmiField *smi_find_field(const SmiField *table, const char *name)
{
    for (const SmiField *field = table; field->names; field++) {
        g_auto(GStrv) names = g_strsplit(field->names, " ", -1);

        if (g_strv_contains((const char *const *)names, name))
            return field;
    }
    return NULL;
}

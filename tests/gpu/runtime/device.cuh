/* SPDX-License-Identifier: MIT */
/* Devices, contexts, errors and versions. */
#include <thread>

#include <cudaTypedefs.h>

static CUcontext current_context()
{
    CUcontext context;

    OK(cuCtxGetCurrent(&context));
    return context;
}

static bool primary_is_active()
{
    unsigned flags;
    int active;

    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

static int current_device()
{
    int device;

    OK(cudaGetDevice(&device));
    return device;
}

/* Runs a kernel in the current context, and returns what device_counter holds there. */
static int counter_in_this_context()
{
    Buffer seen;

    use_globals<<<1, 1>>>(seen);
    return seen.read()[0];
}

template <typename Work> static void on_another_thread(Work work)
{
    std::thread([&] {
        try {
            work();
        } catch (const Abandoned &) {
        }
    }).join();
}

CHILD_CASE(fresh_process)
{
    cudaDeviceProp properties;
    unsigned flags;
    int count;

    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDeviceProperties(&properties, 0));
    OK(cudaGetDeviceFlags(&flags));
    EQUAL(flags, cudaDeviceMapHost);
    EQUAL(current_device(), 0);
    EQUAL(attribute(cudaDevAttrWarpSize), 32);
    TRUE(!primary_is_active());

    OK(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    TRUE(primary_is_active() && !current_context());
    OK(cudaFree(nullptr));
    TRUE(current_context());
    OK(cudaGetDeviceFlags(&flags));
    EQUAL(flags, cudaDeviceMapHost | cudaDeviceScheduleYield);
}

CASE(device_context_is_made_on_demand)
{
    run_child("fresh_process");
}

CASE(device_properties_are_its_attributes)
{
    cudaDeviceProp has;
    size_t available, total;
    char name[256];

    OK(cudaGetDeviceProperties(&has, 0));
    OK(cuDeviceGetName(name, sizeof(name), 0));
    OK(cudaMemGetInfo(&available, &total));
    TRUE(!strcmp(has.name, name));
    EQUAL(has.totalGlobalMem, total);
    EQUAL(has.major, attribute(cudaDevAttrComputeCapabilityMajor));
    EQUAL(has.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
    EQUAL(has.maxThreadsDim[2], attribute(cudaDevAttrMaxBlockDimZ));
    EQUAL(has.maxGridSize[0], attribute(cudaDevAttrMaxGridDimX));
    EQUAL(has.memPitch, attribute(cudaDevAttrMaxPitch));
    EQUAL(has.sharedMemPerBlockOptin, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EQUAL(has.maxTexture3DAlt[1], attribute(cudaDevAttrMaxTexture3DHeightAlt));
#if CUDART_VERSION < 13000
    EQUAL(has.clockRate, attribute(cudaDevAttrClockRate));
#else
    EQUAL(has.gpuPciDeviceID, attribute(cudaDevAttrGpuPciDeviceId));
#endif
    FAILS(cudaGetDeviceProperties(&has, 99), cudaErrorInvalidDevice);
    FAILS(cudaGetDeviceProperties(nullptr, 0), cudaErrorInvalidValue);
}

CASE(device_is_found)
{
    cudaDeviceProp wanted = {};
    char bus[32];
    int device = -1, list[] = {0, 99};

    wanted.major = 3;
    OK(cudaChooseDevice(&device, &wanted));
    EQUAL(device, 0);
    device = -1;
    OK(cudaDeviceGetPCIBusId(bus, sizeof(bus), 0));
    OK(cudaDeviceGetByPCIBusId(&device, bus));
    EQUAL(device, 0);
    FAILS(cudaSetDevice(-1), cudaErrorInvalidDevice);
    FAILS(cudaSetValidDevices(list + 1, 1), cudaErrorInvalidDevice);
    FAILS(cudaDeviceGetAttribute(&device, cudaDevAttrWarpSize, 99), cudaErrorInvalidDevice);
}

CASE(device_flags_and_limits)
{
    unsigned flags;
    size_t stack;
    cudaFuncCache cache;

    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
    OK(cudaGetDeviceFlags(&flags));
    EQUAL(flags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
    FAILS(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield),
          cudaErrorInvalidValue);
    OK(cudaSetDeviceFlags(cudaDeviceScheduleAuto));

    OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    EQUAL(stack, 2048);
    OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    OK(cudaDeviceGetCacheConfig(&cache));
    EQUAL(cache, cudaFuncCachePreferL1);
    OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
}

CASE(device_reset_starts_anew_on_every_thread)
{
    int changed = 1000;

    OK(cudaMemcpyToSymbol(device_counter, &changed, sizeof(changed)));
    on_another_thread([] {
        OK(cudaSetDevice(0));
        on_another_thread([] {
            OK(cudaDeviceReset()); /* this thread has no context yet, so nothing happens */
            TRUE(primary_is_active());
            OK(cudaSetDevice(0));
            OK(cudaDeviceReset());
        });
        TRUE(!primary_is_active());
        EQUAL(current_device(), 0);
        EQUAL(counter_in_this_context(), DEVICE_COUNTER_START);
    });
    EQUAL(counter_in_this_context(), DEVICE_COUNTER_START);
}

CASE(device_reset_through_the_driver)
{
    int changed = 1000;

    OK(cudaMemcpyToSymbol(device_counter, &changed, sizeof(changed)));
    OK(cuDevicePrimaryCtxReset(0));
    EQUAL(counter_in_this_context(), DEVICE_COUNTER_START);
}

CASE(device_context_of_the_program_is_used)
{
    CUcontext own;
    unsigned flags;
    int changed = 1000;

    OK(cudaMemcpyToSymbol(device_counter, &changed, sizeof(changed)));
    OK(cuCtxCreate(&own, nullptr, CU_CTX_SCHED_YIELD, 0));
    OK(cudaGetDeviceFlags(&flags));
    EQUAL(flags & cudaDeviceScheduleMask, cudaDeviceScheduleYield);
    EQUAL(counter_in_this_context(), DEVICE_COUNTER_START);
    EQUAL(current_device(), 0);
    TRUE(current_context() == own);
    OK(cuCtxDestroy(own));
    OK(cudaMemcpyFromSymbol(&changed, device_counter, sizeof(changed)));
    EQUAL(changed, 1000);
}

CHILD_CASE(shared_primary)
{
    CUcontext primary;

    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    Buffer kept(counting(3));
    OK(cuDevicePrimaryCtxRelease(0));
    TRUE(kept.read() == counting(3));
}

CASE(device_context_outlives_the_programs_reference)
{
    run_child("shared_primary");
}

SIMULATOR_CASE(device_choice_belongs_to_the_thread)
{
    Buffer here(counting(8));
    int possible;

    OK(cudaSetDevice(1));
    EQUAL(current_device(), 1);
    on_another_thread([] { EQUAL(current_device(), 0); });
    {
        Buffer there(8);
        cudaPointerAttributes where;

        OK(cudaPointerGetAttributes(&where, there));
        EQUAL(where.device, 1);
        OK(cudaDeviceCanAccessPeer(&possible, 1, 0));
        EQUAL(possible, 1);
        OK(cudaDeviceEnablePeerAccess(0, 0));
        FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
        OK(cudaMemcpyPeer(there, 1, here, 0, here.bytes));
        TRUE(there.read() == counting(8));
        OK(cudaDeviceDisablePeerAccess(0));
    }
    OK(cudaSetDevice(0));
}

SIMULATOR_CASE(device_by_default_is_the_first_valid_one)
{
    int second = 1;

    OK(cudaSetValidDevices(&second, 1));
    on_another_thread([] {
        OK(cudaFree(nullptr));
        EQUAL(current_device(), 1);
        OK(cudaSetDevice(0));
        OK(cuCtxSetCurrent(nullptr));
        OK(cudaFree(nullptr));
        EQUAL(current_device(), 0);
    });
    OK(cudaSetValidDevices(nullptr, 0));
}

CASE(error_stays_until_it_is_taken)
{
    EQUAL(cudaSetDevice(99), cudaErrorInvalidDevice);
    OK(cudaDeviceSynchronize());
    on_another_thread([] { OK(cudaPeekAtLastError()); });
    EQUAL(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    EQUAL(cudaMalloc(nullptr, 1), cudaErrorInvalidValue);
    EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
    OK(cudaGetLastError());
}

CHILD_CASE(faulting)
{
    void *memory;

    fault<<<1, 1>>>();
    FAILS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    FAILS(cudaMalloc(&memory, 1), cudaErrorIllegalAddress);
    empty<<<1, 1>>>();
    EQUAL(cudaGetLastError(), cudaErrorIllegalAddress);
}

SIMULATOR_CASE(error_of_a_fault_is_sticky)
{
    run_child("faulting");
}

CASE(error_names_and_texts)
{
    TRUE(!strcmp(cudaGetErrorName(cudaSuccess), "cudaSuccess"));
    TRUE(!strcmp(cudaGetErrorName(cudaErrorInvalidSymbol), "cudaErrorInvalidSymbol"));
    TRUE(strstr(cudaGetErrorString(cudaErrorInvalidPitchValue), "invalid pitch"));
    TRUE(!strcmp(cudaGetErrorString((cudaError_t)11), "unrecognized error code"));
}

CASE(version_and_entry_points)
{
    cudaDriverEntryPointQueryResult result;
    PFN_cuCtxGetCurrent_v4000 get_current = nullptr;
    CUcontext context;
    int runtime, driver;

    OK(cudaRuntimeGetVersion(&runtime));
    OK(cudaDriverGetVersion(&driver));
    EQUAL(runtime / 1000, CUDART_VERSION / 1000);
    TRUE(driver / 1000 >= 13);
    OK(cudaFree(nullptr));
    OK(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_current, 12000,
                                        cudaEnableDefault, &result));
    OK(result);
    OK(get_current(&context));
    TRUE(context == current_context());
    OK(cudaGetDriverEntryPointByVersion("cuNothing", (void **)&get_current, 12000,
                                        cudaEnableDefault, &result));
    EQUAL(result, cudaDriverEntryPointSymbolNotFound);
    TRUE(!get_current);
}

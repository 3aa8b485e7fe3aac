/* SPDX-License-Identifier: MIT */
/* Symbols, libraries, and device code that comes and goes. */
#include <dlfcn.h>

/* nvcc's own code includes this again, with the guard undone. */
namespace fatbin
{
#include <fatbinary_section.h>
}

CASE(symbol_copies)
{
    const Ints table = counting(TABLE_LENGTH), zeroes(TABLE_LENGTH);
    Buffer source(Ints{100}), out;
    Stream stream;
    void *address;
    size_t size;
    int value;

    OK(cudaGetSymbolSize(&size, constant_table));
    EQUAL(size, sizeof(constant_table));
    OK(cudaMemcpyToSymbol(constant_table, table.data(), size));
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpyToSymbolAsync(device_counter, source, 4, 0, cudaMemcpyDeviceToDevice, stream));
    use_globals<<<1, 1, 0, stream>>>(out);
    OK(cudaMemcpyFromSymbolAsync(&value, constant_table, 4, 8, cudaMemcpyDefault, stream));
    OK(cudaStreamSynchronize(stream));
    EQUAL(value, 3);
    OK(cudaGetSymbolAddress(&address, device_counter));
    EQUAL(download(address, 1)[0], 100 + TABLE_LENGTH * (TABLE_LENGTH + 1) / 2);

    FAILS(cudaMemcpyToSymbol(constant_table, table.data(), size, 4), cudaErrorInvalidValue);
    FAILS(cudaMemcpyToSymbol(device_counter, &value, 4, 0, cudaMemcpyDeviceToHost),
          cudaErrorInvalidMemcpyDirection);
    FAILS(cudaGetSymbolAddress(&address, value), cudaErrorInvalidSymbol);
    OK(cudaMemcpyToSymbol(constant_table, zeroes.data(), size));
}

CHILD_CASE(managed_variable)
{
    void *address;
    int copied;

    EQUAL(managed_counter, MANAGED_COUNTER_START);
    managed_counter = 50;
    add_to_managed<<<1, 3>>>(2);
    OK(cudaDeviceSynchronize());
    EQUAL(managed_counter, 56);
    OK(cudaGetSymbolAddress(&address, managed_counter));
    TRUE(address == &managed_counter);
    OK(cudaMemcpyFromSymbol(&copied, managed_counter, sizeof(copied)));
    EQUAL(copied, 56);
}

CASE(symbol_that_is_managed_starts_the_runtime)
{
    run_child("managed_variable");
}

static const char library_ptx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 device_counter = 7;
.visible .entry increment(.param .u64 counter)
{
    .reg .u64 %address;
    ld.param.u64 %address, [counter];
    red.add.u32 [%address], 1;
    ret;
}
)";

CASE(library_from_ptx)
{
    Owned<cudaLibrary_t, cudaLibraryUnload> library;
    cudaKernel_t kernel, absent;
    cudaFuncAttributes has;
    void *counter, *argument = &counter;
    size_t size;

    OK(cudaLibraryLoadData(library.out(), library_ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cudaLibraryGetKernel(&kernel, library, "increment"));
    FAILS(cudaLibraryGetKernel(&absent, library, "absent"), cudaErrorSymbolNotFound);
    OK(cudaLibraryGetGlobal(&counter, &size, library, "device_counter"));
    EQUAL(size, sizeof(int));
    OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000,
                                       0));
    OK(cudaFuncGetAttributes(&has, (const void *)kernel));
    EQUAL(has.maxDynamicSharedSizeBytes, 60000);
    OK(cudaLaunchKernel((const void *)kernel, 2, 10, &argument, 60000));
    EQUAL(download(counter, 1)[0], 27);
}

CASE(library_is_opened_and_closed)
{
    std::string program = program_path();
    std::string path = program.substr(0, program.rfind('/')) + "/runtime-plugin.so";
    Buffer number;

    for (int round = 1; round <= 3; round++) {
        void *plugin = dlopen(path.c_str(), RTLD_NOW);

        OK(!plugin && printf("  %s\n", dlerror()));
        auto run = (cudaError_t(*)(int *, int))dlsym(plugin, "plugin_append");
        OK(run(number, round));
        OK(cudaDeviceSynchronize());
        OK(dlclose(plugin));
        TRUE(!dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD));
    }
    append_digit<<<1, 1>>>(number, 4);
    EQUAL(number.read()[0], 1234);
}

extern "C" {
void **__cudaRegisterFatBinary(void *);
void __cudaRegisterFunction(void **, const char *, char *, const char *, int, uint3 *, uint3 *,
                            dim3 *, dim3 *, int *);
void __cudaUnregisterFatBinary(void **);
}

/* An inline kernel is registered by each binary that has it. Here the copies can be told apart. */
SIMULATOR_CASE(library_that_closes_leaves_a_shared_kernel)
{
    static const char host_function = 0;
    fatbin::__fatBinC_Wrapper_t image = {FATBINC_MAGIC, FATBINC_VERSION,
                                         (const unsigned long long *)library_ptx};
    std::vector<void **> binaries;
    auto in_use = [] {
        const char *name;

        OK(cudaFuncGetName(&name, (const void *)&host_function));
        return std::string(name);
    };

    for (const char *name : {"empty", "narrow", "fault"}) {
        binaries.push_back(__cudaRegisterFatBinary(&image));
        __cudaRegisterFunction(binaries.back(), &host_function, nullptr, name, -1, nullptr, nullptr,
                               nullptr, nullptr, nullptr);
        TRUE(in_use() == "empty");
    }
    __cudaUnregisterFatBinary(binaries[1]);
    TRUE(in_use() == "empty");
    __cudaUnregisterFatBinary(binaries[0]);
    TRUE(in_use() == "fault");
    __cudaUnregisterFatBinary(binaries[2]);
}

CHILD_CASE(exiting)
{
    static void *memory;

    /* Registered before the runtime starts, so it runs after the runtime's own handlers. */
    atexit([] {
        cudaError_t error = cudaFree(memory);

        printf("%s\n", !error || error == cudaErrorCudartUnloading ? "done" : "failed");
    });
    OK(cudaMalloc(&memory, 4));
    spin<<<1, 1>>>(1);
}

CASE(library_works_or_declines_during_exit)
{
    TRUE(run_child("exiting") == "done\n");
}

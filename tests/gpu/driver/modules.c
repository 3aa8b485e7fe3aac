/* SPDX-License-Identifier: MIT */
/* Modules, libraries, their variables, the compiler's logs and the linker. */
#include "tests/gpu/driver/harness.h"

#define PTX_HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
#define LOG_BYTES 4096

static const char broken_ptx[] = PTX_HEADER ".visible .entry broken() {\n nonsense;\n";

typedef struct Logs {
    char info[LOG_BYTES], error[LOG_BYTES];
    CUjit_option options[6];
    void *values[6];
} Logs;

enum {
    INFO_SIZE = 1,
    ERROR_SIZE = 3,
    WALL_TIME = 5
};

static void logs_init(Logs *logs)
{
    *logs = (Logs){
        .options = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                    CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_LOG_VERBOSE,
                    CU_JIT_WALL_TIME},
        .values = {logs->info, (void *)LOG_BYTES, logs->error, (void *)LOG_BYTES, (void *)1, NULL},
    };
}

static void check_error_log(const Logs *logs)
{
    size_t size = (unsigned)(uintptr_t)logs->values[ERROR_SIZE];

    CHECK(strstr(logs->error, "error") || strstr(logs->error, "fatal"));
    CHECK(size == strlen(logs->error) || size == strlen(logs->error) + 1);
    CHECK(logs->values[ERROR_SIZE - 1] == logs->error);
}

static CUlibrary library_new(const void *image)
{
    CUlibrary library;

    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

static CUkernel kernel_in(CUlibrary library, const char *name)
{
    CUkernel found;

    OK(cuLibraryGetKernel(&found, library, name));
    return found;
}

static void check_and_unload(CUmodule loaded)
{
    check_fill(function_in(loaded, "fill"));
    OK(cuModuleUnload(loaded));
}

/* The image is overwritten before its first use: the load must have taken a copy. */
static void load_in_every_way(Image image)
{
    char *copy = memcpy(pageable_new(image.size + 1), image.start, image.size);
    CUlibrary from_memory = library_new(copy), from_file;
    CUmodule loaded;

    OK(cuModuleLoadData(&loaded, copy));
    memset(copy, 0, image.size);
    check_and_unload(loaded);
    OK(cuModuleLoad(&loaded, file_with(image)));
    check_and_unload(loaded);
    check_fill((CUfunction)kernel_in(from_memory, "fill"));
    OK(cuLibraryUnload(from_memory));
    OK(cuLibraryLoadFromFile(&from_file, file_with(image), NULL, NULL, 0, NULL, NULL, 0));
    check_fill((CUfunction)kernel_in(from_file, "fill"));
    OK(cuLibraryUnload(from_file));
}

CASE(module_from_ptx)
{
    load_in_every_way(ptx);
}

CASE(module_from_cubin)
{
    load_in_every_way(cubin);
}

CASE(module_from_fatbin)
{
    CUmodule loaded;

    load_in_every_way(fatbin);
    OK(cuModuleLoadFatBinary(&loaded, fatbin.start));
    check_and_unload(loaded);
}

CASE(module_larger_than_a_ring)
{
    char *text = memset(pageable_new(2 * MIB + ptx.size + 1), '\n', 2 * MIB);
    CUmodule loaded;

    memcpy(text + 2 * MIB, ptx.start, ptx.size);
    OK(cuModuleLoadData(&loaded, text));
    check_and_unload(loaded);
}

CASE(module_errors)
{
    static const char junk[256] = "\x01\x02 this is no image";
    CUfunction function;
    CUdeviceptr address;
    CUmodule loaded;

    GIVES(NOT_FOUND, cuModuleGetFunction(&function, module, "missing"));
    GIVES(NOT_FOUND, cuModuleGetGlobal(&address, NULL, module, "missing"));
    GIVES(FILE_NOT_FOUND, cuModuleLoad(&loaded, "/nonexistent/kernels.cubin"));
    GIVES(INVALID_VALUE, cuModuleLoadData(&loaded, NULL));
    GIVES(INVALID_IMAGE, cuModuleLoadData(&loaded, junk));
    GIVES(INVALID_PTX, cuModuleLoadData(&loaded, broken_ptx));
}

CASE(module_jit_logs)
{
    CUmodule loaded;
    Logs logs;

    logs_init(&logs);
    GIVES(INVALID_PTX,
          cuModuleLoadDataEx(&loaded, broken_ptx, LENGTH(logs.options), logs.options, logs.values));
    check_error_log(&logs);

    logs_init(&logs);
    OK(cuModuleLoadDataEx(&loaded, ptx.start, LENGTH(logs.options), logs.options, logs.values));
    EQUAL(logs.error[0], '\0');
    CHECK((unsigned)(uintptr_t)logs.values[INFO_SIZE] <= strlen(logs.info) + 1);
    check_and_unload(loaded);
}

CASE(module_lists_its_functions)
{
    CUfunction functions[64], fill = kernel("fill");
    unsigned count, found = 0;
    const char *name;
    CUmodule owner;

    CHECK(kernel("fill") == fill);
    OK(cuModuleGetFunctionCount(&count, module));
    MUST(count > 1 && count <= LENGTH(functions));
    OK(cuModuleEnumerateFunctions(functions, count, module));
    for (unsigned i = 0; i < count; i++)
        found += functions[i] == fill;
    EQUAL(found, 1);
    OK(cuFuncGetName(&name, fill));
    CHECK(strcmp(name, "fill") == 0);
    OK(cuFuncGetModule(&owner, fill));
    CHECK(owner == module);
}

CASE(module_variables_are_its_own)
{
    int table[TABLE_LENGTH] = {1, [TABLE_LENGTH - 1] = 20};
    CUdeviceptr address, out = device_new(sizeof(int));
    CUmodule own;
    size_t size;

    OK(cuModuleLoadData(&own, fatbin.start));
    OK(cuModuleGetGlobal(&address, &size, own, "constant_table"));
    EQUAL(size, sizeof table);
    OK(cuMemcpyHtoD(address, table, sizeof table));
    OK(cuLaunchKernel(function_in(own, "use_globals"), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out},
                      NULL));
    EQUAL(read_int(out), DEVICE_COUNTER_START + 21);
    OK(cuModuleGetGlobal(&address, NULL, own, "device_counter"));
    EQUAL(read_int(address), DEVICE_COUNTER_START + 21);
    OK(cuModuleGetGlobal(&address, NULL, module, "device_counter"));
    EQUAL(read_int(address), DEVICE_COUNTER_START);
    OK(cuModuleUnload(own));
}

static void check_managed_counter(CUdeviceptr address, CUfunction add)
{
    volatile int *counter = (int *)address;

    EQUAL(*counter, MANAGED_COUNTER_START);
    for (int round = 1; round <= 2; round++) {
        *counter = 100 * round;
        OK(cuLaunchKernel(add, 1, 1, 1, 4, 1, 1, 0, NULL, (void *[]){&round}, NULL));
        OK(cuCtxSynchronize());
        EQUAL(*counter, 104 * round);
    }
    EQUAL(read_int(address), 208);
}

CASE(module_managed_variable)
{
    CUdeviceptr address;
    CUmodule own;

    OK(cuModuleLoadData(&own, fatbin.start));
    OK(cuModuleGetGlobal(&address, NULL, own, "managed_counter"));
    check_managed_counter(address, function_in(own, "add_to_managed"));
    OK(cuModuleUnload(own));
}

CASE(library_managed_variable)
{
    CUlibrary library = library_new(fatbin.start);
    CUdeviceptr address;
    size_t size;

    OK(cuLibraryGetManaged(&address, &size, library, "managed_counter"));
    EQUAL(size, sizeof(int));
    check_managed_counter(address, (CUfunction)kernel_in(library, "add_to_managed"));
    OK(cuLibraryUnload(library));
}

CASE(library_kernels)
{
    CUlibrary library = library_new(fatbin.start), owner;
    CUkernel fill = kernel_in(library, "fill"), kernels[64];
    unsigned count, found = 0;
    size_t offset, size;
    CUfunction function;
    const char *name;
    CUmodule inside;

    OK(cuKernelGetName(&name, fill));
    CHECK(strcmp(name, "fill") == 0);
    OK(cuKernelGetLibrary(&owner, fill));
    CHECK(owner == library);
    OK(cuKernelGetParamInfo(fill, 2, &offset, &size));
    CHECK(offset == 12 && size == 4);
    OK(cuLibraryGetKernelCount(&count, library));
    MUST(count <= LENGTH(kernels));
    OK(cuLibraryEnumerateKernels(kernels, count, library));
    for (unsigned i = 0; i < count; i++)
        found += kernels[i] == fill;
    EQUAL(found, 1);
    OK(cuKernelGetFunction(&function, fill));
    check_fill(function);
    OK(cuLibraryGetModule(&inside, library));
    CHECK(function_in(inside, "fill") == function);
    GIVES(NOT_FOUND, cuLibraryGetKernel(kernels, library, "missing"));
    OK(cuLibraryUnload(library));
}

CASE(library_serves_each_context)
{
    CUlibrary library = library_new(fatbin.start);
    CUkernel fill = kernel_in(library, "fill");
    CUdeviceptr counter;
    CUcontext other;

    check_fill((CUfunction)fill);
    OK(cuLibraryGetGlobal(&counter, NULL, library, "device_counter"));
    OK(cuMemsetD32(counter, 99, 1));
    other = context_new(0);
    check_fill((CUfunction)fill);
    OK(cuLibraryGetGlobal(&counter, NULL, library, "device_counter"));
    EQUAL(read_int(counter), DEVICE_COUNTER_START);
    OK(cuCtxDestroy(other));
    check_fill((CUfunction)fill);
    OK(cuLibraryUnload(library));
}

static CUmodule finish_link(CUlinkState link)
{
    CUmodule loaded;
    void *image;
    size_t size;

    OK(cuLinkComplete(link, &image, &size));
    OK(cuModuleLoadData(&loaded, memcpy(pageable_new(size), image, size)));
    OK(cuLinkDestroy(link));
    return loaded;
}

static CUresult link_text(CUlinkState link, const char *text)
{
    return cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, "text", 0, NULL,
                         NULL);
}

CASE(link_data_and_file)
{
    CUlinkState link;
    float milliseconds;
    Logs logs;

    logs_init(&logs);
    OK(cuLinkCreate(LENGTH(logs.options), logs.options, logs.values, &link));
    OK(link_text(link, ptx.start));
    check_and_unload(finish_link(link));
    CHECK(strstr(logs.info, "info"));
    memcpy(&milliseconds, &logs.values[WALL_TIME], sizeof milliseconds);
    CHECK(milliseconds > 0);

    OK(cuLinkCreate(0, NULL, NULL, &link));
    OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, file_with(ptx), 0, NULL, NULL));
    check_and_unload(finish_link(link));
}

CASE(link_errors_reach_its_log)
{
    CUlinkState link;
    Logs logs;

    logs_init(&logs);
    OK(cuLinkCreate(LENGTH(logs.options), logs.options, logs.values, &link));
    GIVES(INVALID_PTX, link_text(link, broken_ptx));
    check_error_log(&logs);
    GIVES(FILE_NOT_FOUND, cuLinkAddFile(link, CU_JIT_INPUT_PTX, "/nonexistent", 0, NULL, NULL));
    OK(cuLinkDestroy(link));
}

CASE(link_joins_two_inputs)
{
    CUdeviceptr out = device_new(sizeof(int));
    CUlinkState link;

    skip_if_simulated("the simulated driver does not read device code");
    OK(cuLinkCreate(0, NULL, NULL, &link));
    OK(link_text(link, PTX_HEADER ".visible .global .u32 answer = 42;\n"));
    OK(link_text(link, PTX_HEADER ".extern .global .u32 answer;\n"
                                  ".visible .entry fetch(.param .u64 out) {\n"
                                  " .reg .u64 address; .reg .u32 value;\n"
                                  " ld.param.u64 address, [out];\n"
                                  " ld.global.u32 value, [answer];\n"
                                  " st.u32 [address], value;\n ret;\n}\n"));
    OK(cuLaunchKernel(function_in(finish_link(link), "fetch"), 1, 1, 1, 1, 1, 1, 0, NULL,
                      (void *[]){&out}, NULL));
    EQUAL(read_int(out), 42);
}

/* SPDX-License-Identifier: MIT */
/* Modules and libraries. A library has a module in each context that uses it. */
#include "tests/fake/fake.h"
#include "tests/gpu/kernels.h"

struct CUmod_st {
    Object object;
    Variables variables;
    CUlibrary library;
    CUfunction functions[];
};

struct CUlib_st {
    Object object;
    int *managed;
    GSList *modules;
    CUfunction kernels[];
};

static int *variable_new(size_t size, int first, Memory memory, CUcontext context)
{
    int *variable = as_pointer(region_allocate(size, memory, context)->start);

    memset(variable, 0, size);
    *variable = first;
    return variable;
}

static int *managed_variable_new(CUcontext context)
{
    return variable_new(sizeof(int), MANAGED_COUNTER_START, MEMORY_MANAGED, context);
}

static void variable_free(const int *variable)
{
    region_remove(region_at((CUdeviceptr)variable));
}

static CUresult variable_answer(CUdeviceptr *address, size_t *size, const int *variable)
{
    VALID(address || size);
    ANSWER_IF_ASKED(address, (CUdeviceptr)variable);
    ANSWER_IF_ASKED(size, region_at((CUdeviceptr)variable)->size);
    return CUDA_SUCCESS;
}

static CUmodule module_new(CUcontext context, CUlibrary library)
{
    CUmodule module =
        object_new(KIND_MODULE, sizeof *module + n_builtins * sizeof(CUfunction), context);

    module->library = library;
    module->variables = (Variables){
        variable_new(sizeof(int), DEVICE_COUNTER_START, MEMORY_VARIABLE, context),
        variable_new(TABLE_LENGTH * sizeof(int), 0, MEMORY_VARIABLE, context),
        library ? library->managed : managed_variable_new(context),
    };
    for (unsigned i = 0; i < n_builtins; i++) {
        CUfunction function = function_new(KIND_FUNCTION, &builtins[i], module);

        function->variables = &module->variables;
        function->context = context;
        function->kernel = library ? library->kernels[i] : NULL;
        module->functions[i] = function;
    }
    return module;
}

static void module_destroy(CUmodule module)
{
    CUcontext context = module->object.owner;

    context_drain(context);
    g_hash_table_remove(context->library_modules, module->library);
    object_destroy(module);
    object_destroy_owned(module);
    variable_free(module->variables.counter);
    variable_free(module->variables.table);
    if (!module->library)
        variable_free(module->variables.managed);
}

static CUmodule library_module(CUlibrary library, CUcontext context)
{
    CUmodule module = g_hash_table_lookup(context->library_modules, library);

    if (!module) {
        module = module_new(context, library);
        library->modules = g_slist_prepend(library->modules, module);
        g_hash_table_insert(context->library_modules, library, module);
    }
    return module;
}

/* Replaces a kernel with its function in a context. */
CUresult function_resolve(CUfunction *function, CUcontext context)
{
    if (object_is(*function, KIND_KERNEL)) {
        TRY(context_check(context));
        *function = library_module((*function)->object.owner, context)
                        ->functions[(*function)->builtin - builtins];
    }
    HANDLE(*function, KIND_FUNCTION);
    return CUDA_SUCCESS;
}

static CUresult find_function(CUfunction *out, CUfunction const *functions, const char *name)
{
    VALID(name);
    for (unsigned i = 0; i < n_builtins; i++)
        if (g_str_equal(builtins[i].name, name))
            return ANSWER(out, functions[i]);
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult list_functions(void *out, unsigned count, CUfunction const *functions)
{
    VALID(out);
    memcpy(out, functions, MIN(count, n_builtins) * sizeof(CUfunction));
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned n_options,
                            CUjit_option *options, void **values)
{
    ENTER_CONTEXT();
    TRY(image_check(image, n_options, options, values));
    return ANSWER(out, module_new(context, NULL));
}

CUresult cuModuleLoadData(CUmodule *out, const void *image)
{
    return cuModuleLoadDataEx(out, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *out, const void *image)
{
    return cuModuleLoadData(out, image);
}

CUresult cuModuleLoad(CUmodule *out, const char *path)
{
    g_autofree char *image = NULL;

    VALID(path);
    REQUIRE(g_file_get_contents(path, &image, NULL, NULL), FILE_NOT_FOUND);
    return cuModuleLoadData(out, image);
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER_CONTEXT();
    HANDLE(module, KIND_MODULE);
    REQUIRE(!module->library, NOT_PERMITTED);
    module_destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    ENTER();
    return ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name)
{
    ENTER_CONTEXT();
    HANDLE(module, KIND_MODULE);
    return find_function(out, module->functions, name);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    ENTER();
    HANDLE(module, KIND_MODULE);
    return ANSWER(count, n_builtins);
}

CUresult cuModuleEnumerateFunctions(CUfunction *out, unsigned count, CUmodule module)
{
    ENTER();
    HANDLE(module, KIND_MODULE);
    return list_functions(out, count, module->functions);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    ENTER_CONTEXT();
    HANDLE(module, KIND_MODULE);
    VALID(name);
    if (g_str_equal(name, "device_counter"))
        return variable_answer(address, size, module->variables.counter);
    if (g_str_equal(name, "constant_table"))
        return variable_answer(address, size, module->variables.table);
    REQUIRE(g_str_equal(name, "managed_counter"), NOT_FOUND);
    return variable_answer(address, size, module->variables.managed);
}

CUresult cuLibraryLoadData(CUlibrary *out, const void *image, CUjit_option *options, void **values,
                           unsigned n_options, CUlibraryOption *library_options,
                           void **library_values, unsigned n_library_options)
{
    CUlibrary library;

    ENTER();
    VALID(out && (!n_library_options || (library_options && library_values)));
    TRY(image_check(image, n_options, options, values));
    library = object_new(KIND_LIBRARY, sizeof *library + n_builtins * sizeof(CUfunction), NULL);
    library->managed = managed_variable_new(NULL);
    for (unsigned i = 0; i < n_builtins; i++)
        library->kernels[i] = function_new(KIND_KERNEL, &builtins[i], library);
    return ANSWER(out, library);
}

CUresult cuLibraryLoadFromFile(CUlibrary *out, const char *path, CUjit_option *options,
                               void **values, unsigned n_options, CUlibraryOption *library_options,
                               void **library_values, unsigned n_library_options)
{
    g_autofree char *image = NULL;

    VALID(path);
    REQUIRE(g_file_get_contents(path, &image, NULL, NULL), FILE_NOT_FOUND);
    return cuLibraryLoadData(out, image, options, values, n_options, library_options,
                             library_values, n_library_options);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER();
    HANDLE(library, KIND_LIBRARY);
    for (GSList *link = library->modules; link; link = link->next)
        if (object_is(link->data, KIND_MODULE) && ((CUmodule)link->data)->library == library)
            module_destroy(link->data);
    object_destroy(library);
    object_destroy_owned(library);
    variable_free(library->managed);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *out, CUlibrary library, const char *name)
{
    ENTER();
    HANDLE(library, KIND_LIBRARY);
    return find_function((CUfunction *)out, library->kernels, name);
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    ENTER();
    HANDLE(library, KIND_LIBRARY);
    return ANSWER(count, n_builtins);
}

CUresult cuLibraryEnumerateKernels(CUkernel *out, unsigned count, CUlibrary library)
{
    ENTER();
    HANDLE(library, KIND_LIBRARY);
    return list_functions(out, count, library->kernels);
}

CUresult cuLibraryGetModule(CUmodule *out, CUlibrary library)
{
    ENTER_CONTEXT();
    HANDLE(library, KIND_LIBRARY);
    return ANSWER(out, library_module(library, context));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    CUmodule module;

    TRY(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal(address, size, module, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name)
{
    ENTER();
    HANDLE(library, KIND_LIBRARY);
    VALID(name);
    REQUIRE(g_str_equal(name, "managed_counter"), NOT_FOUND);
    return variable_answer(address, size, library->managed);
}

CUresult cuKernelGetFunction(CUfunction *out, CUkernel kernel)
{
    CUfunction function = (CUfunction)kernel;

    ENTER_CONTEXT();
    HANDLE(kernel, KIND_KERNEL);
    TRY(function_resolve(&function, context));
    return ANSWER(out, function);
}

/* SPDX-License-Identifier: MIT */
#include "host-backend/worker/cuda/libraries.h"

#include <dlfcn.h>

#define MAX_MODULES 32
#define NEARBY_VERSIONS 2
/* The size and the alignment of cuDoubleComplex. A payload promises only 8. */
#define COMPLEX_BYTES 16

typedef struct Library {
    const VgpuModule *module;
    const char *soname;
    void (*load)(void *library);
    GOnce opened;
} Library;

static Library libraries[MAX_MODULES];

void vgpu_library_offer(const VgpuModule *module, const char *soname, void (*load)(void *library))
{
    g_assert(module->number < MAX_MODULES);
    libraries[module->number] = (Library){module, soname, load, G_ONCE_INIT};
}

/* Another major version of the library, if the host has one. */
static char *find_other_version(const char *soname)
{
    const char *version = strrchr(soname, '.') + 1;
    int major = (int)g_ascii_strtoll(version, NULL, 10);

    for (int other = major + NEARBY_VERSIONS; other >= major - NEARBY_VERSIONS; other--) {
        g_autofree char *name = g_strdup_printf("%.*s%d", (int)(version - soname), soname, other);

        if (other != major && dlopen(name, RTLD_LAZY))
            return g_strdup_printf("it has %s", name);
    }
    return NULL;
}

static void *open_library(void *data)
{
    Library *library = data;
    void *handle = dlopen(library->soname, RTLD_NOW);

    if (!handle) {
        g_autofree char *cause = g_strdup(dlerror());
        g_autofree char *other = find_other_version(library->soname);

        /* This reaches the guest's stderr. */
        g_printerr("vgpu: the program needs %s, and the host cannot load it (%s); install it "
                   "there, or name its folder in vgpud's --library-path\n",
                   library->soname, other ? other : cause);
        return NULL;
    }
    library->load(handle);
    return library;
}

const VgpuModule *vgpu_library_find(uint32_t number)
{
    Library *library = &libraries[number % MAX_MODULES];

    if (number >= MAX_MODULES || !library->module)
        return NULL;
    return g_once(&library->opened, open_library, library) ? library->module : NULL;
}

int32_t vgpu_library_lacks(uint32_t number, const char *function)
{
    static GMutex lock;
    static GSList *named;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (!g_slist_find(named, function)) {
        named = g_slist_prepend(named, (void *)function);
        g_printerr("vgpu: the program needs %s, which the host's %s lacks; upgrade it there\n",
                   function, libraries[number].soname);
    }
    return VGPU_STATUS_UNSUPPORTED;
}

void *vgpu_library_claim(VgpuReader *request, uint64_t count, size_t element_size)
{
    void *array = vgpu_claim(request, count, element_size);
    size_t size = count * element_size;

    if ((uintptr_t)array % COMPLEX_BYTES == 0 || size % COMPLEX_BYTES)
        return array;

    void *copy = vgpu_scratch(count, element_size);
    return copy ? memcpy(copy, array, size) : NULL;
}

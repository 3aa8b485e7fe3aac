/* SPDX-License-Identifier: MIT */
#include "host-backend/cli/elf-facts.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "host-backend/common/error.h"

typedef struct Scan {
    Elf *elf;
    VgpuElfFacts *facts;
    gboolean registers_kernels;
    gboolean imports_runtime;
    gboolean has_runtime_strings;
} Scan;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static void scan_dynamic(Scan *scan, const GElf_Shdr *header, Elf_Data *data)
{
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *name = elf_strptr(scan->elf, header->sh_link, entry.d_un.d_val);

        if (entry.d_tag == DT_NEEDED && name)
            g_ptr_array_add(scan->facts->needed, g_strdup(name));
        scan->facts->has_auditor |= entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT;
    }
}

static void scan_imports(Scan *scan, const GElf_Shdr *header, Elf_Data *data)
{
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(scan->elf, header->sh_link, symbol.st_name);

        if (name && symbol.st_shndx == SHN_UNDEF)
            scan->imports_runtime |= g_str_has_prefix(name, "__cuda") ||
                                     (g_str_has_prefix(name, "cuda") && g_ascii_isupper(name[4]));
    }
}

static gboolean contains(const Elf_Data *data, const char *text)
{
    return memmem(data->d_buf, data->d_size, text, strlen(text)) != NULL;
}

/* A stripped program without kernels shows its runtime only by the names that it holds. */
static void scan_strings(Scan *scan, const Elf_Data *data)
{
    gboolean names_driver = contains(data, "libcuda.so");

    scan->has_runtime_strings = names_driver && contains(data, "cudaErrorInsufficientDriver");
    scan->facts->names_gpu_library =
        names_driver || contains(data, "libcudart.so") || contains(data, "libOpenCL.so");
}

static void scan_section(Scan *scan, Elf_Scn *section, size_t names)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!gelf_getshdr(section, &header) || !data || !data->d_buf)
        return;

    const char *name = elf_strptr(scan->elf, names, header.sh_name);
    if (header.sh_type == SHT_DYNAMIC)
        scan_dynamic(scan, &header, data);
    else if (header.sh_type == SHT_DYNSYM)
        scan_imports(scan, &header, data);
    else if (g_strcmp0(name, ".interp") == 0 && !scan->facts->interpreter)
        scan->facts->interpreter = g_strndup(data->d_buf, data->d_size);
    else if (g_strcmp0(name, ".rodata") == 0)
        scan_strings(scan, data);
    else if (g_strcmp0(name, ".nvFatBinSegment") == 0)
        scan->registers_kernels = TRUE;
}

static VgpuElfFacts *scan_file(Elf *elf)
{
    GElf_Ehdr header;
    size_t names;
    if (!elf || !gelf_getehdr(elf, &header) || elf_getshdrstrndx(elf, &names) < 0 ||
        !elf_nextscn(elf, NULL))
        return NULL;

    VgpuElfFacts *facts = g_new(VgpuElfFacts, 1);
    *facts = (VgpuElfFacts){
        .machine = header.e_machine,
        .is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64,
        .is_loadable = header.e_type == ET_EXEC || header.e_type == ET_DYN,
        .needed = g_ptr_array_new_with_free_func(g_free),
    };

    Scan scan = {.elf = elf, .facts = facts};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        scan_section(&scan, section, names);
    facts->has_static_runtime =
        (scan.registers_kernels || scan.has_runtime_strings) && !scan.imports_runtime;
    return facts;
}

VgpuElfFacts *vgpu_elf_facts_read(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        vgpu_set_errno_error(error, "cannot read %s", path);
        return NULL;
    }

    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    VgpuElfFacts *facts = scan_file(elf);
    close(fd);
    if (!facts)
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "%s is cut short, or has no section table; copy or build it again", path);
    return facts;
}

void vgpu_elf_facts_free(VgpuElfFacts *facts)
{
    g_free(facts->interpreter);
    g_ptr_array_unref(facts->needed);
    g_free(facts);
}

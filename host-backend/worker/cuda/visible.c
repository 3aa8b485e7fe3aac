/* SPDX-License-Identifier: MIT */
/*
 * A guest's CUDA_VISIBLE_DEVICES. Ordinals turn up in many structures, and inside NVIDIA's own
 * libraries, so it is the driver that renumbers them: the worker starts again with the variable
 * set. It is set to UUIDs of devices that this worker has, so a guest can reach no other.
 */
#include "host-backend/worker/cuda/backend.h"

#define PREFIX_LENGTH strlen("GPU-")

static char *name_device(CUdevice device)
{
    CUuuid own = {0};
    CUuuid whole_gpu;

    DRIVER(cuDeviceGetUuid_v2, &own, device);

    bool is_instance =
        !DRIVER(cuDeviceGetUuid, &whole_gpu, device) && memcmp(&own, &whole_gpu, sizeof own) != 0;
    GString *name = g_string_new(is_instance ? "MIG" : "GPU");
    for (size_t i = 0; i < sizeof own.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);

        g_string_append_printf(name, "%s%02x", starts_group ? "-" : "", (uint8_t)own.bytes[i]);
    }
    return g_string_free(name, FALSE);
}

/* The device with that index, or the only one whose UUID starts so; else NULL. */
static char *find_device(const GPtrArray *names, const char *word)
{
    char *found = NULL;
    guint64 index;

    if (g_ascii_string_to_unsigned(word, 10, 0, G_MAXINT, &index, NULL))
        return index < names->len ? names->pdata[index] : NULL;
    for (guint i = 0; strlen(word) > PREFIX_LENGTH && i < names->len; i++) {
        if (g_ascii_strncasecmp(names->pdata[i], word, strlen(word)) != 0)
            continue;
        if (found)
            return NULL;
        found = names->pdata[i];
    }
    return found;
}

VgpuChoice vgpu_choose_devices(const char *list, GStrv *envp)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    bool in_order = true;
    int count = 0;
    char *name;

    DRIVER(cuDeviceGetCount, &count);
    for (CUdevice device = 0; device < count; device++)
        g_ptr_array_add(names, name_device(device));

    /* The list ends at the first word that names no device. */
    for (GStrv word = words; *word && (name = find_device(names, g_strstrip(*word))); word++) {
        if (g_ptr_array_find(chosen, name, NULL))
            return VGPU_CHOICE_NONE;
        in_order = in_order && name == names->pdata[chosen->len];
        g_ptr_array_add(chosen, name);
    }
    if (chosen->len == 0)
        return VGPU_CHOICE_NONE;
    if (in_order && chosen->len == names->len)
        return VGPU_CHOICE_ALL;

    g_ptr_array_add(chosen, NULL);
    g_autofree char *value = g_strjoinv(",", (GStrv)chosen->pdata);
    *envp = g_environ_setenv(*envp, "CUDA_VISIBLE_DEVICES", value, TRUE);
    return VGPU_CHOICE_SOME;
}

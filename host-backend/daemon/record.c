/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/record.h"

#include <unistd.h>

#define RECORD_VERSION 1
#define GROUP "process"
#define PRIVATE_FILE 0600
#define DECIMAL 10

static char *record_path(const char *dir, const VgpuProcess *process)
{
    return g_strdup_printf("%s/%d", dir, vgpu_process_pid(process));
}

void vgpu_record_write(const char *dir, const VgpuProcess *process, const VgpuRecord *record)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *identity = vgpu_process_identity(process);

    g_key_file_set_integer(file, GROUP, "version", RECORD_VERSION);
    g_key_file_set_string(file, GROUP, "identity", identity ? identity : "");
    g_key_file_set_string(file, GROUP, "role", record->tenant ? "worker" : "mps");
    if (record->tenant) {
        g_key_file_set_string(file, GROUP, "tenant", record->tenant);
        g_key_file_set_boolean(file, GROUP, "under-mps", record->under_mps);
    }

    /* No fsync: a record is of no use after a reboot. */
    g_autofree char *path = record_path(dir, process);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, PRIVATE_FILE, &error))
        g_warning("%s", error->message);
}

void vgpu_record_remove(const char *dir, const VgpuProcess *process)
{
    g_autofree char *path = record_path(dir, process);

    unlink(path);
}

/* Returns whether to keep the record. */
static gboolean adopt(const char *path, GPid pid, VgpuAdoptFunc func, gpointer data)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return FALSE;

    if (g_key_file_get_integer(file, GROUP, "version", NULL) > RECORD_VERSION) {
        g_warning("%s is from a newer vgpud; leaving process %d alone", path, pid);
        return TRUE;
    }

    g_autofree char *identity = g_key_file_get_string(file, GROUP, "identity", NULL);
    g_autofree char *role = g_key_file_get_string(file, GROUP, "role", NULL);
    g_autofree char *tenant = g_key_file_get_string(file, GROUP, "tenant", NULL);
    VgpuRecord record = {tenant, g_key_file_get_boolean(file, GROUP, "under-mps", NULL)};
    if (g_strcmp0(role, tenant ? "worker" : "mps") != 0)
        return FALSE;

    VgpuProcess *process = vgpu_process_adopt(pid, identity);
    if (process)
        func(process, &record, data);
    return process != NULL;
}

void vgpu_records_adopt(const char *dir, VgpuAdoptFunc func, gpointer data)
{
    g_autoptr(GDir) records = g_dir_open(dir, 0, NULL);

    for (const char *name; records && (name = g_dir_read_name(records));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        guint64 pid;

        if (g_ascii_string_to_unsigned(name, DECIMAL, 1, G_MAXINT, &pid, NULL) &&
            !adopt(path, (GPid)pid, func, data))
            unlink(path);
    }
}

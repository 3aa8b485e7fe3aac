/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/fleet.h"

#include <gio/gio.h>

#include "host-backend/common/error.h"
#include "host-backend/common/layout.h"
#include "host-backend/daemon/bounds.h"
#include "host-backend/daemon/mps.h"
#include "host-backend/daemon/record.h"
#include "host-backend/daemon/runtime-dir.h"
#include "host-backend/daemon/scrub.h"

struct VgpuFleet {
    VgpuFleetOptions options;
    char *record_dir;
    char *tenants_dir;
    GPtrArray *workers;
    VgpuMps *mps;
    GHashTable *fallbacks; /* for each concurrent tenant that runs isolated, the reason logged */
    const VgpuFleetEvents *events;
    gpointer data;
    guint drain_timer;
};

typedef struct Census {
    guint of_tenant;
    guint under_mps;
    guint without_client;
} Census;

static Census take_census(const VgpuFleet *fleet, const char *tenant)
{
    Census census = {0};

    for (guint i = 0; i < fleet->workers->len; i++) {
        const VgpuWorker *worker = fleet->workers->pdata[i];

        census.of_tenant += g_strcmp0(worker->tenant, tenant) == 0;
        census.under_mps += worker->under_mps;
        census.without_client += !worker->has_client;
    }
    return census;
}

static void on_worker_started(VgpuWorker *worker, const GError *error, gpointer data)
{
    VgpuFleet *fleet = data;
    g_autoptr(GError) verdict = error ? g_error_copy(error) : NULL;

    if (verdict && verdict->code == VGPU_ERROR_MPS) {
        if (worker->under_mps)
            vgpu_mps_fail(fleet->mps, "%s", verdict->message);
        else
            verdict->code = VGPU_ERROR_WORKER; /* trying again would never end */
    }
    if (verdict)
        vgpu_worker_end(worker);
    if (fleet->events)
        fleet->events->started(worker, verdict, fleet->data);
}

static void on_worker_exited(VgpuWorker *worker, int status, gpointer data)
{
    VgpuFleet *fleet = data;
    g_autofree char *how = vgpu_describe_exit(status);

    if (status > 0 && worker->ready && !worker->killed)
        g_log(G_LOG_DOMAIN, worker->has_client ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE,
              "%s: worker %d %s", worker->tenant, vgpu_process_pid(worker->process), how);

    vgpu_record_remove(fleet->record_dir, worker->process);
    g_ptr_array_remove_fast(fleet->workers, worker);
    if (fleet->events)
        fleet->events->lost(worker, fleet->data);
    vgpu_worker_free(worker);
}

static const VgpuWorkerEvents worker_events = {on_worker_started, on_worker_exited};

static void on_mps_changed(gpointer data)
{
    VgpuFleet *fleet = data;
    gboolean stopped = vgpu_mps_state(fleet->mps) == VGPU_MPS_STOPPED;

    if (!fleet->events)
        return;

    /* `lost` may add workers. */
    for (guint i = 0; stopped && i < fleet->workers->len; i++) {
        VgpuWorker *worker = fleet->workers->pdata[i];

        if (worker->under_mps && !worker->has_client) {
            vgpu_worker_end(worker);
            fleet->events->lost(worker, fleet->data);
        }
    }
    fleet->events->mps_changed(fleet->data);
}

static void adopt(VgpuProcess *process, const VgpuRecord *record, gpointer data)
{
    VgpuFleet *fleet = data;

    if (!record->tenant) {
        g_message("adopted MPS, process %d", vgpu_process_pid(process));
        vgpu_mps_adopt(fleet->mps, process);
        return;
    }

    VgpuWorker *worker = vgpu_worker_adopt(process, &worker_events, fleet);
    worker->tenant = g_strdup(record->tenant);
    worker->under_mps = record->under_mps;
    g_ptr_array_add(fleet->workers, worker);
    g_message("%s: adopted worker %d", worker->tenant, vgpu_process_pid(process));
}

VgpuFleet *vgpu_fleet_new(const VgpuFleetOptions *options, GError **error)
{
    const char *dir = options->runtime_dir;
    g_autofree char *records = vgpu_make_private_dir(dir, "processes", error);
    char *tenants = records ? vgpu_make_private_dir(dir, "tenants", error) : NULL;
    if (!tenants)
        return NULL;

    VgpuFleet *fleet = g_new(VgpuFleet, 1);
    *fleet = (VgpuFleet){
        .options = *options,
        .record_dir = g_steal_pointer(&records),
        .tenants_dir = tenants,
        .workers = g_ptr_array_new(),
        .fallbacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    fleet->mps = vgpu_mps_new(dir, fleet->record_dir, on_mps_changed, fleet);
    vgpu_records_adopt(fleet->record_dir, adopt, fleet);
    return fleet;
}

void vgpu_fleet_set_events(VgpuFleet *fleet, const VgpuFleetEvents *events, gpointer data)
{
    fleet->events = events;
    fleet->data = data;
}

/* Logs each change in whether, and why, a concurrent tenant's CUDA workers run isolated. */
static void note_fallback(VgpuFleet *fleet, const VgpuWorker *worker)
{
    const char *tenant = worker->tenant;
    const char *reason = worker->fallback;

    if (worker->api != VGPU_API_CUDA ||
        g_strcmp0(reason, g_hash_table_lookup(fleet->fallbacks, tenant)) == 0)
        return;

    g_hash_table_insert(fleet->fallbacks, g_strdup(tenant), g_strdup(reason));
    if (reason)
        g_warning("%s: new CUDA workers run isolated, without MPS: %s", tenant, reason);
    else
        g_message("%s: new CUDA workers run under MPS again", tenant);
}

/* Sets `fallback` to why the next worker cannot join MPS, or to NULL. */
static gboolean ask_mps(VgpuFleet *fleet, gboolean warm, const char **fallback, GError **error)
{
    gboolean full = take_census(fleet, NULL).under_mps >= VGPU_MAX_MPS_WORKERS;

    *fallback = full ? "it is full, with " G_STRINGIFY(VGPU_MAX_MPS_WORKERS) " clients"
                     : vgpu_mps_request(fleet->mps);
    if (full && warm) {
        g_set_error_literal(error, VGPU_ERROR, VGPU_ERROR_LIMIT, "MPS is full");
        return FALSE;
    }
    if (!*fallback && vgpu_mps_state(fleet->mps) != VGPU_MPS_RUNNING) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "MPS is starting");
        return FALSE;
    }
    return TRUE;
}

static gboolean check_room(const VgpuFleet *fleet, const char *tenant, GError **error)
{
    gboolean host_full = fleet->workers->len >= VGPU_MAX_WORKERS;

    if (!host_full && take_census(fleet, tenant).of_tenant < VGPU_MAX_TENANT_WORKERS)
        return TRUE;
    g_set_error(error, VGPU_ERROR, VGPU_ERROR_LIMIT,
                "%s already has its limit of %d GPU processes; end one",
                host_full ? "the host" : "this tenant",
                host_full ? VGPU_MAX_WORKERS : VGPU_MAX_TENANT_WORKERS);
    return FALSE;
}

static GStrv build_command(const VgpuFleet *fleet, VgpuApi api, const char *tenant_dir)
{
    const char *library = fleet->options.libraries[api];
    g_autofree char *name = g_ascii_strdown(vgpu_api_name(api), -1);
    g_autofree char *program = vgpu_installed_path(VGPU_WORKER_PROGRAM);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();

    g_strv_builder_add_many(command, program, "--api", name, "--tenant-dir", tenant_dir, NULL);
    if (library && *library)
        g_strv_builder_add_many(command, "--library", library, NULL);
    return g_strv_builder_end(command);
}

VgpuWorker *vgpu_fleet_spawn(VgpuFleet *fleet, const VgpuTenant *tenant, VgpuApi api, gboolean warm,
                             GError **error)
{
    /* NVIDIA's OpenCL does not work under MPS. */
    gboolean wants_mps = tenant->mode == VGPU_MODE_CONCURRENT && api == VGPU_API_CUDA;
    const char *fallback = NULL;

    if (!check_room(fleet, tenant->name, error) ||
        (wants_mps && !ask_mps(fleet, warm, &fallback, error)))
        return NULL;

    gboolean under_mps = wants_mps && !fallback;
    g_autofree char *dir = vgpu_make_private_dir(fleet->tenants_dir, tenant->name, error);
    if (!dir)
        return NULL;

    g_auto(GStrv) command = build_command(fleet, api, dir);
    g_auto(GStrv) envp = vgpu_scrubbed_environ(fleet->options.library_path);
    if (under_mps)
        envp = vgpu_mps_add_environ(fleet->mps, envp);
    /* A private daemon's program has the variable too, and applies it to NVML's GPUs itself. */
    if (api == VGPU_API_NVML && fleet->options.is_private)
        envp = g_environ_unsetenv(envp, "CUDA_VISIBLE_DEVICES");

    VgpuWorker *worker = vgpu_worker_spawn(command, envp, &worker_events, fleet, error);
    if (!worker)
        return NULL;

    worker->tenant = g_strdup(tenant->name);
    worker->api = api;
    worker->under_mps = under_mps;
    worker->fallback = g_strdup(fallback);
    if (!fleet->options.is_private)
        note_fallback(fleet, worker);
    g_ptr_array_add(fleet->workers, worker);
    vgpu_record_write(fleet->record_dir, worker->process, &(VgpuRecord){tenant->name, under_mps});
    return worker;
}

int vgpu_fleet_hand_over(VgpuFleet *fleet, VgpuWorker *worker)
{
    /* Not sooner: a program that never uses CUDA should not hear of MPS on its stderr. */
    if (fleet->options.is_private)
        note_fallback(fleet, worker);
    return vgpu_worker_hand_over(worker, fleet->options.is_private);
}

static gboolean on_drain_timeout(gpointer data)
{
    VgpuFleet *fleet = data;

    fleet->drain_timer = 0;
    for (guint i = 0; fleet->options.is_private && i < fleet->workers->len; i++) {
        VgpuWorker *worker = fleet->workers->pdata[i];

        vgpu_worker_end(worker);
        if (worker->under_mps)
            g_warning("waiting for worker %d to finish, since killing it could wedge MPS",
                      vgpu_process_pid(worker->process));
    }
    return G_SOURCE_REMOVE;
}

static gboolean must_wait(const VgpuFleet *fleet)
{
    Census census = take_census(fleet, NULL);

    if (fleet->options.is_private)
        return fleet->workers->len > 0;
    /* A worker whose client has just gone should not keep MPS running. */
    return census.without_client > 0 || (census.under_mps > 0 && fleet->drain_timer);
}

static void wind_down(VgpuFleet *fleet)
{
    for (guint i = 0; i < fleet->workers->len; i++) {
        VgpuWorker *worker = fleet->workers->pdata[i];

        if (worker->has_client)
            vgpu_worker_disconnect(worker);
        else
            vgpu_worker_end(worker);
    }

    fleet->drain_timer = g_timeout_add_seconds(VGPU_DRAIN_SECONDS, on_drain_timeout, fleet);
    while (must_wait(fleet))
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&fleet->drain_timer, g_source_remove);

    if (take_census(fleet, NULL).under_mps > 0) {
        g_message("leaving MPS to the workers that use it; the next vgpud adopts it");
        return;
    }
    vgpu_mps_stop(fleet->mps);
    while (vgpu_mps_state(fleet->mps) != VGPU_MPS_STOPPED)
        g_main_context_iteration(NULL, TRUE);
}

void vgpu_fleet_free(VgpuFleet *fleet)
{
    fleet->events = NULL;
    wind_down(fleet);

    g_ptr_array_set_free_func(fleet->workers, (GDestroyNotify)vgpu_worker_free);
    g_ptr_array_unref(fleet->workers);
    g_hash_table_unref(fleet->fallbacks);
    vgpu_mps_free(fleet->mps);
    g_free(fleet->record_dir);
    g_free(fleet->tenants_dir);
    g_free(fleet);
}

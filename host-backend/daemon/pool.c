/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/pool.h"

#include "host-backend/common/error.h"
#include "host-backend/daemon/bounds.h"

/* One tenant's demand for one API, and its supply. */
typedef struct Stock {
    VgpuFleet *fleet;
    const VgpuTenant *tenant;
    VgpuApi api;
    GQueue requests; /* of GTask */
    GQueue spares;   /* of VgpuWorker, starting or ready, and not yet handed over */
    gboolean wants_warm;
    guint warm_timer;
    guint warm_deaths;
    char *last_failure; /* logged once, however often a client retries */
} Stock;

typedef struct TenantStocks {
    Stock of[VGPU_API_END];
} TenantStocks;

struct VgpuPool {
    VgpuFleet *fleet;
    GHashTable *tenants; /* TenantStocks by name */
};

static void balance(Stock *stock);

static Stock *find_stock(VgpuPool *pool, const char *tenant, VgpuApi api)
{
    TenantStocks *stocks = g_hash_table_lookup(pool->tenants, tenant);

    return stocks ? &stocks->of[api] : NULL;
}

static gboolean on_warm_timer(gpointer data)
{
    Stock *stock = data;

    stock->warm_timer = 0;
    stock->wants_warm = TRUE;
    balance(stock);
    return G_SOURCE_REMOVE;
}

static void warm_later(Stock *stock)
{
    stock->wants_warm = FALSE;
    if (!stock->warm_timer)
        stock->warm_timer = g_timeout_add(VGPU_WARM_DELAY_MS, on_warm_timer, stock);
}

/* A worker could not start: fails the request that is left without one, if there is any. */
static void fail(Stock *stock, const GError *error)
{
    const char *api = vgpu_api_name(stock->api);

    if (g_strcmp0(error->message, stock->last_failure) != 0) {
        g_message("%s: no %s worker: %s", stock->tenant->name, api, error->message);
        g_free(stock->last_failure);
        stock->last_failure = g_strdup(error->message);
    }
    stock->wants_warm = FALSE;
    if (stock->requests.length > stock->spares.length) {
        g_autoptr(GTask) request = g_queue_pop_tail(&stock->requests);

        g_task_return_error(request, g_error_copy(error));
    }
}

static void serve_requests(Stock *stock)
{
    for (GList *link = stock->spares.head, *next; link && stock->requests.length; link = next) {
        VgpuWorker *worker = link->data;

        next = link->next;
        if (!worker->ready)
            continue;

        g_autoptr(GTask) request = g_queue_pop_head(&stock->requests);
        g_queue_delete_link(&stock->spares, link);
        stock->warm_deaths = 0;
        g_clear_pointer(&stock->last_failure, g_free);
        warm_later(stock);
        g_task_return_int(request, vgpu_fleet_hand_over(stock->fleet, worker));
    }
}

/* Runs after every event: hands out what is ready, and starts what is missing. */
static void balance(Stock *stock)
{
    serve_requests(stock);

    while (stock->spares.length < MAX(stock->requests.length, stock->wants_warm ? 1U : 0U)) {
        g_autoptr(GError) error = NULL;
        gboolean warm = g_queue_is_empty(&stock->requests);
        VgpuWorker *worker =
            vgpu_fleet_spawn(stock->fleet, stock->tenant, stock->api, warm, &error);

        if (worker)
            g_queue_push_tail(&stock->spares, worker);
        else if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK))
            return;
        else
            fail(stock, error);
    }
}

static void on_started(VgpuWorker *worker, const GError *error, gpointer data)
{
    Stock *stock = find_stock(data, worker->tenant, worker->api);

    if (error) {
        g_queue_remove(&stock->spares, worker);
        if (!g_error_matches(error, VGPU_ERROR, VGPU_ERROR_MPS))
            fail(stock, error);
    }
    balance(stock);
}

static void on_lost(VgpuWorker *worker, gpointer data)
{
    Stock *stock = find_stock(data, worker->tenant, worker->api);
    if (!stock || !g_queue_remove(&stock->spares, worker))
        return;

    stock->wants_warm = FALSE;
    if (++stock->warm_deaths < VGPU_MAX_WARM_DEATHS)
        warm_later(stock);
    balance(stock);
}

static void balance_cuda(G_GNUC_UNUSED gpointer name, gpointer stocks, G_GNUC_UNUSED gpointer data)
{
    balance(&((TenantStocks *)stocks)->of[VGPU_API_CUDA]);
}

static void balance_all_cuda(gpointer data)
{
    VgpuPool *pool = data;

    g_hash_table_foreach(pool->tenants, balance_cuda, NULL);
}

static const VgpuFleetEvents fleet_events = {on_started, on_lost, balance_all_cuda};

static void stock_clear(Stock *stock)
{
    for (GTask *request; (request = g_queue_pop_head(&stock->requests)); g_object_unref(request))
        g_task_return_new_error(request, VGPU_ERROR, VGPU_ERROR_WORKER,
                                "vgpud is stopping; try again when it is back");
    g_queue_clear(&stock->spares);
    g_free(stock->last_failure);
    g_clear_handle_id(&stock->warm_timer, g_source_remove);
}

static void tenant_stocks_free(gpointer data)
{
    TenantStocks *stocks = data;

    for (VgpuApi api = VGPU_API_CUDA; api < VGPU_API_END; api++)
        stock_clear(&stocks->of[api]);
    g_free(stocks);
}

VgpuPool *vgpu_pool_new(VgpuFleet *fleet, GPtrArray *tenants)
{
    VgpuPool *pool = g_new(VgpuPool, 1);

    pool->fleet = fleet;
    pool->tenants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tenant_stocks_free);
    for (guint i = 0; i < tenants->len; i++) {
        const VgpuTenant *tenant = tenants->pdata[i];
        TenantStocks *stocks = g_new0(TenantStocks, 1);

        for (VgpuApi api = VGPU_API_CUDA; api < VGPU_API_END; api++)
            stocks->of[api] = (Stock){fleet, tenant, api, .wants_warm = api == VGPU_API_CUDA};
        g_hash_table_insert(pool->tenants, tenant->name, stocks);
    }

    vgpu_fleet_set_events(fleet, &fleet_events, pool);
    balance_all_cuda(pool);
    return pool;
}

void vgpu_pool_free(VgpuPool *pool)
{
    vgpu_fleet_set_events(pool->fleet, NULL, NULL);
    g_hash_table_unref(pool->tenants);
    g_free(pool);
}

void vgpu_pool_open_async(VgpuPool *pool, const VgpuTenant *tenant, VgpuApi api,
                          GAsyncReadyCallback callback, gpointer data)
{
    Stock *stock = find_stock(pool, tenant->name, api);

    g_queue_push_tail(&stock->requests, g_task_new(NULL, NULL, callback, data));
    balance(stock);
}

int vgpu_pool_open_finish(GAsyncResult *result, GError **error)
{
    return (int)g_task_propagate_int(G_TASK(result), error);
}

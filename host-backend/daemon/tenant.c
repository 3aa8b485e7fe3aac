/* SPDX-License-Identifier: MIT */
#include "host-backend/daemon/tenant.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host-backend/common/error.h"
#include "host-backend/daemon/bounds.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

static void tenant_free(gpointer data)
{
    VgpuTenant *tenant = data;

    g_free(tenant->name);
    g_free(tenant);
}

static gboolean has_name(gconstpointer tenant, gconstpointer name)
{
    return g_str_equal(((const VgpuTenant *)tenant)->name, name);
}

GPtrArray *vgpu_tenants_new(void)
{
    return g_ptr_array_new_with_free_func(tenant_free);
}

VgpuTenant *vgpu_tenants_add(GPtrArray *tenants, const char *name, GError **error)
{
    gsize length = strspn(name, NAME_CHARACTERS);

    if (!g_ascii_isalnum(*name) || name[length] || length > VGPU_MAX_TENANT_NAME) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "'%s' cannot name a tenant; use up to %d letters, digits, '.', '_' and '-', "
                    "starting with a letter or digit",
                    name, VGPU_MAX_TENANT_NAME);
        return NULL;
    }
    if (g_ptr_array_find_with_equal_func(tenants, name, has_name, NULL)) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID,
                    "tenant '%s' is defined twice; remove or rename one", name);
        return NULL;
    }
    if (tenants->len == VGPU_MAX_TENANTS) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_LIMIT, "one daemon serves at most %d tenants",
                    VGPU_MAX_TENANTS);
        return NULL;
    }

    VgpuTenant *tenant = g_new(VgpuTenant, 1);
    *tenant = (VgpuTenant){
        .name = g_strdup(name),
        .mode = VGPU_MODE_ISOLATED,
        .socket_owner = geteuid(),
        .socket_group = getegid(),
        .socket_permissions = S_IRUSR | S_IWUSR,
    };
    g_ptr_array_add(tenants, tenant);
    return tenant;
}

gboolean vgpu_tenants_add_option(GPtrArray *tenants, const char *option, GError **error)
{
    const char *colon = strchrnul(option, ':');
    g_autofree char *name = g_strndup(option, colon - option);
    VgpuTenant *tenant = vgpu_tenants_add(tenants, name, error);

    if (tenant && (!*colon || vgpu_mode_parse(colon + 1, &tenant->mode, error)))
        return TRUE;
    g_prefix_error(error, "--tenant %s: ", option);
    return FALSE;
}

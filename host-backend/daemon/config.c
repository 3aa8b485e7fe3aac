/* SPDX-License-Identifier: MIT */
/* Not GKeyFile, which forgets line numbers and lets a repeated key or group win in silence. */
#include "host-backend/daemon/config.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "host-backend/common/error.h"
#include "host-backend/daemon/bounds.h"
#include "host-backend/daemon/library-path.h"
#include "host-backend/daemon/tenant.h"

#define CONFIG_VERSION "1"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define OCTAL 8
#define DECIMAL 10
#define ALL_PERMISSIONS 0777

#define INVALID(error, ...) (g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, __VA_ARGS__), FALSE)

typedef enum Section {
    SECTION_NONE,
    SECTION_VGPU,
    SECTION_TENANT,
} Section;

typedef struct Parser {
    GPtrArray *tenants;
    char **library_path;
    Section section;
    VgpuTenant *tenant;
    guint keys_seen; /* in this section, as bits */
    gboolean has_permissions;
    gboolean has_version;
} Parser;

typedef struct Key {
    Section section;
    const char *name;
    gboolean (*set)(Parser *parser, const char *value, GError **error);
} Key;

static gboolean set_version(Parser *parser, const char *value, GError **error)
{
    parser->has_version = g_str_equal(value, CONFIG_VERSION);
    return parser->has_version ||
           INVALID(error,
                   "the file's version is '%s', and this vgpud reads version " CONFIG_VERSION
                   "; correct it or upgrade vgpu",
                   value);
}

static gboolean set_library_path(Parser *parser, const char *value, GError **error)
{
    if (g_regex_match_simple("(^|:)\\s*[^\\s/:]", value, G_REGEX_RAW, 0))
        return INVALID(error, "'%s' has a relative folder; start each with '/'", value);
    *parser->library_path = vgpu_library_path_parse(value, error);
    return *parser->library_path != NULL;
}

static gboolean set_mode(Parser *parser, const char *value, GError **error)
{
    return vgpu_mode_parse(value, &parser->tenant->mode, error);
}

static gboolean parse_id(const char *value, const char *kind, id_t *id, GError **error)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(value, DECIMAL, 0, G_MAXUINT32 - 1, &number, NULL))
        return INVALID(error, "there is no %s '%s'; create it, or give a number", kind, value);
    *id = number;
    return TRUE;
}

static gboolean set_socket_owner(Parser *parser, const char *value, GError **error)
{
    const struct passwd *user = getpwnam(value);

    if (user)
        parser->tenant->socket_owner = user->pw_uid;
    return user || parse_id(value, "user", &parser->tenant->socket_owner, error);
}

static gboolean set_socket_group(Parser *parser, const char *value, GError **error)
{
    const struct group *group = getgrnam(value);

    /* Naming a group lets it in, unless the permissions say otherwise. */
    if (!parser->has_permissions)
        parser->tenant->socket_permissions |= S_IRGRP | S_IWGRP;
    if (group)
        parser->tenant->socket_group = group->gr_gid;
    return group || parse_id(value, "group", &parser->tenant->socket_group, error);
}

static gboolean set_socket_permissions(Parser *parser, const char *value, GError **error)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(value, OCTAL, 0, ALL_PERMISSIONS, &number, NULL))
        return INVALID(error, "'%s' is not a set of permissions; write it in octal, like 0660",
                       value);
    parser->tenant->socket_permissions = number;
    parser->has_permissions = TRUE;
    return TRUE;
}

static const Key keys[] = {
    {SECTION_VGPU, "version", set_version},
    {SECTION_VGPU, "library-path", set_library_path},
    {SECTION_TENANT, "mode", set_mode},
    {SECTION_TENANT, "socket-owner", set_socket_owner},
    {SECTION_TENANT, "socket-group", set_socket_group},
    {SECTION_TENANT, "socket-permissions", set_socket_permissions},
};

static char *unquote(char *text)
{
    gsize length = strlen(g_strstrip(text));

    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static gboolean missing_version(GError **error)
{
    return INVALID(error, "the file must start with the lines '[vgpu]' and 'version = %s'",
                   CONFIG_VERSION);
}

static gboolean parse_section(Parser *parser, char *line, GError **error)
{
    if (!g_str_has_suffix(line, "]"))
        return INVALID(error, "'%s' does not end with ']'", line);
    line[strlen(line) - 1] = '\0';

    char *title = g_strstrip(line + 1);
    gsize word = strcspn(title, " \t");
    parser->keys_seen = 0;
    parser->has_permissions = FALSE;

    if (parser->section == SECTION_NONE && g_ascii_strcasecmp(title, "vgpu") == 0) {
        parser->section = SECTION_VGPU;
        return TRUE;
    }
    if (!parser->has_version)
        return missing_version(error);
    if (word != strlen("tenant") || g_ascii_strncasecmp(title, "tenant", word) != 0)
        return INVALID(error, "[%s] does not belong here; write [tenant NAME]", title);

    parser->section = SECTION_TENANT;
    parser->tenant = vgpu_tenants_add(parser->tenants, unquote(title + word), error);
    return parser->tenant != NULL;
}

static gboolean parse_setting(Parser *parser, char *line, GError **error)
{
    if (parser->section == SECTION_NONE)
        return missing_version(error);

    char *equals = strchr(line, '=');
    if (!equals)
        return INVALID(error, "'%s' has no '='; write KEY = VALUE", line);
    *equals = '\0';

    g_autofree char *name = g_strdelimit(g_ascii_strdown(g_strchomp(line), -1), "_", '-');
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i].section != parser->section)
            continue;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", keys[i].name);
        if (!g_str_equal(name, keys[i].name))
            continue;
        if (parser->keys_seen & 1U << i)
            return INVALID(error, "'%s' is set twice in this section; remove one", line);
        parser->keys_seen |= 1U << i;
        return keys[i].set(parser, unquote(equals + 1), error);
    }
    return INVALID(error, "'%s' is not a key of this section, which has: %s", line, known->str);
}

/* A comment starts with '#' or ';', at the start of a line or after a space. */
static void cut_comment(char *line)
{
    for (char *next = line; *next; next++) {
        if ((*next == '#' || *next == ';') && (next == line || g_ascii_isspace(next[-1]))) {
            *next = '\0';
            return;
        }
    }
}

static gboolean parse_line(Parser *parser, char *line, GError **error)
{
    /* Text that was copied from a web page has these, and nobody can see them. */
    for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
        space[0] = space[1] = ' ';
    cut_comment(line);
    if (!*g_strstrip(line))
        return TRUE;
    return *line == '[' ? parse_section(parser, line, error) : parse_setting(parser, line, error);
}

/* Unlike g_file_get_contents(), this stops at the limit. */
static char *read_text(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        vgpu_set_errno_error(error, "%s", path);
        return NULL;
    }

    g_autofree char *text = g_malloc0(VGPU_MAX_CONFIG_SIZE + 2);
    gsize size = fread(text, 1, VGPU_MAX_CONFIG_SIZE + 1, file);
    const char *problem = NULL;

    if (ferror(file))
        problem = g_strerror(errno);
    else if (size > VGPU_MAX_CONFIG_SIZE)
        problem = "the file is larger than the limit of 1 MiB";
    else if (strlen(text) != size)
        problem = "the file is UTF-16 or not text; save it as UTF-8";
    (void)fclose(file);

    if (problem) {
        g_set_error(error, VGPU_ERROR, VGPU_ERROR_INVALID, "%s: %s", path, problem);
        return NULL;
    }
    return g_steal_pointer(&text);
}

gboolean vgpu_config_load(const char *path, GPtrArray *tenants, char **library_path, GError **error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return FALSE;

    Parser parser = {.tenants = tenants};
    parser.library_path = library_path;

    char *line = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

    for (guint number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');

        *end = '\0';
        if (!parse_line(&parser, line, error)) {
            g_prefix_error(error, "%s:%u: ", path, number);
            return FALSE;
        }
        line = next;
    }

    if (!parser.has_version) {
        missing_version(error);
        g_prefix_error(error, "%s:1: ", path);
    }
    return parser.has_version;
}

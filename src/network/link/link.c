#include "network/link/link.h"

#include "access/hosts.h"
#include "access/party.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "network/link/filters.h"
#include "network/link/pem.h"

#include <inttypes.h>
#include <strings.h>

#define KEEP_ALIVE_DEFAULT (20 * SECOND)
#define NAME_BYTES_MAX KIB
#define PASSWORD_BYTES_MAX (16 * KIB)
#define PEM_BYTES_MAX (64 * KIB)

static const struct key link_keys[] = {
    {"url", KEY_TEXT, true},           {"username", KEY_TEXT, false},
    {"password", KEY_TEXT, false},     {"out", KEY_LIST, false},
    {"in", KEY_LIST, false},           {"prefix", KEY_TEXT, false},
    {"local_prefix", KEY_TEXT, false}, {"personal", KEY_BOOL, false},
    {"tls_ca", KEY_TEXT, false},       {"tls_cert", KEY_TEXT, false},
    {"tls_key", KEY_TEXT, false},      {"client_id", KEY_TEXT, false},
    {"keep_alive", KEY_TEXT, false},   {"version", KEY_TEXT | KEY_NUMBER, false},
    {"try_private", KEY_BOOL, false},  {0},
};

static void free_link(void *untyped)
{
    struct link_spec *spec = untyped;
    for (size_t i = 0; i < spec->in.count; i++)
        free(spec->subscriptions[i]);
    passages_free(&spec->out);
    passages_free(&spec->in);
    free(spec->address);
    free(spec->username);
    free(spec->password);
    free(spec->client_id);
    free(spec->authorities);
    free(spec->certificate);
    free(spec->key);
    free(spec);
}

/* No error repeats it, for it may hold a password. */
static int parse_url(const char *url, struct link_spec *spec, struct error *err)
{
    spec->has_tls = strncasecmp(url, "mqtts://", strlen("mqtts://")) == 0;
    if (!spec->has_tls && strncasecmp(url, "mqtt://", strlen("mqtt://")) != 0)
        return error_set(err, ERROR_INVALID,
                         "\"url\" must start with mqtt://, or with mqtts:// for TLS");
    if (strchr(url, '@'))
        return error_set(err, ERROR_INVALID,
                         "\"url\" is shown to others: give \"username\" and \"password\" as keys");
    const char *start = strchr(url, '/') + 2;
    struct slice host = {start, strcspn(start, "/?#")};
    if (start[host.length] && strcmp(start + host.length, "/") != 0)
        return error_set(err, ERROR_INVALID,
                         "\"url\" ends with the host or the port: topics go in \"out\", \"in\" "
                         "and \"prefix\"");
    const char *colon = strrchr(start, ':');
    const char *default_port = spec->has_tls ? ":8883" : ":1883";
    spec->address =
        memory_printf("%.*s%s", SLICE_ARGS(host), colon && !strchr(colon, ']') ? "" : default_port);
    return 0;
}

static int copy_text(const json_t *body, const char *key, size_t limit, char **copy,
                     struct error *err)
{
    const char *text = keys_get_text(body, key);
    if (text && strlen(text) > limit)
        return error_set(err, ERROR_INVALID, "\"%s\" has at most %zu bytes", key, limit);
    *copy = text && *text ? memory_copy_text(text) : NULL;
    return 0;
}

static int parse_login(const json_t *body, struct link_spec *spec, struct error *err)
{
    if (copy_text(body, "username", NAME_BYTES_MAX, &spec->username, err) < 0 ||
        copy_text(body, "password", PASSWORD_BYTES_MAX, &spec->password, err) < 0 ||
        copy_text(body, "client_id", NAME_BYTES_MAX, &spec->client_id, err) < 0 ||
        copy_text(body, "tls_ca", PEM_BYTES_MAX, &spec->authorities, err) < 0 ||
        copy_text(body, "tls_cert", PEM_BYTES_MAX, &spec->certificate, err) < 0 ||
        copy_text(body, "tls_key", PEM_BYTES_MAX, &spec->key, err) < 0)
        return -1;
    if (!spec->has_tls && (spec->authorities || spec->certificate || spec->key))
        return error_set(err, ERROR_INVALID,
                         "it has keys for TLS, so its \"url\" must start with mqtts://");
    return 0;
}

static int parse_version(const json_t *body, struct link_spec *spec, struct error *err)
{
    const json_t *version = keys_get(body, "version");
    struct slice text = slice_of(json_is_string(version) ? json_string_value(version) : "");
    bool is_5 = json_number_value(version) == 5 || slice_is(text, "5") || slice_is(text, "5.0");
    bool is_3 = slice_is(text, "3.1.1");
    if (version && !is_5 && !is_3)
        return error_set(err, ERROR_INVALID,
                         "\"version\" is 5 or 3.1.1; leave it out to have both tried");
    spec->speaks[DIALECT_5] = !is_3;
    spec->speaks[DIALECT_PRIVATE] = !is_5 && !json_is_false(keys_get(body, "try_private"));
    spec->speaks[DIALECT_PLAIN] = !is_5;
    return 0;
}

static int parse_keep_alive(const char *text, struct link_spec *spec, struct error *err)
{
    int64_t duration = KEEP_ALIVE_DEFAULT;
    if (text && quantity_parse_duration(text, &duration, err) < 0)
        return error_prefix(err, "keep_alive");
    if (duration < SECOND || duration > HOUR)
        return error_set(err, ERROR_INVALID, "\"keep_alive\" must be from 1s to 1h");
    spec->keep_alive = (uint16_t)(duration / SECOND);
    return 0;
}

static void *parse_link(json_t *body, struct error *err)
{
    struct link_spec *spec = memory_new(1, sizeof *spec);
    spec->takes_personal = json_is_true(keys_get(body, "personal"));
    if (parse_url(keys_get_text(body, "url"), spec, err) == 0 &&
        parse_login(body, spec, err) == 0 && parse_version(body, spec, err) == 0 &&
        parse_keep_alive(keys_get_text(body, "keep_alive"), spec, err) == 0 &&
        filters_parse(body, spec, err) == 0)
        return spec;
    free_link(spec);
    return NULL;
}

static int check_others(const struct snapshot *snapshot, const struct document *link,
                        struct error *err)
{
    const struct link_spec *spec = link_spec(link);
    const struct shelf *links = snapshot_shelf(snapshot, &link_kind);
    if (links->count >= LINKS_MAX && !snapshot_find(snapshot, &link_kind, link->name))
        return error_set(err, ERROR_TOO_LARGE, "a hub has at most %d links", LINKS_MAX);
    for (size_t i = 0; spec->client_id && i < links->count; i++) {
        const struct link_spec *other = link_spec(links->documents[i]);
        if (strcmp(links->documents[i]->name, link->name) != 0 && other->client_id &&
            strcmp(other->client_id, spec->client_id) == 0 &&
            strcasecmp(other->address, spec->address) == 0)
            return error_set(err, ERROR_CONFLICT,
                             "another link has that \"client_id\" there, and each would push the "
                             "other out");
    }
    return 0;
}

/* The host and the PEM are not judged when they are parsed, or a stricter library could keep a hub
 * from starting. */
static int admit_link(const struct snapshot *snapshot, const struct document *link,
                      struct error *err)
{
    const struct link_spec *spec = link_spec(link);
    if (hosts_check_entry(spec->address, err) < 0)
        return error_set(err, ERROR_INVALID,
                         "\"url\" needs a host in ASCII, and may have a port: mqtt://example.org, "
                         "mqtts://example.org:8884 or mqtt://[::1]:1884");
    if (pem_check(spec, err) < 0 ||
        party_check_room(snapshot, link, LINKS_PER_PARTY_MAX, err) < 0 ||
        party_check_link(snapshot, link->owner, spec->address, err) < 0 ||
        filters_check_rights(snapshot, link, err) < 0)
        return -1;
    return check_others(snapshot, link, err);
}

const struct kind link_kind = {
    .name = "link",
    .plural = "links",
    .owned = true,
    .keys = link_keys,
    .parse = parse_link,
    .free = free_link,
    .admit = admit_link,
};

char *link_client_id(const struct document *link, const struct identity *hub)
{
    const char *given = link_spec(link)->client_id;
    return given ? memory_copy_text(given)
                 : memory_printf("weir-%016" PRIx64 "-%s", hub->directory, link->name);
}

bool link_is_same(const struct document *link, const struct document *later)
{
    return later && later->id == link->id && strcmp(later->body, link->body) == 0;
}

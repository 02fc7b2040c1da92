#include "cli/demo/stage.h"

#include "base/fs.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/assembly.h"

#include <openssl/sha.h>
#include <unistd.h>

#define MEMORY_FILE "demo.json"
#define DEPOT "depot"
#define LINK_TOKENS "link_tokens"
#define TOKEN_ID_BYTES 16

static const char *const token_lists[SITES] = {"office_tokens", "depot_tokens"};

struct role {
    enum site site;
    const char *party;
    struct remote *remote;
};

struct stage {
    char *directories[SITES];
    char depot_door[SOCKET_ADDRESS_SIZE];
    struct assembly *assemblies[SITES];
    struct remote *admins[SITES];
    struct role *roles;
    size_t role_count, role_capacity;
    json_t *memory;
};

const char *stage_directory(const struct stage *stage)
{
    return stage->directories[SITE_OFFICE];
}

const struct addresses *stage_addresses(const struct stage *stage, enum site site)
{
    return assembly_addresses(stage->assemblies[site]);
}

json_t *stage_memory(struct stage *stage, const char *name)
{
    if (!json_is_object(keys_get(stage->memory, name)))
        json_object_set_new(stage->memory, name, json_object());
    return keys_get(stage->memory, name);
}

int stage_save(struct stage *stage, struct error *err)
{
    char *text = keys_to_text(stage->memory);
    int result = fs_write_file(fs_system(), PATH_JOIN(stage_directory(stage), MEMORY_FILE),
                               slice_of(text), err);
    free(text);
    return result;
}

/* By its hash, a token can be revoked without being kept, and cannot be taken for another. */
static void remember_token(json_t *list, const char *token, const char *party)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)token, strlen(token), hash);
    char id[2 * TOKEN_ID_BYTES + 2] = "h";
    text_write_hex(id + 1, hash, TOKEN_ID_BYTES);
    json_object_set_new(list, id, json_string(party));
}

static char *issue(struct stage *stage, enum site site, const char *party, const char *expires)
{
    json_t *terms = json_pack("{ss*}", "expires", expires);
    struct call call = {"POST", {"parties", party, "tokens"}, .body = terms};
    json_t *reply = remote_call_json(stage->admins[site], &call, &(struct error){0});
    const char *text = keys_get_text(reply, "token");
    char *token = text ? memory_copy_text(text) : NULL;
    if (token)
        remember_token(stage_memory(stage, token_lists[site]), token, party);
    json_decref(reply);
    json_decref(terms);
    return token;
}

/* Those that the user has revoked already are not found, which does no harm. */
static void revoke_tokens(struct stage *stage, enum site site, json_t *list)
{
    const char *id = NULL;
    json_t *party = NULL;
    json_object_foreach(list, id, party)
        remote_call(stage->admins[site], &(struct call){"DELETE", .path = {"tokens", id}},
                    &(struct slice){0}, &(struct error){0});
    json_object_clear(list);
}

char *stage_issue_guest_token(struct stage *stage, const char *party)
{
    return issue(stage, SITE_OFFICE, party, "90d");
}

struct remote *stage_remote(struct stage *stage, enum site site, const char *party)
{
    if (!party)
        return stage->admins[site];
    for (size_t i = 0; i < stage->role_count; i++)
        if (stage->roles[i].site == site && strcmp(stage->roles[i].party, party) == 0)
            return stage->roles[i].remote;
    char *token = issue(stage, site, party, NULL);
    struct role role = {site, party, NULL};
    if (token)
        role.remote = remote_in(stage->directories[site], stage_addresses(stage, site), token);
    free(token);
    ARRAY_PUSH(stage->roles, stage->role_count, stage->role_capacity, role);
    return role.remote;
}

static int put_yaml(struct remote *remote, const char *kinds, const char *name, const char *yaml,
                    struct error *err)
{
    struct call call = {"PUT", {kinds, name}, .lines = slice_of(yaml), "application/yaml"};
    return remote_call(remote, &call, &(struct slice){0}, err);
}

/* The depot stores nothing, and has only the one party: the office's link signs in as that too. */
static int furnish_depot(struct stage *stage, struct error *err)
{
    int status =
        put_yaml(stage->admins[SITE_DEPOT], "parties", "carrier", "topics: [carrier/#]", err);
    if (status == 201)
        json_object_clear(stage_memory(stage, LINK_TOKENS));
    return status < 0 ? -1 : 0;
}

static int point_link(struct stage *stage, json_t *link, const char *url, struct error *err)
{
    struct call ask = {"POST", .path = {"parties", "carrier", "tokens"}};
    json_t *reply = remote_call_json(stage->admins[SITE_DEPOT], &ask, err);
    if (!reply)
        return -1;
    json_t *tokens = stage_memory(stage, LINK_TOKENS);
    revoke_tokens(stage, SITE_DEPOT, tokens);
    remember_token(tokens, keys_get_text(reply, "token"), "carrier");
    json_object_set(link, "password", keys_get(reply, "token"));
    json_object_set_new(link, "url", json_string(url));
    json_decref(reply);
    struct call put = {"PUT", {"links", DEPOT}, .body = link};
    if (remote_call(stage->admins[SITE_OFFICE], &put, &(struct slice){0}, err) < 0)
        return -1;
    json_object_set_new(stage_memory(stage, DEPOT), "url", json_string(url));
    return stage_save(stage, err);
}

int stage_link_depot(struct stage *stage, struct error *err)
{
    const char *url = PATH_FORMAT("mqtt://%s", stage_addresses(stage, SITE_DEPOT)->of[DOOR_MQTT]);
    const char *last = keys_get_text(stage_memory(stage, DEPOT), "url");
    bool has_token = json_object_size(stage_memory(stage, LINK_TOKENS)) > 0;
    json_t *link = remote_call_json(stage->admins[SITE_OFFICE],
                                    &(struct call){"GET", .path = {"links", DEPOT}}, err);
    const char *present = keys_get_text(link, "url");
    bool is_stale =
        last && present && strcmp(present, last) == 0 && (strcmp(last, url) != 0 || !has_token);
    bool is_new = !last && !link;
    if (is_new)
        link = notation_read_value(
            SLICE("{username: carrier, out: [carrier/trucks/#], in: [carrier/depot/#]}"), DEPOT,
            err);
    int result = is_new || is_stale ? point_link(stage, link, url, err) : 0;
    json_decref(link);
    return result;
}

static int start_hub(struct stage *stage, enum site site, const struct settings *settings,
                     struct error *err)
{
    if (!(stage->assemblies[site] = assembly_start(settings, err)))
        return -1;
    stage->admins[site] = remote_of_own_hub(stage_addresses(stage, site), settings->directory);
    revoke_tokens(stage, site, stage_memory(stage, token_lists[site]));
    return 0;
}

/* It comes back on the port that it had, if it can, for that is where the office's link dials. */
static int start_depot(struct stage *stage, const struct settings *office, struct error *err)
{
    const char *url = keys_get_text(stage_memory(stage, DEPOT), "url");
    const char *port = url ? strrchr(url, ':') : NULL;
    snprintf(stage->depot_door, sizeof stage->depot_door, "127.0.0.1%s", port ? port : ":0");
    struct settings depot = {
        .directory = stage->directories[SITE_DEPOT],
        .name = DEPOT,
        .doors = {[DOOR_MQTT] = stage->depot_door, [DOOR_HTTP] = "127.0.0.1:0"},
        .takes_any_port = true,
        .sync_interval = office->sync_interval,
        .flush_interval = office->flush_interval,
        .lake_cache = office->lake_cache,
        .lake_grace = office->lake_grace,
        .log_age = HOUR,
        .log_bytes = office->log_bytes,
        .audit_age = office->audit_age,
        .audit_bytes = office->audit_bytes,
        .sql_timeout = office->sql_timeout,
        .sql_memory = office->sql_memory,
        .automatic = "none",
    };
    if (start_hub(stage, SITE_DEPOT, &depot, err) < 0 || furnish_depot(stage, err) < 0)
        return error_prefix(err, "the depot's hub");
    return 0;
}

/* The depot starts first, but must not be made inside the directory of a hub that is running. */
static int recall(struct stage *stage, struct error *err)
{
    int lock = directory_lock(stage_directory(stage), err);
    if (lock < 0)
        return -1;
    close(lock);
    const char *path = PATH_JOIN(stage_directory(stage), MEMORY_FILE);
    int exists = fs_exists(fs_system(), path, err);
    if (exists < 0)
        return -1;
    stage->memory = exists ? json_load_file(path, 0, NULL) : json_object();
    if (!json_is_object(stage->memory))
        return error_set(err, ERROR_INVALID, "cannot read %s: give the demo another --data", path);
    return 0;
}

struct stage *stage_open(const struct settings *settings, struct error *err)
{
    struct stage *stage = memory_new(1, sizeof *stage);
    stage->directories[SITE_OFFICE] = memory_copy_text(settings->directory);
    stage->directories[SITE_DEPOT] = memory_printf("%s/" DEPOT, settings->directory);
    if (recall(stage, err) == 0 && start_depot(stage, settings, err) == 0 &&
        start_hub(stage, SITE_OFFICE, settings, err) == 0)
        return stage;
    stage_close(stage, &(struct error){0});
    return NULL;
}

int stage_close(struct stage *stage, struct error *err)
{
    for (size_t i = 0; i < stage->role_count; i++)
        if (stage->roles[i].remote)
            remote_free(stage->roles[i].remote);
    int result = 0;
    /* The office goes first, so that its link never finds the depot gone. */
    for (enum site site = 0; site < SITES; site++) {
        if (stage->assemblies[site]) {
            remote_free(stage->admins[site]);
            result |= assembly_stop(stage->assemblies[site], err);
        }
        free(stage->directories[site]);
    }
    json_decref(stage->memory);
    free(stage->roles);
    free(stage);
    return result;
}

#include "access/party.h"

#include "access/hosts.h"
#include "base/memory.h"
#include "base/url.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

#define TOPICS_MAX 1024
#define LIMIT_MAX 1000000000

static const struct key party_keys[] = {
    {"topics", KEY_LIST, false},     {"limits", KEY_OBJECT, false},
    {"notify", KEY_LIST, false},     {"webhook_hosts", KEY_LIST, false},
    {"link_hosts", KEY_LIST, false}, {0},
};

static const char *const host_keys[PARTY_HOST_USES] = {"webhook_hosts", "link_hosts"};

static void free_party(void *spec)
{
    struct party_spec *party = spec;
    for (size_t i = 0; i < party->topic_count; i++)
        free(party->topics[i]);
    free(party->topics);
    for (size_t i = 0; i < party->webhook_count; i++)
        free(party->webhooks[i]);
    for (int use = 0; use < PARTY_HOST_USES; use++)
        for (size_t i = 0; i < party->hosts[use].count; i++)
            free(party->hosts[use].each[i]);
    free(party);
}

static int add_topic(struct party_spec *party, const char *filter, struct error *err)
{
    if (!filter)
        return error_set(err, ERROR_INVALID, "\"topics\" must be a list of topic filters");
    const char *problem = topic_ordinary_filter_problem(slice_of(filter));
    if (problem)
        return error_set(err, ERROR_INVALID, "topic \"%.200s\": %s", filter, problem);
    if (party->topic_count == TOPICS_MAX)
        return error_set(err, ERROR_INVALID, "a party has at most %d topics", TOPICS_MAX);
    party->topics[party->topic_count++] = memory_copy_text(filter);
    return 0;
}

static int parse_topics(const json_t *topics, struct party_spec *party, struct error *err)
{
    party->topics = memory_new(json_array_size(topics), sizeof *party->topics);
    for (size_t i = 0; i < json_array_size(topics); i++)
        if (add_topic(party, json_string_value(json_array_get(topics, i)), err) < 0)
            return -1;
    return 0;
}

/* Zero is refused, since it could be meant as "none at all" or as "no limit". */
static int parse_limit(const json_t *limits, const char *key, int64_t *limit, struct error *err)
{
    const json_t *value = keys_get(limits, key);
    *limit = json_integer_value(value);
    if (value && (*limit < 1 || *limit > LIMIT_MAX))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" must be a whole number from 1 to %d; leave it out for no limit",
                         key, LIMIT_MAX);
    return 0;
}

static int parse_limits(json_t *limits, struct party_spec *party, struct error *err)
{
    static const struct key keys[] = {
        {"connections", KEY_NUMBER, false}, {"messages_per_second", KEY_NUMBER, false}, {0}};
    if (limits &&
        (keys_check(limits, keys, err) < 0 ||
         parse_limit(limits, "connections", &party->connections_max, err) < 0 ||
         parse_limit(limits, "messages_per_second", &party->messages_per_second, err) < 0))
        return error_prefix(err, "limits");
    return 0;
}

static int parse_webhooks(const json_t *urls, struct party_spec *party, struct error *err)
{
    if (json_array_size(urls) > PARTY_WEBHOOKS_MAX)
        return error_set(err, ERROR_INVALID, "\"notify\" has at most %d URLs", PARTY_WEBHOOKS_MAX);
    for (size_t i = 0; i < json_array_size(urls); i++) {
        const char *url = json_string_value(json_array_get(urls, i));
        if (!url)
            return error_set(err, ERROR_INVALID, "\"notify\" must be a list of URLs");
        for (size_t j = 0; j < i; j++)
            if (strcmp(party->webhooks[j], url) == 0)
                return error_set(err, ERROR_INVALID, "notify: URL %zu repeats URL %zu", i + 1,
                                 j + 1);
        party->webhooks[party->webhook_count++] = memory_copy_text(url);
    }
    return 0;
}

static int parse_hosts(const json_t *body, enum party_host_use use, struct party_spec *party,
                       struct error *err)
{
    const char *key = host_keys[use];
    const json_t *list = keys_get(body, key);
    struct party_hosts *hosts = &party->hosts[use];
    if (json_array_size(list) > PARTY_HOSTS_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" has at most %d hosts", key, PARTY_HOSTS_MAX);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *host = json_string_value(json_array_get(list, i));
        if (!host)
            return error_set(err, ERROR_INVALID, "\"%s\" must be a list of hosts", key);
        hosts->each[hosts->count++] = memory_copy_text(host);
    }
    return 0;
}

static void *parse_party(json_t *body, struct error *err)
{
    struct party_spec *party = memory_new(1, sizeof *party);
    if (parse_topics(keys_get(body, "topics"), party, err) == 0 &&
        parse_limits(keys_get(body, "limits"), party, err) == 0 &&
        parse_webhooks(keys_get(body, "notify"), party, err) == 0 &&
        parse_hosts(body, PARTY_WEBHOOK_HOSTS, party, err) == 0 &&
        parse_hosts(body, PARTY_LINK_HOSTS, party, err) == 0)
        return party;
    free_party(party);
    return NULL;
}

static bool any_topic(const struct document *party, bool (*relation)(struct slice, struct slice),
                      struct slice filter)
{
    const struct party_spec *spec = party->spec;
    for (size_t i = 0; i < spec->topic_count; i++)
        if (relation(slice_of(spec->topics[i]), filter))
            return true;
    return false;
}

bool party_covers(const struct document *party, struct slice filter)
{
    return any_topic(party, topic_filter_covers, filter);
}

bool party_overlaps(const struct document *party, struct slice filter)
{
    return any_topic(party, topic_filters_overlap, filter);
}

const struct document *party_covering(const struct snapshot *snapshot, struct slice filter)
{
    const struct shelf *parties = snapshot_shelf(snapshot, &party_kind);
    for (size_t i = 0; i < parties->count; i++)
        if (party_covers(parties->documents[i], filter))
            return parties->documents[i];
    return NULL;
}

static int admit_party(const struct snapshot *snapshot, const struct document *party,
                       struct error *err)
{
    const struct party_spec *spec = party->spec;
    /* Not when it is parsed, or a stricter libcurl could keep a hub from starting. */
    for (size_t i = 0; i < spec->webhook_count; i++)
        if (url_check(spec->webhooks[i], err) < 0)
            return error_prefix(err, "notify: URL %zu", i + 1);
    for (int use = 0; use < PARTY_HOST_USES; use++)
        for (size_t i = 0; i < spec->hosts[use].count; i++)
            if (hosts_check_entry(spec->hosts[use].each[i], err) < 0)
                return error_prefix(err, "%s: item %zu", host_keys[use], i + 1);
    const struct shelf *parties = snapshot_shelf(snapshot, &party_kind);
    for (size_t i = 0; i < parties->count; i++) {
        const struct document *other = parties->documents[i];
        for (size_t j = 0; strcmp(other->name, party->name) != 0 && j < spec->topic_count; j++)
            if (party_overlaps(other, slice_of(spec->topics[j])))
                return error_set(err, ERROR_CONFLICT,
                                 "topic \"%.200s\" overlaps those of the party \"%s\"",
                                 spec->topics[j], other->name);
    }
    return 0;
}

static int allow_deleting_party(const struct snapshot *snapshot, const struct document *party,
                                struct error *err)
{
    if (party->id == PARTY_ADMIN_ID)
        return error_set(err, ERROR_CONFLICT, "admin cannot be deleted");
    for (size_t i = 0; i < snapshot->shelf_count; i++) {
        const struct shelf *shelf = &snapshot->shelves[i];
        for (size_t j = 0; shelf->kind->owned && j < shelf->count; j++)
            if (shelf->documents[j]->owner == party->id)
                return error_set(err, ERROR_CONFLICT, "it owns the %s \"%s\": delete that first",
                                 shelf->kind->name, shelf->documents[j]->name);
    }
    return 0;
}

const struct kind party_kind = {
    .name = "party",
    .plural = "parties",
    .keys = party_keys,
    .parse = parse_party,
    .free = free_party,
    .admit = admit_party,
    .allow_delete = allow_deleting_party,
};

int party_ensure_admin(struct catalog *catalog, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(catalog);
    bool exists = snapshot_find_id(snapshot, &party_kind, PARTY_ADMIN_ID) != NULL;
    snapshot_release(snapshot);
    if (exists)
        return 0;
    json_t *body = json_object();
    struct document *admin = document_new(&party_kind, PARTY_ADMIN_NAME, 0, body, err);
    int result = admin ? catalog_put(catalog, admin, err) : -1;
    document_release(admin);
    json_decref(body);
    return result;
}

int party_check_owner(const struct snapshot *snapshot, const struct document *document,
                      struct error *err)
{
    if (snapshot_find_id(snapshot, &party_kind, document->owner))
        return 0;
    return error_set(err, ERROR_NOT_FOUND, "its owner has been deleted");
}

static int check_host(const struct snapshot *snapshot, uint64_t party, enum party_host_use use,
                      const char *url, struct error *err)
{
    const struct document *document = snapshot_find_id(snapshot, &party_kind, party);
    if (!document)
        return error_set(err, ERROR_NOT_FOUND, "its owner has been deleted");
    const struct party_hosts *hosts = &((const struct party_spec *)document->spec)->hosts[use];
    bool is_allowed = party == PARTY_ADMIN_ID;
    for (size_t i = 0; !is_allowed && i < hosts->count; i++)
        is_allowed = hosts_entry_allows(hosts->each[i], url);
    if (is_allowed)
        return 0;
    char *entry = hosts_entry_for(url);
    error_format(err, ERROR_FORBIDDEN,
                 "admin must first add \"%.300s\" to \"%s\" of the party \"%s\"", entry,
                 host_keys[use], document->name);
    free(entry);
    return -1;
}

int party_check_webhook(const struct snapshot *snapshot, uint64_t party, const char *url,
                        struct error *err)
{
    return url_check(url, err) < 0 ? -1
                                   : check_host(snapshot, party, PARTY_WEBHOOK_HOSTS, url, err);
}

int party_check_link(const struct snapshot *snapshot, uint64_t party, const char *address,
                     struct error *err)
{
    char *url = memory_printf("http://%s", address);
    int result = check_host(snapshot, party, PARTY_LINK_HOSTS, url, err);
    free(url);
    return result;
}

int party_check_room(const struct snapshot *snapshot, const struct document *document, size_t limit,
                     struct error *err)
{
    const struct kind *kind = document->kind;
    if (party_check_owner(snapshot, document, err) < 0)
        return -1;
    const struct shelf *shelf = snapshot_shelf(snapshot, kind);
    if (shelf->count < limit || snapshot_find(snapshot, kind, document->name))
        return 0;
    size_t owned = 0;
    for (size_t i = 0; i < shelf->count; i++)
        owned += shelf->documents[i]->owner == document->owner;
    if (owned >= limit)
        return error_set(err, ERROR_TOO_LARGE, "a party has at most %zu %s", limit, kind->plural);
    return 0;
}

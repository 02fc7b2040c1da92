#include "access/party.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "objects/bucket_spec.h"
#include "objects/storlet/program.h"
#include "objects/storlet/storlet.h"

#include <inttypes.h>

#define BUCKETS_PER_PARTY_MAX 1000
#define ITEMS_MAX 256 /* in each list or set of the document */

static const struct key bucket_keys[] = {
    {"owner", KEY_TEXT, false},    {"meta", KEY_OBJECT, false},
    {"access", KEY_OBJECT, false}, {"writers", KEY_LIST, false},
    {"storlets", KEY_LIST, false}, {"on_write", KEY_OBJECT, false},
    {"quota", KEY_TEXT, false},    {0},
};

#define USE_KEYS                                                    \
    {"storlet", KEY_TEXT, true}, {"parameters", KEY_OBJECT, false}, \
    {                                                               \
        "choose", KEY_LIST, false                                   \
    }

static void free_bucket(void *context)
{
    struct bucket_spec *spec = context;
    for (size_t i = 0; i < spec->grant_count; i++) {
        json_decref(spec->grants[i].use.fixed);
        json_decref(spec->grants[i].shown);
    }
    free(spec->grants);
    json_decref(spec->on_write.fixed);
    json_decref(spec->storlets);
    json_decref(spec->types);
    json_decref(spec->body);
    free(spec);
}

/* Of a list or a set, whose items are all to be text if it is a list. */
static int check_items(const json_t *object, const char *key, struct error *err)
{
    const json_t *items = keys_get(object, key);
    if (json_array_size(items) + json_object_size(items) > ITEMS_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" has more than %d items", key, ITEMS_MAX);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!json_is_string(json_array_get(items, i)))
            return error_set(err, ERROR_INVALID, "each item of \"%s\" must be a name", key);
    return 0;
}

static int parse_types(struct bucket_spec *spec, struct error *err)
{
    json_t *given = keys_get(spec->body, "meta");
    const char *written = NULL;
    json_t *value = NULL;
    json_object_foreach(given, written, value) {
        char name[META_NAME_MAX + 1];
        int type = -1;
        if (meta_name(slice_of(written), name, err) < 0 ||
            keys_get_choice(given, written, meta_type_names, &type, err) < 0)
            return error_prefix(err, "meta");
        if (type < 0)
            return error_set(err, ERROR_INVALID,
                             "meta: \"%s\" must be one of: number, time, text, position", written);
        json_object_set_new(spec->types, name, json_integer(type));
    }
    return 0;
}

static int parse_use(struct bucket_spec *spec, struct bucket_use *use, const json_t *given,
                     struct error *err)
{
    *use = (struct bucket_use){keys_get_text(given, "storlet"), json_object(),
                               keys_get(given, "choose")};
    json_array_append(spec->storlets, keys_get(given, "storlet"));
    if (check_items(given, "parameters", err) < 0 || check_items(given, "choose", err) < 0)
        return -1;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(keys_get(given, "parameters"), name, value) {
        if (!json_is_string(value) && !json_is_number(value) && !json_is_boolean(value))
            return error_set(err, ERROR_INVALID, "parameters: \"%.100s\" must be text or a number",
                             name);
        if (keys_list_has(use->open, name))
            return error_set(
                err, ERROR_INVALID,
                "\"%.100s\" is both in \"parameters\", which fixes it, and in \"choose\"", name);
        char *text = keys_to_text(value);
        json_object_set_new(use->fixed, name,
                            json_is_string(value) ? json_incref(value) : json_string(text));
        free(text);
    }
    return 0;
}

static int parse_shown(struct bucket_grant *grant, const json_t *given, struct error *err)
{
    const json_t *names = keys_get(given, "meta");
    grant->shown = json_array();
    if (check_items(given, "meta", err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(names); i++) {
        char name[META_NAME_MAX + 1];
        if (meta_name(slice_of(json_string_value(json_array_get(names, i))), name, err) < 0)
            return -1;
        json_array_append_new(grant->shown, json_string(name));
    }
    return 0;
}

static int parse_grant(struct bucket_spec *spec, struct bucket_grant *grant, json_t *given,
                       struct error *err)
{
    static const struct key keys[] = {USE_KEYS, {"meta", KEY_LIST, false}, {0}};
    if (!json_is_object(given)) {
        struct slice word = slice_of(json_is_string(given) ? json_string_value(given) : "");
        grant->level = slice_is_any_case(word, "raw") ? BUCKET_RAW : BUCKET_NONE;
        if (grant->level == BUCKET_RAW || slice_is_any_case(word, "none"))
            return 0;
        return error_set(err, ERROR_INVALID, "write raw, none, or {storlet: NAME}");
    }
    grant->level = BUCKET_THROUGH_STORLET;
    if (keys_check(given, keys, err) < 0 || parse_use(spec, &grant->use, given, err) < 0)
        return -1;
    if (keys_list_has(spec->writers, grant->party))
        return error_set(
            err, ERROR_INVALID,
            "a party that is limited to a storlet cannot be among the \"writers\", for "
            "what fits would tell it the originals' sizes");
    return parse_shown(grant, given, err);
}

static int parse_access(struct bucket_spec *spec, struct error *err)
{
    json_t *access = keys_get(spec->body, "access");
    spec->grants = memory_new(json_object_size(access), sizeof *spec->grants);
    const char *party = NULL;
    json_t *given = NULL;
    json_object_foreach(access, party, given) {
        struct bucket_grant *grant = &spec->grants[spec->grant_count++];
        grant->party = party;
        if (parse_grant(spec, grant, given, err) < 0)
            return error_prefix(err, "access: \"%.100s\"", party);
    }
    return 0;
}

static int parse_parts(struct bucket_spec *spec, struct error *err)
{
    static const struct key use_keys[] = {USE_KEYS, {0}};
    for (const struct key *key = bucket_keys; key->name; key++)
        if (check_items(spec->body, key->name, err) < 0)
            return -1;
    spec->writers = keys_get(spec->body, "writers");
    json_array_extend(spec->storlets, keys_get(spec->body, "storlets"));
    json_t *on_write = keys_get(spec->body, "on_write");
    if (on_write && (keys_check(on_write, use_keys, err) < 0 ||
                     parse_use(spec, &spec->on_write, on_write, err) < 0))
        return error_prefix(err, "on_write");
    const char *quota = keys_get_text(spec->body, "quota");
    if (quota && quantity_parse_size(quota, &spec->quota, err) < 0)
        return error_prefix(err, "quota");
    return parse_types(spec, err) < 0 ? -1 : parse_access(spec, err);
}

static void *parse_bucket(json_t *body, struct error *err)
{
    struct bucket_spec *spec = memory_new(1, sizeof *spec);
    spec->body = json_deep_copy(body);
    spec->types = json_object();
    spec->storlets = json_array();
    if (parse_parts(spec, err) == 0)
        return spec;
    free_bucket(spec);
    return NULL;
}

/* The first that it names and that does not exist, or NULL. */
static const char *find_absent_party(const struct snapshot *snapshot,
                                     const struct bucket_spec *spec)
{
    for (size_t i = 0; i < spec->grant_count; i++)
        if (!snapshot_find(snapshot, &party_kind, spec->grants[i].party))
            return spec->grants[i].party;
    for (size_t i = 0; i < json_array_size(spec->writers); i++) {
        const char *name = json_string_value(json_array_get(spec->writers, i));
        if (!snapshot_find(snapshot, &party_kind, name))
            return name;
    }
    return NULL;
}

const struct document *bucket_find_storlet(const struct snapshot *snapshot,
                                           const struct document *bucket, const char *name)
{
    const struct document *storlet = snapshot_find(snapshot, &storlet_kind, name);
    bool is_fit = storlet && (storlet->owner == bucket->owner || storlet->owner == PARTY_ADMIN_ID);
    return is_fit ? storlet : NULL;
}

static const char *find_unfit_storlet(const struct snapshot *snapshot,
                                      const struct document *bucket)
{
    const struct bucket_spec *spec = bucket->spec;
    for (size_t i = 0; i < json_array_size(spec->storlets); i++) {
        const char *name = json_string_value(json_array_get(spec->storlets, i));
        if (!bucket_find_storlet(snapshot, bucket, name))
            return name;
    }
    return NULL;
}

static int check_parameter(const struct document *storlet, const char *name, struct error *err)
{
    if (json_object_get(((const struct program *)storlet->spec)->defaults, name))
        return 0;
    return error_set(err, ERROR_INVALID, "the storlet \"%s\" has no parameter \"%.100s\"",
                     storlet->name, name);
}

static int check_use(const struct snapshot *snapshot, const struct bucket_use *use,
                     struct error *err)
{
    if (!use->storlet)
        return 0;
    const struct document *storlet = snapshot_find(snapshot, &storlet_kind, use->storlet);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(use->fixed, name, value)
        if (check_parameter(storlet, name, err) < 0)
            return -1;
    for (size_t i = 0; i < json_array_size(use->open); i++)
        if (check_parameter(storlet, json_string_value(json_array_get(use->open, i)), err) < 0)
            return -1;
    return 0;
}

static int admit_bucket(const struct snapshot *snapshot, const struct document *bucket,
                        struct error *err)
{
    const struct bucket_spec *spec = bucket->spec;
    const char *name = find_absent_party(snapshot, spec);
    if (name)
        return error_set(err, ERROR_INVALID, "there is no party \"%.100s\"", name);
    if ((name = find_unfit_storlet(snapshot, bucket)))
        return error_set(err, ERROR_INVALID,
                         "neither the bucket's owner nor admin has a storlet \"%.100s\"", name);
    for (size_t i = 0; i < spec->grant_count; i++) {
        const struct bucket_grant *grant = &spec->grants[i];
        uint64_t party = snapshot_find(snapshot, &party_kind, grant->party)->id;
        if (grant->level != BUCKET_RAW && (party == bucket->owner || party == PARTY_ADMIN_ID))
            return error_set(err, ERROR_INVALID,
                             "access: \"%s\": the bucket's owner and admin always read raw",
                             grant->party);
        if (check_use(snapshot, &grant->use, err) < 0)
            return error_prefix(err, "access: \"%s\"", grant->party);
    }
    if (check_use(snapshot, &spec->on_write, err) < 0)
        return error_prefix(err, "on_write");
    return party_check_room(snapshot, bucket, BUCKETS_PER_PARTY_MAX, err);
}

static int strike_party(struct change *change, const struct document *bucket, const char *party,
                        struct error *err)
{
    json_t *body = json_loads(bucket->body, 0, NULL);
    json_t *writers = keys_get(body, "writers");
    json_object_del(keys_get(body, "access"), party);
    for (size_t i = json_array_size(writers); i-- > 0;)
        if (strcmp(json_string_value(json_array_get(writers, i)), party) == 0)
            json_array_remove(writers, i);
    struct document *after = document_new(&bucket_kind, bucket->name, bucket->owner, body, err);
    json_decref(body);
    if (!after)
        return -1;
    after->id = bucket->id;
    int result = change_amend(change, after, err);
    document_release(after);
    return result;
}

static int follow_parties(struct change *change, struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct shelf *buckets = snapshot_shelf(snapshot, &bucket_kind);
    for (size_t i = 0; i < buckets->count; i++)
        for (const char *party; (party = find_absent_party(snapshot, buckets->documents[i]->spec));)
            if (strike_party(change, buckets->documents[i], party, err) < 0)
                return -1;
    return 0;
}

static int follow_storlets(const struct snapshot *snapshot, const struct snapshot *before,
                           struct error *err)
{
    const struct shelf *buckets = snapshot_shelf(snapshot, &bucket_kind);
    for (size_t i = 0; i < buckets->count; i++) {
        const char *name = find_unfit_storlet(snapshot, buckets->documents[i]);
        if (name && snapshot_find(before, &storlet_kind, name))
            return error_set(err, ERROR_CONFLICT, "the bucket \"%s\" uses it: change that first",
                             buckets->documents[i]->name);
    }
    return 0;
}

static int leave_remains(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct shelf *buckets = snapshot_shelf(before, &bucket_kind);
    for (size_t i = 0; i < buckets->count; i++) {
        const struct document *was = buckets->documents[i];
        const struct document *is = snapshot_find(change_snapshot(change), &bucket_kind, was->name);
        if (is && (!is->id || is->id == was->id)) /* in a rehearsal it has no id */
            continue;
        char *name = memory_printf("%" PRIu64, was->id);
        int result = change_write(change, &bucket_remains_kind, name, 0, json_object(), err);
        free(name);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int follow_buckets(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *now = change_snapshot(change);
    if ((snapshot_differs(before, now, &storlet_kind) && follow_storlets(now, before, err) < 0) ||
        (snapshot_differs(before, now, &party_kind) && follow_parties(change, err) < 0))
        return -1;
    return snapshot_differs(before, now, &bucket_kind) ? leave_remains(change, before, err) : 0;
}

const struct kind bucket_kind = {
    .name = "bucket",
    .plural = "buckets",
    .owned = true,
    .keys = bucket_keys,
    .parse = parse_bucket,
    .free = free_bucket,
    .admit = admit_bucket,
    .follow = follow_buckets,
};

/* Its name says all. */
static void *parse_remains(json_t *body, struct error *err)
{
    (void)body;
    (void)err;
    return memory_new(1, 1);
}

const struct kind bucket_remains_kind = {
    .name = "bucket_remains",
    .plural = "bucket_remains",
    .internal = true,
    .keys = (const struct key[]){{0}},
    .parse = parse_remains,
    .free = free,
};

uint64_t bucket_remains_id(const struct document *remains)
{
    return strtoull(remains->name, NULL, 10);
}

uint64_t bucket_quota(const struct document *bucket)
{
    return (uint64_t)((const struct bucket_spec *)bucket->spec)->quota;
}

int bucket_set_meta(const struct document *bucket, struct meta *meta, struct slice name,
                    struct slice text, struct error *err)
{
    char kept[META_NAME_MAX + 1];
    if (meta_name(name, kept, err) < 0)
        return -1;
    const json_t *declared = keys_get(((const struct bucket_spec *)bucket->spec)->types, kept);
    enum meta_type type = (enum meta_type)json_integer_value(declared);
    return meta_set(meta, name, text, declared ? &type : NULL, err);
}

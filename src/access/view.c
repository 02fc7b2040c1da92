#include "access/view.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "catalog/keys.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

static const struct key view_keys[] = {
    {"stream", KEY_NUMBER, true},
    {"stream_name", KEY_TEXT, true},
    {"fields", KEY_LIST, true},
    {"devices", KEY_LIST, false},
    {"where", KEY_TEXT, false},
    {"from", KEY_NUMBER, false},
    {"until", KEY_NUMBER, false},
    {"resolution", KEY_TEXT, false},
    {"zone", KEY_TEXT, false},
    {"key", KEY_TEXT, false},
    {"consent", KEY_TEXT, false},
    {"purpose", KEY_TEXT, false},
    {0},
};

static const struct key field_keys[] = {
    {"name", KEY_TEXT, true},     {"type", KEY_TEXT, true},       {"counter", KEY_BOOL, false},
    {"needs", KEY_NUMBER, false}, {"disguised", KEY_BOOL, false}, {0},
};

void view_free(struct view *view)
{
    if (!view)
        return;
    free(view->stream_name);
    map_clear(&view->devices);
    schema_release(view->schema);
    free(view->is_counter);
    expr_free(view->where);
    free(view->zone_name);
    zone_free(view->zone);
    free(view->key);
    grants_release(view->grants);
    free(view->purpose);
    free(view->masks);
    free(view->value_key);
    free(view->description);
    free(view);
}

static char *copy_text(const json_t *description, const char *key)
{
    const char *text = keys_get_text(description, key);
    return text ? memory_copy_text(text) : NULL;
}

static int parse_fields(struct view *view, const json_t *fields, struct error *err)
{
    view->schema = schema_for_readings();
    view->is_counter = memory_new(view->schema->count + json_array_size(fields), sizeof(bool));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        int type = 0;
        if (keys_check(field, field_keys, err) < 0 ||
            keys_get_choice(field, "type", column_type_names, &type, err) < 0)
            return -1;
        const char *name = keys_get_text(field, "name");
        view->is_counter[view->schema->count] = json_is_true(keys_get(field, "counter"));
        schema_add(view->schema, name, type, name);
    }
    return 0;
}

static void parse_consent(struct view *view, const json_t *description)
{
    if (!(view->value_key = copy_text(description, "consent")))
        return;
    const char *purpose = keys_get_text(description, "purpose");
    view->purpose = memory_copy_text(purpose ? purpose : "");
    view->grants = grants_make(&(struct grants_draft){0});
    view->masks = memory_new(view->schema->count, sizeof *view->masks);
    const json_t *fields = keys_get(description, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *needs = keys_get(json_array_get(fields, i), "needs");
        view->masks[READING_FIRST_FIELD + i] = (struct view_mask){
            .needs = needs ? UINT64_C(1) << MIN((uint64_t)json_integer_value(needs), 63) : 0,
            .is_disguised = json_is_true(keys_get(json_array_get(fields, i), "disguised")),
        };
    }
}

static int parse_devices(struct view *view, const json_t *devices, struct error *err)
{
    view->names_devices = devices != NULL;
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const char *name = json_string_value(json_array_get(devices, i));
        if (!name)
            return error_set(err, ERROR_INVALID, "a device's name must be text");
        if (!map_find(&view->devices, slice_of(name)))
            map_add(&view->devices, slice_of(name), 0);
    }
    return 0;
}

static int parse_times(struct view *view, const json_t *description, struct error *err)
{
    const char *const resolutions[] = {tier_names[TIER_RAW], tier_names[TIER_MINUTE],
                                       tier_names[TIER_HOUR], tier_names[TIER_DAY], NULL};
    int resolution = TIER_RAW;
    view->zone_name = copy_text(description, "zone");
    if (keys_get_choice(description, "resolution", resolutions, &resolution, err) < 0 ||
        (view->zone_name && !(view->zone = zone_load(view->zone_name, err))))
        return -1;
    view->resolution = resolution;
    const json_t *from = keys_get(description, "from");
    const json_t *until = keys_get(description, "until");
    view->from = from ? json_integer_value(from) : INT64_MIN;
    view->until = until ? json_integer_value(until) : NEVER;
    if (resolution != TIER_RAW && view->from >= TIMESTAMP_MIN && view->from <= TIMESTAMP_MAX)
        view->from = bucket_start_from(resolution, view->zone, view->from);
    if (resolution != TIER_RAW && view->until >= TIMESTAMP_MIN && view->until <= TIMESTAMP_MAX)
        view->until = bucket_start(resolution, view->zone, view->until);
    return 0;
}

struct expr *view_compile(const struct view *view, const char *text, struct error *err)
{
    const struct schema *schema = view->schema;
    struct expr_variable *variables = memory_new(schema->count, sizeof *variables);
    for (size_t i = 0; i < schema->count; i++)
        if (i <= READING_DEVICE || i >= READING_FIRST_FIELD)
            variables[i] = (struct expr_variable){schema->columns[i].name,
                                                  view_expr_type(schema->columns[i].type)};
    struct expr *expr = expr_compile(text, variables, schema->count, err);
    free(variables);
    return expr;
}

static int parse_where(struct view *view, const char *text, struct error *err)
{
    if (text && !(view->where = view_compile(view, text, err)))
        return error_prefix(err, "where");
    if (text && expr_type(view->where) != EXPR_BOOL)
        return error_set(err, ERROR_INVALID, "where: it must be a condition, such as temp > 20");
    return 0;
}

/* A consumer writes part of the description, and must not be able to make it pass for another. */
static uint64_t identify(const char *description)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    uint64_t identity = 0;
    SHA256((const unsigned char *)description, strlen(description), digest);
    memcpy(&identity, digest, sizeof identity);
    return identity;
}

static uint64_t identify_likeness(const json_t *description)
{
    json_t *looks =
        json_pack("{sOsO*sO*}", "fields", keys_get(description, "fields"), "key",
                  keys_get(description, "key"), "consent", keys_get(description, "consent"));
    char *text = keys_to_text(looks);
    uint64_t likeness = identify(text);
    free(text);
    json_decref(looks);
    return likeness;
}

struct view *view_parse(json_t *description, struct error *err)
{
    struct view *view = memory_new(1, sizeof *view);
    if (keys_check(description, view_keys, err) < 0 ||
        parse_fields(view, keys_get(description, "fields"), err) < 0 ||
        parse_devices(view, keys_get(description, "devices"), err) < 0 ||
        parse_times(view, description, err) < 0 ||
        parse_where(view, keys_get_text(description, "where"), err) < 0) {
        view_free(view);
        return NULL;
    }
    view->stream = (uint64_t)json_integer_value(keys_get(description, "stream"));
    view->stream_name = copy_text(description, "stream_name");
    view->key = copy_text(description, "key");
    parse_consent(view, description);
    view->description = keys_to_text(description);
    view->identity = identify(view->description);
    view->likeness = identify_likeness(description);
    return view;
}

void view_grant(struct view *view, const struct grants *grants)
{
    grants_release(view->grants);
    view->grants = grants_retain(grants);
    view->identity ^= grants_identity(grants);
    view->likeness ^= grants_identity(grants);
}

bool view_still_shows(const struct view *now, const struct view *then)
{
    return now->identity == then->identity ||
           (now->grants && strcmp(now->description, then->description) == 0 &&
            grants_cover(now->grants, then->grants));
}

int64_t view_until(const struct view *view, int64_t now)
{
    return view->resolution == TIER_RAW
               ? view->until
               : MIN(view->until, bucket_start(view->resolution, view->zone, now));
}

struct slice view_make_pseudonym(const char *key, struct slice value,
                                 char room[VIEW_PSEUDONYM_SIZE])
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    if (!HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)value.data, value.length,
              digest, NULL))
        abort(); /* out of memory */
    for (size_t i = 0; i < VIEW_PSEUDONYM_SIZE; i++)
        room[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return (struct slice){room, VIEW_PSEUDONYM_SIZE};
}

struct slice view_name_device(const struct view *view, struct slice device,
                              char room[VIEW_PSEUDONYM_SIZE])
{
    return view->key ? view_make_pseudonym(view->key, device, room) : device;
}

/* Each field has a key of its own, so that knowing a pseudonym in one tells nothing of another. */
struct slice view_disguise(const struct view *view, size_t column, struct slice value,
                           char room[VIEW_PSEUDONYM_SIZE])
{
    char *key = memory_printf("%s/%s", view->value_key, view->schema->columns[column].name);
    struct slice pseudonym = view_make_pseudonym(key, value, room);
    free(key);
    return pseudonym;
}

/* Whether it reads the device, or else whether it reads anything but that. */
static bool where_reads(const struct view *view, bool device)
{
    size_t count = 0;
    const size_t *inputs = view->where ? expr_inputs(view->where, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if ((inputs[i] == READING_DEVICE) == device)
            return true;
    return false;
}

static bool where_reads_device(const struct view *view)
{
    return where_reads(view, true);
}

bool view_picks_devices(const struct view *view)
{
    return view->names_devices || view->grants || where_reads_device(view);
}

bool view_screens_devices(const struct view *view)
{
    return !view->names_devices && where_reads(view, false);
}

bool view_may_show_device(const struct view *view, struct slice device)
{
    if ((view->names_devices && !map_find(&view->devices, device)) ||
        (view->grants && grants_find(view->grants, device).count == 0))
        return false;
    char room[VIEW_PSEUDONYM_SIZE];
    /* A pseudonym takes a while to make. */
    struct slice shown = where_reads_device(view) ? view_name_device(view, device, room) : device;
    return !view->where || expr_may_hold(view->where, READING_DEVICE,
                                         (struct expr_value){EXPR_TEXT, .text = shown});
}

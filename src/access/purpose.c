#include "access/purpose.h"

#include "access/party.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "reading/name.h"

#include <openssl/sha.h>

#define TEXT_MAX (16 * KIB)
#define FIELDS_MAX 1024 /* in each list */
#define FIELD_NAME_MAX 255
#define PURPOSES_PER_PARTY_MAX 1000

static const struct key purpose_keys[] = {
    {"owner", KEY_TEXT, false},    {"text", KEY_TEXT, true},        {"mandatory", KEY_LIST, false},
    {"optional", KEY_LIST, false}, {"anonymised", KEY_LIST, false}, {0},
};

static void free_purpose(void *spec)
{
    struct purpose *purpose = spec;
    free(purpose->text);
    json_decref(purpose->mandatory);
    json_decref(purpose->optional);
    json_decref(purpose->anonymised);
    free(purpose);
}

static void insert_sorted(json_t *list, const char *name)
{
    size_t place = 0;
    while (place < json_array_size(list) &&
           strcmp(json_string_value(json_array_get(list, place)), name) < 0)
        place++;
    json_array_insert_new(list, place, json_string(name));
}

/* A name that no field has would leave the one that was meant unprotected. */
static int check_spelling(const char *key, const char *given, struct error *err)
{
    char *name = name_from_data(slice_of(given));
    const char *meant =
        strcmp(key, "anonymised") == 0 && strcmp(name, "devices") == 0 ? "device" : name;
    int result = 0;
    if (strcmp(given, meant) != 0)
        result = error_set(err, ERROR_INVALID, "%s: write \"%s\" as SQL has it: \"%s\"", key, given,
                           meant);
    free(name);
    return result;
}

static int parse_list(const json_t *body, const char *key, json_t **out, struct error *err)
{
    const json_t *given = keys_get(body, key);
    *out = json_array();
    if (json_array_size(given) > FIELDS_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" has more than %d fields", key, FIELDS_MAX);
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *name = json_string_value(json_array_get(given, i));
        if (!name || !*name || strlen(name) > FIELD_NAME_MAX)
            return error_set(err, ERROR_INVALID, "each item of \"%s\" must be the name of a field",
                             key);
        if (check_spelling(key, name, err) < 0)
            return -1;
        if (!keys_list_has(*out, name))
            insert_sorted(*out, name);
    }
    return 0;
}

static int check_lists(const struct purpose *purpose, struct error *err)
{
    if (json_array_size(purpose->optional) > PURPOSE_OPTIONAL_MAX)
        return error_set(err, ERROR_INVALID, "\"optional\" has more than %d fields",
                         PURPOSE_OPTIONAL_MAX);
    if (keys_list_has(purpose->optional, "ts") || keys_list_has(purpose->optional, "device"))
        return error_set(err, ERROR_INVALID,
                         "ts and device cannot be optional, for every row has them");
    if (keys_list_has(purpose->anonymised, "ts"))
        return error_set(err, ERROR_INVALID,
                         "ts cannot be anonymised: give the contract a coarser \"resolution\"");
    for (size_t i = 0; i < json_array_size(purpose->optional); i++) {
        const char *name = json_string_value(json_array_get(purpose->optional, i));
        if (keys_list_has(purpose->mandatory, name))
            return error_set(err, ERROR_INVALID,
                             "the field \"%s\" is both mandatory and optional: choose one", name);
    }
    return 0;
}

static void set_edition(struct purpose *purpose)
{
    json_t *all = json_pack("[sOOO]", purpose->text, purpose->mandatory, purpose->optional,
                            purpose->anonymised);
    char *text = keys_to_text(all);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)text, strlen(text), digest);
    text_write_hex(purpose->edition, digest, PURPOSE_EDITION_SIZE / 2);
    free(text);
    json_decref(all);
}

static int parse_text(struct purpose *purpose, const json_t *body, struct error *err)
{
    struct slice text = slice_trim(slice_of(keys_get_text(body, "text")));
    purpose->text = slice_copy(text);
    if (text.length == 0 || text.length > TEXT_MAX)
        return error_set(err, ERROR_INVALID,
                         "\"text\" must tell people what they consent to, in up to %zu KB",
                         TEXT_MAX / KIB);
    return 0;
}

static void *parse_purpose(json_t *body, struct error *err)
{
    struct purpose *purpose = memory_new(1, sizeof *purpose);
    if (parse_text(purpose, body, err) < 0 ||
        parse_list(body, "mandatory", &purpose->mandatory, err) < 0 ||
        parse_list(body, "optional", &purpose->optional, err) < 0 ||
        parse_list(body, "anonymised", &purpose->anonymised, err) < 0 ||
        check_lists(purpose, err) < 0) {
        free_purpose(purpose);
        return NULL;
    }
    set_edition(purpose);
    return purpose;
}

static int admit_purpose(const struct snapshot *snapshot, const struct document *purpose,
                         struct error *err)
{
    return party_check_room(snapshot, purpose, PURPOSES_PER_PARTY_MAX, err);
}

const struct kind purpose_kind = {
    .name = "purpose",
    .plural = "purposes",
    .owned = true,
    .keys = purpose_keys,
    .parse = parse_purpose,
    .free = free_purpose,
    .admit = admit_purpose,
    .concerns = purpose_serves,
};

bool purpose_covers(const struct purpose *purpose, const char *field)
{
    return keys_list_has(purpose->mandatory, field) || keys_list_has(purpose->optional, field) ||
           keys_list_has(purpose->anonymised, field);
}

int purpose_find_option(const struct purpose *purpose, const char *field)
{
    for (size_t i = 0; i < json_array_size(purpose->optional); i++)
        if (strcmp(json_string_value(json_array_get(purpose->optional, i)), field) == 0)
            return (int)i;
    return -1;
}

json_t *purpose_describe(const struct document *purpose)
{
    const struct purpose *spec = purpose->spec;
    return json_pack("{sssssOsOsOss}", "name", purpose->name, "text", spec->text, "mandatory",
                     spec->mandatory, "optional", spec->optional, "anonymised", spec->anonymised,
                     "edition", spec->edition);
}

bool purpose_serves(const struct document *purpose, uint64_t party)
{
    return purpose->owner == party || purpose->owner == PARTY_ADMIN_ID;
}

const struct document *purpose_find(const struct snapshot *snapshot, const char *name,
                                    uint64_t party)
{
    const struct document *purpose = name ? snapshot_find(snapshot, &purpose_kind, name) : NULL;
    return purpose && purpose_serves(purpose, party) ? purpose : NULL;
}

#include "access/consent.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"

#include <stdio.h>

#define NAME_SIZE (2 * DOCUMENT_NAME_MAX + 2)
#define SPANS_MAX 32

const char *const consent_state_names[] = {"given", "withdrawn", "lapsed", NULL};

/* "spans" lists their starts and ends in turn, and lacks the last end while it stands. */
static const struct key consent_keys[] = {
    {"state", KEY_TEXT, true},
    {"edition", KEY_TEXT, true},
    {"fields", KEY_LIST, true},
    {"changed", KEY_NUMBER, true},
    {"by", KEY_TEXT, false},
    {"spans", KEY_LIST, true},
    {0},
};

static void free_consent(void *spec)
{
    struct consent *consent = spec;
    json_decref(consent->fields);
    free(consent->by);
    free(consent->spans);
    free(consent);
}

static void parse_spans(struct consent *consent, const json_t *times)
{
    consent->span_count = (json_array_size(times) + 1) / 2;
    consent->spans = memory_new(consent->span_count, sizeof *consent->spans);
    for (size_t i = 0; i < consent->span_count; i++) {
        const json_t *until = json_array_get(times, 2 * i + 1);
        consent->spans[i] = (struct consent_span){json_integer_value(json_array_get(times, 2 * i)),
                                                  until ? json_integer_value(until) : NEVER};
    }
}

static void *parse_consent(json_t *body, struct error *err)
{
    int state = CONSENT_WITHDRAWN;
    if (keys_get_choice(body, "state", consent_state_names, &state, err) < 0)
        return NULL;
    const char *by = keys_get_text(body, "by");
    struct consent *consent = memory_new(1, sizeof *consent);
    *consent = (struct consent){
        .state = state,
        .fields = json_incref(keys_get(body, "fields")),
        .changed_at = json_integer_value(keys_get(body, "changed")),
        .by = by ? memory_copy_text(by) : NULL,
    };
    snprintf(consent->edition, sizeof consent->edition, "%s", keys_get_text(body, "edition"));
    parse_spans(consent, keys_get(body, "spans"));
    return consent;
}

bool consent_is_given(const struct document *consent)
{
    return consent && ((const struct consent *)consent->spec)->state == CONSENT_GIVEN;
}

static void set_state(json_t *body, enum consent_state state, const char *by, int64_t now)
{
    json_object_del(body, "by");
    json_object_update_new(body, json_pack("{sssIss*}", "state", consent_state_names[state],
                                           "changed", (json_int_t)now, "by", by));
}

static int end(struct change *change, const struct document *consent, enum consent_state state,
               const char *by, int64_t now, struct error *err)
{
    json_t *body = json_loads(consent->body, 0, NULL);
    set_state(body, state, by, now);
    if (consent_is_given(consent))
        json_array_append_new(keys_get(body, "spans"), json_integer(now));
    return change_write(change, &consent_kind, consent->name, consent->owner, body, err);
}

static bool has_lost_an_edition(const struct snapshot *before, const struct snapshot *after)
{
    const struct shelf *shelf = snapshot_shelf(before, &purpose_kind);
    for (size_t i = 0; i < shelf->count; i++)
        if (snapshot_find(after, &purpose_kind, shelf->documents[i]->name) != shelf->documents[i])
            return true;
    return false;
}

/* A lapse is stored, so that changing a purpose back revives nothing. */
static int lapse_outdated(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    if (!snapshot_differs(before, after, &purpose_kind) || !has_lost_an_edition(before, after))
        return 0;
    const struct shelf *shelf = snapshot_shelf(after, &consent_kind);
    int64_t now = clock_now();
    for (size_t i = 0; i < shelf->count; i++) {
        const struct document *consent = shelf->documents[i];
        const struct document *purpose =
            snapshot_find(after, &purpose_kind, consent_purpose_name(consent));
        if (consent_is_given(consent) && !consent_stands(consent, purpose, &(uint64_t){0}) &&
            end(change, consent, CONSENT_LAPSED, NULL, now, err) < 0)
            return -1;
    }
    return 0;
}

const struct kind consent_kind = {
    .name = "consent",
    .plural = "consents",
    .internal = true,
    .keys = consent_keys,
    .parse = parse_consent,
    .free = free_consent,
    .follow = lapse_outdated,
};

/* False if either is too long to be a name. */
static bool make_name(char name[NAME_SIZE], const char *subject, const char *purpose)
{
    if (strlen(subject) > DOCUMENT_NAME_MAX || strlen(purpose) > DOCUMENT_NAME_MAX)
        return false;
    stpcpy(stpcpy(stpcpy(name, subject), "/"), purpose);
    return true;
}

const struct document *consent_find(const struct snapshot *snapshot, const char *subject,
                                    const char *purpose)
{
    char name[NAME_SIZE];
    return make_name(name, subject, purpose) ? snapshot_find(snapshot, &consent_kind, name) : NULL;
}

struct shelf consent_shelf(const struct snapshot *snapshot, const char *subject)
{
    char prefix[NAME_SIZE];
    return make_name(prefix, subject, "") ? snapshot_range(snapshot, &consent_kind, prefix)
                                          : (struct shelf){0};
}

const char *consent_purpose_name(const struct document *consent)
{
    const char *slash = strchr(consent->name, '/');
    return slash ? slash + 1 : "";
}

const struct document *consent_subject(const struct snapshot *snapshot,
                                       const struct document *consent)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(consent->name, "/"), consent->name);
    return snapshot_find(snapshot, &subject_kind, name);
}

bool consent_stands(const struct document *consent, const struct document *purpose,
                    uint64_t *agreed)
{
    if (!consent_is_given(consent) || !purpose)
        return false;
    const struct consent *given = consent->spec;
    const struct purpose *asked = purpose->spec;
    *agreed = 0;
    for (size_t i = 0; i < json_array_size(asked->optional); i++)
        if (keys_list_has(given->fields, json_string_value(json_array_get(asked->optional, i))))
            *agreed |= UINT64_C(1) << i;
    return strcmp(given->edition, asked->edition) == 0;
}

static int refuse_field(const struct document *purpose, const char *field, struct error *err)
{
    const json_t *optional = ((const struct purpose *)purpose->spec)->optional;
    struct buffer known = {0};
    for (size_t i = 0; i < json_array_size(optional); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "",
                      json_string_value(json_array_get(optional, i)));
    error_format(
        err, ERROR_INVALID,
        "fields: \"%.100s\" is not a field of the purpose \"%s\", whose optional ones are: %s",
        field, purpose->name, known.length ? buffer_text(&known) : "none");
    buffer_free(&known);
    return -1;
}

/* Naming a mandatory field changes nothing, and is no mistake. */
static json_t *choose_fields(const struct document *purpose, const json_t *given, struct error *err)
{
    const struct purpose *spec = purpose->spec;
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *field = json_string_value(json_array_get(given, i));
        if (!field)
            error_format(err, ERROR_INVALID, "each item of \"fields\" must be the name of a field");
        if (!field || (!purpose_covers(spec, field) && refuse_field(purpose, field, err) < 0))
            return NULL;
    }
    json_t *fields = json_array();
    for (size_t i = 0; i < json_array_size(spec->optional); i++)
        if (keys_list_has(given, json_string_value(json_array_get(spec->optional, i))))
            json_array_append(fields, json_array_get(spec->optional, i));
    return fields;
}

static const struct document *find_purpose(const struct snapshot *snapshot,
                                           const struct consent_move *move, struct error *err)
{
    const struct document *purpose = purpose_find(snapshot, move->purpose, move->subject->owner);
    if (!purpose)
        error_format(err, ERROR_NOT_FOUND, "there is no purpose \"%.100s\"", move->purpose);
    else if (move->edition &&
             strcmp(move->edition, ((const struct purpose *)purpose->spec)->edition) != 0)
        error_format(err, ERROR_CONFLICT,
                     "the purpose \"%s\" has changed since that edition: read it again",
                     purpose->name);
    else
        return purpose;
    return NULL;
}

static void open_span(json_t *spans, int64_t now)
{
    json_array_append_new(spans, json_integer(now));
    /* Without the first gap, the two oldest are one. */
    for (int i = json_array_size(spans) > 2 * (size_t)SPANS_MAX ? 2 : 0; i > 0; i--)
        json_array_remove(spans, 1);
}

int consent_give(struct change *change, const struct consent_move *move, struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct document *purpose = find_purpose(snapshot, move, err);
    json_t *fields = purpose ? choose_fields(purpose, move->fields, err) : NULL;
    if (!fields)
        return -1;
    char name[NAME_SIZE];
    make_name(name, move->subject->name, purpose->name);
    const struct document *before = snapshot_find(snapshot, &consent_kind, name);
    if (consent_is_given(before) &&
        json_equal(fields, ((const struct consent *)before->spec)->fields)) {
        json_decref(fields);
        return 0;
    }
    json_t *body = before ? json_loads(before->body, 0, NULL) : json_pack("{s[]}", "spans");
    if (!consent_is_given(before))
        open_span(keys_get(body, "spans"), move->now);
    set_state(body, CONSENT_GIVEN, move->by, move->now);
    json_object_update_new(body, json_pack("{ssso}", "edition",
                                           ((const struct purpose *)purpose->spec)->edition,
                                           "fields", fields));
    return change_write(change, &consent_kind, name, move->subject->id, body, err) < 0 ? -1 : 1;
}

int consent_decline(struct change *change, const struct consent_move *move, struct error *err)
{
    char name[NAME_SIZE];
    make_name(name, move->subject->name, move->purpose);
    const struct document *before = snapshot_find(change_snapshot(change), &consent_kind, name);
    if (before && ((const struct consent *)before->spec)->state == CONSENT_WITHDRAWN)
        return 0;
    if (before)
        return end(change, before, CONSENT_WITHDRAWN, move->by, move->now, err) < 0 ? -1 : 1;
    json_t *body = json_pack("{sss[]s[]}", "edition", "", "fields", "spans");
    set_state(body, CONSENT_WITHDRAWN, move->by, move->now);
    return change_write(change, &consent_kind, name, move->subject->id, body, err) < 0 ? -1 : 1;
}

int consent_withdraw(struct change *change, const struct consent_move *move, struct error *err)
{
    int result = 0;
    for (size_t i = 0;; i++) {
        /* Each one that is stored moves the shelf. */
        struct shelf consents = consent_shelf(change_snapshot(change), move->subject->name);
        if (i >= consents.count)
            return result;
        const struct document *consent = consents.documents[i];
        if (!consent_is_given(consent) ||
            (move->purpose && strcmp(move->purpose, consent_purpose_name(consent)) != 0))
            continue;
        if (end(change, consent, CONSENT_WITHDRAWN, move->by, move->now, err) < 0)
            return -1;
        result = 1;
    }
}

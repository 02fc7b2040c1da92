#include "contract/personal/enrolment.h"

#include "access/consent.h"
#include "access/party.h"
#include "access/rights.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "contract/personal/tenancies.h"

static json_int_t line_of(const json_t *row)
{
    return json_integer_value(keys_get(row, "line"));
}

static void warn(struct enrolment *enrolment, json_t *words)
{
    if (json_array_size(enrolment->warnings) < ENROLMENT_WARNINGS_MAX)
        json_array_append(enrolment->warnings, words);
    json_decref(words);
}

static bool has(const json_t *list, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

/* A subject has a row for each purpose, so a tenancy may be repeated. */
static void add_once(json_t *devices, const struct tenancy *tenancy)
{
    json_t *item = tenancy_describe(tenancy);
    if (json_array_size(devices) <= SUBJECT_TENANCIES_MAX && !has(devices, item))
        json_array_append(devices, item);
    json_decref(item);
}

/* A subject's tenancies, while rows are put to them. */
struct merging {
    struct subject_spec stored;
    bool *is_met; /* by a row, for each of those */
    json_t *devices;
};

/* A row can shorten a stored tenancy, but not lengthen it: else a file that lacks a date, or is out
 * of date, would give someone else's readings to this subject. */
static int merge_row(struct enrolment *enrolment, struct merging *merging, const json_t *row,
                     struct error *err)
{
    const json_t *given = keys_get(row, "tenancy");
    struct tenancy said = {(char *)keys_get_text(given, "stream"),
                           (char *)keys_get_text(given, "device"), INT64_MIN, NEVER};
    if (keys_get_time(given, "from", &said.from, err) < 0 ||
        keys_get_time(given, "until", &said.until, err) < 0)
        return -1;
    bool has_device = false;
    bool meets_any = false;
    for (size_t i = 0; i < merging->stored.count; i++) {
        struct tenancy had = merging->stored.tenancies[i];
        if (strcmp(had.stream, said.stream) != 0 || strcmp(had.device, said.device) != 0)
            continue;
        has_device = true;
        if (MAX(had.from, said.from) >= MIN(had.until, said.until))
            continue;
        meets_any = merging->is_met[i] = true;
        if ((said.from != INT64_MIN && said.from < had.from) ||
            (said.until != NEVER && said.until > had.until))
            warn(enrolment,
                 json_sprintf("line %lld: a file does not lengthen the tenancy of \"%s\": "
                              "change its document for that",
                              line_of(row), keys_get_text(row, "subject")));
        add_once(merging->devices,
                 &(struct tenancy){had.stream, had.device, MAX(had.from, said.from),
                                   MIN(had.until, said.until)});
    }
    if (has_device && !meets_any && said.from == INT64_MIN)
        return error_set(err, ERROR_INVALID, "\"until\" lies before the start of its tenancy");
    if (!meets_any)
        add_once(merging->devices, &said);
    return 0;
}

static bool has_all(const json_t *devices, const struct subject_spec *stored)
{
    bool has_each = true;
    for (size_t i = 0; has_each && i < stored->count; i++) {
        json_t *had = tenancy_describe(&stored->tenancies[i]);
        has_each = has(devices, had);
        json_decref(had);
    }
    return has_each;
}

/* Returns 1 with the subject's tenancies in *devices, 0 if they stay as they are, or -1. */
static int merge_tenancies(struct enrolment *enrolment, const struct document *before,
                           const json_t *rows, json_t **devices, struct error *err)
{
    struct subject_spec stored = before ? *subject_spec(before) : (struct subject_spec){0};
    struct merging merging = {stored, memory_new(stored.count, sizeof(bool)), json_array()};
    int result = 1;
    for (size_t i = 0; result > 0 && i < json_array_size(rows); i++)
        if (keys_get(json_array_get(rows, i), "tenancy") &&
            merge_row(enrolment, &merging, json_array_get(rows, i), err) < 0)
            result = -1;
    for (size_t i = 0; i < stored.count; i++)
        if (!merging.is_met[i])
            add_once(merging.devices, &stored.tenancies[i]);
    if (result > 0 && before && json_array_size(merging.devices) == stored.count &&
        has_all(merging.devices, &stored))
        result = 0;
    *devices = result > 0 ? json_incref(merging.devices) : NULL;
    json_decref(merging.devices);
    free(merging.is_met);
    return result;
}

static int admit_subject(struct enrolment *enrolment, const struct document *subject, bool is_new,
                         struct error *err)
{
    json_t *detail = enrolment->admit(enrolment->context, ACTION_WRITE, subject, err);
    if (!detail)
        return -1;
    json_object_update_new(detail, json_pack("{sbs[s]}", "created", is_new, "changed", "devices"));
    *(is_new ? &enrolment->created : &enrolment->changed) += 1;
    return 0;
}

static int put_subject(struct enrolment *enrolment, struct change *change, const char *name,
                       const json_t *rows, struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct document *before = snapshot_find(snapshot, &subject_kind, name);
    if (before && !rights_may_write(enrolment->caller, &subject_kind, before->owner)) {
        enrolment->taken = keys_get_text(json_array_get(rows, 0), "subject");
        return error_set(err, ERROR_CONFLICT, "the name is taken by another party");
    }
    json_t *devices = NULL;
    int has_changed = merge_tenancies(enrolment, before, rows, &devices, err);
    if (has_changed <= 0)
        return has_changed;
    json_t *body = json_pack("{so}", "devices", devices);
    uint64_t owner = before                               ? before->owner
                     : rights_is_admin(enrolment->caller) ? tenancies_owner(snapshot, body)
                                                          : enrolment->caller;
    struct document *subject = NULL;
    if (json_array_size(devices) == 0)
        error_format(err, ERROR_INVALID, "there is no such subject, and no row gives it a device");
    else
        subject = document_new(&subject_kind, name, owner ? owner : enrolment->caller, body, err);
    json_decref(body);
    bool is_put = subject && tenancies_check(snapshot, subject, err) == 0 &&
                  admit_subject(enrolment, subject, !before, err) == 0 &&
                  change_put(change, subject, err) == 0;
    document_release(subject);
    return is_put ? 0 : -1;
}

/* An old file, loaded again, must not undo what someone has said since. */
static bool would_override(const struct document *before, const struct document *purpose,
                           const json_t *answer)
{
    const struct consent *consent = before && purpose ? before->spec : NULL;
    const json_t *given = keys_get(answer, "given");
    if (!consent || (given && json_integer_value(given) > consent->changed_at))
        return false;
    const json_t *fields = keys_get(answer, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *field = json_string_value(json_array_get(fields, i));
        if (purpose_find_option(purpose->spec, field) >= 0 &&
            !keys_list_has(consent->fields, field))
            return true;
    }
    return consent->state != CONSENT_GIVEN;
}

static void keep(struct enrolment *enrolment, const json_t *row, const struct document *before)
{
    const struct consent *consent = before->spec;
    enrolment->kept++;
    json_t *since = keys_from_time(consent->changed_at);
    warn(enrolment,
         json_sprintf(
             "line %lld: left as it is: the consent of \"%s\" to \"%s\" has been %s since %s. "
             "If they have agreed to more, put the time in the column \"given\"",
             line_of(row), keys_get_text(row, "subject"), consent_purpose_name(before),
             consent_is_given(before) ? "narrower" : consent_state_names[consent->state],
             json_string_value(since)));
    json_decref(since);
}

static int admit_answer(struct enrolment *enrolment, const struct consent_move *move, bool agrees,
                        struct error *err)
{
    json_t *detail = enrolment->admit(enrolment->context, agrees ? ACTION_CONSENT : ACTION_WITHDRAW,
                                      move->subject, err);
    if (!detail)
        return -1;
    if (!keys_get(detail, "answers"))
        json_object_set_new(detail, "answers", json_array());
    json_array_append_new(
        keys_get(detail, "answers"),
        json_pack("{sssO*}", "purpose", move->purpose, "fields", agrees ? move->fields : NULL));
    *(agrees ? &enrolment->given : &enrolment->withdrawn) += 1;
    return 0;
}

static int put_answer(struct enrolment *enrolment, struct change *change, const json_t *row,
                      struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const json_t *answer = keys_get(row, "answer");
    struct consent_move move = {
        .subject = snapshot_find(snapshot, &subject_kind, keys_get_text(row, "subject")),
        .purpose = keys_get_text(answer, "purpose"),
        .fields = keys_get(answer, "fields"),
        .by = snapshot_find_id(snapshot, &party_kind, enrolment->caller)->name,
        .now = enrolment->now,
    };
    const struct document *purpose = purpose_find(snapshot, move.purpose, move.subject->owner);
    const struct document *before = consent_find(snapshot, move.subject->name, move.purpose);
    bool agrees = json_is_true(keys_get(answer, "agrees"));
    if (!purpose)
        return error_set(err, ERROR_INVALID, "there is no purpose \"%.100s\": apply it first",
                         move.purpose);
    if (json_integer_value(keys_get(answer, "given")) > enrolment->now)
        return error_set(err, ERROR_INVALID, "\"given\" is in the future");
    if (agrees && would_override(before, purpose, answer)) {
        keep(enrolment, row, before);
        return 0;
    }
    int changed = (agrees ? consent_give : consent_withdraw)(change, &move, err);
    return changed > 0 ? admit_answer(enrolment, &move, agrees, err) : changed;
}

/* A subject has a row for each device, so an answer may be repeated, but not contradicted. */
static int put_answers(struct enrolment *enrolment, struct change *change, const json_t *rows,
                       struct error *err)
{
    json_t *firsts = json_object();
    int result = 0;
    for (size_t i = 0; result == 0 && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *purpose = keys_get_text(keys_get(row, "answer"), "purpose");
        const json_t *first = purpose ? keys_get(firsts, purpose) : NULL;
        if (first && !json_equal(keys_get(first, "answer"), keys_get(row, "answer")))
            result = error_set(err, ERROR_INVALID, "line %lld has another answer to \"%.100s\"",
                               line_of(first), purpose);
        if (purpose && !first) {
            json_object_set(firsts, purpose, row);
            result = put_answer(enrolment, change, row, err);
        }
        if (result < 0)
            error_format_prefix(err, "line %lld", line_of(row));
    }
    json_decref(firsts);
    return result;
}

static json_t *group_by_subject(const json_t *rows)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *subject = keys_get_text(json_array_get(rows, i), "subject");
        if (!json_object_get(groups, subject))
            json_object_set_new(groups, subject, json_array());
        json_array_append(json_object_get(groups, subject), json_array_get(rows, i));
    }
    return groups;
}

int enrolment_make(struct change *change, void *context, struct error *err)
{
    struct enrolment *enrolment = context;
    if (!snapshot_find_id(change_snapshot(change), &party_kind, enrolment->caller))
        return error_set(err, ERROR_NOT_FOUND, "the party has been deleted");
    enrolment->warnings = json_array();
    json_t *groups = group_by_subject(enrolment->rows);
    const char *name = NULL;
    json_t *rows = NULL;
    int result = 0;
    json_object_foreach(groups, name, rows) {
        if (put_subject(enrolment, change, name, rows, err) < 0)
            result = error_prefix(err, "line %lld: subject \"%s\"",
                                  line_of(json_array_get(rows, 0)), name);
        if (result < 0 || (result = put_answers(enrolment, change, rows, err)) < 0)
            break;
    }
    json_decref(groups);
    return result;
}

void enrolment_free(struct enrolment *enrolment)
{
    json_decref(enrolment->warnings);
}

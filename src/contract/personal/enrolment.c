#include "contract/personal/enrolment.h"

#include "access/consent.h"
#include "access/party.h"
#include "access/rights.h"
#include "catalog/keys.h"
#include "contract/personal/tenancies.h"

static json_int_t line_of(const json_t *row)
{
    return json_integer_value(keys_get(row, "line"));
}

static bool is_same_device(const json_t *a, const json_t *b)
{
    return json_equal(keys_get(a, "stream"), keys_get(b, "stream")) &&
           json_equal(keys_get(a, "device"), keys_get(b, "device"));
}

static bool any_is(const json_t *tenancies, const json_t *tenancy,
                   bool (*is_like)(const json_t *, const json_t *))
{
    for (size_t i = 0; i < json_array_size(tenancies); i++)
        if (is_like(json_array_get(tenancies, i), tenancy))
            return true;
    return false;
}

static bool is_equal(const json_t *a, const json_t *b)
{
    return json_equal(a, b);
}

/* The rows replace the tenancies of the devices that they name. A subject has a row for each
 * purpose, so one may be repeated. Returns NULL if nothing changes. */
static json_t *merge_tenancies(const struct document *before, const json_t *rows)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *tenancy = keys_get(json_array_get(rows, i), "tenancy");
        if (tenancy && json_array_size(devices) <= SUBJECT_TENANCIES_MAX &&
            !any_is(devices, tenancy, is_equal))
            json_array_append(devices, tenancy);
    }
    json_t *named = json_copy(devices);
    size_t count = before ? subject_spec(before)->count : 0;
    size_t same = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *had = tenancy_describe(&subject_spec(before)->tenancies[i]);
        if (!any_is(named, had, is_same_device))
            json_array_append(devices, had);
        same += any_is(devices, had, is_equal);
        json_decref(had);
    }
    json_decref(named);
    if (!before || same != count || json_array_size(devices) != count)
        return devices;
    json_decref(devices);
    return NULL;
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
    json_t *devices = merge_tenancies(before, rows);
    if (!devices)
        return 0;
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
                  enrolment->admit(enrolment->context, ACTION_WRITE, subject, err) &&
                  change_put(change, subject, err) == 0;
    *(before ? &enrolment->changed : &enrolment->created) += is_put;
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
    if (enrolment->kept++ >= ENROLMENT_WARNINGS_MAX)
        return;
    json_t *since = keys_from_time(consent->changed_at);
    json_array_append_new(
        enrolment->warnings,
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

#include "contract/status.h"

#include "access/purpose.h"
#include "access/rights.h"
#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/coverage.h"
#include "contract/negotiation.h"
#include "contract/personal/binding.h"
#include "contract/revision.h"

static bool is_veiled(const struct contract_revision *revision)
{
    for (size_t i = 0; !revision->agreed_at && i < revision->terms.stream_count; i++)
        if (revision->streams[i].is_veiled)
            return true;
    return false;
}

static json_t *list_tables(const struct contract_revision *revision)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        const char *table = revision->streams[i].table;
        for (enum tier tier = revision->terms.resolution; tier <= TIER_DAY; tier++)
            json_array_append_new(tables, tier == TIER_RAW
                                              ? json_string(table)
                                              : json_sprintf("%s_%s", table, tier_names[tier]));
    }
    return tables;
}

/* What the revision's terms come to. */
static void add_resolved(json_t *out, const struct contract_revision *revision, bool sees_streams)
{
    json_t *streams = json_array();
    for (size_t i = 0; i < revision->terms.stream_count; i++)
        json_array_append_new(streams, json_string(revision->terms.streams[i]));
    json_object_set_new(out, "streams", streams);
    json_object_set_new(out, "tables", list_tables(revision));
    if (!sees_streams && is_veiled(revision))
        return;
    json_t *schemas = json_object();
    for (size_t i = 0; i < revision->terms.stream_count; i++)
        json_object_set_new(schemas, revision->terms.streams[i],
                            coverage_describe(&revision->streams[i]));
    json_object_set_new(out, "fields", revision_field_names(revision));
    json_object_set_new(out, "schemas", schemas);
}

static json_t *list_parties(const struct contract *contract, unsigned sides)
{
    json_t *names = json_array();
    for (enum side side = SIDE_PROVIDER; side <= SIDE_CONSUMER; side++)
        if (sides & side)
            json_array_append_new(names, json_string(contract_party_name(contract, side)));
    return names;
}

static void add_agreement(json_t *status, const struct contract *contract)
{
    const struct contract_revision *agreed = contract->agreed;
    json_object_update_new(
        status, json_pack("{sIsosbso}", "agreed_revision", (json_int_t)agreed->number, "agreed_at",
                          keys_from_time(agreed->agreed_at), "automatic", agreed->is_automatic,
                          "starts", keys_from_time(contract->starts)));
    if (contract->ends != NEVER)
        json_object_set_new(status, "ends", keys_from_time(contract->ends));
    if (contract->state == CONTRACT_SUSPENDED)
        json_object_set_new(status, "suspended_by", list_parties(contract, contract->suspenders));
    if (contract->terminator)
        json_object_set_new(status, "terminated_by",
                            json_string(contract_party_name(contract, contract->terminator)));
    if (!contract->pending)
        return;
    json_t *in_force =
        json_pack("{sIsO}", "revision", (json_int_t)agreed->number, "terms", agreed->terms.given);
    add_resolved(in_force, agreed, true);
    json_object_set_new(status, "agreed", in_force);
}

static void warn_of_added_fields(json_t *warnings, const struct contract_revision *revision)
{
    struct buffer names = {0};
    for (size_t i = 0; i < json_array_size(revision->added); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "",
                      json_string_value(json_array_get(revision->added, i)));
    if (names.length)
        json_array_append_new(
            warnings, json_sprintf("it also shares fields that came after it was proposed: %s",
                                   buffer_text(&names)));
    buffer_free(&names);
}

static void warn_of_open_fields(json_t *warnings, const struct snapshot *snapshot,
                                const struct contract_revision *revision, size_t index)
{
    const char *name = revision->terms.streams[index];
    const struct document *stream = snapshot_find(snapshot, &stream_kind, name);
    if (!revision->agreed_at && stream && ((const struct stream_spec *)stream->spec)->infers_fields)
        json_array_append_new(warnings,
                              json_sprintf("it will share each field that devices have sent to "
                                           "\"%s\" by the time it is agreed, unless it lists "
                                           "\"fields\"",
                                           name));
    else if (revision->streams[index].spec->field_count == 0)
        json_array_append_new(warnings, json_sprintf("it shares no field of \"%s\": list some in "
                                                     "\"fields\", once the stream has them",
                                                     name));
}

/* What is valid, but seldom meant. */
static void warn_of_slips(json_t *warnings, const struct contract_terms *terms)
{
    static const char *const filters[] = {"devices", "fields", "where"};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (json_is_null(json_object_get(terms->given, filters[i])))
            json_array_append_new(
                warnings, json_sprintf("\"%s\" is blank, and so holds nothing back", filters[i]));
    for (enum quality_measure measure = 0; measure < QUALITY_AGE; measure++)
        if (terms->quality.levels[measure] > 0 && terms->quality.levels[measure] <= 1)
            json_array_append_new(warnings,
                                  json_sprintf("\"%s\" is a percentage, so this promises only %g%%",
                                               terms_measure_names[measure],
                                               terms->quality.levels[measure]));
}

static void warn_of_consent(json_t *warnings, const struct snapshot *snapshot,
                            const struct contract *contract, size_t index)
{
    const struct contract_revision *revision = contract_current(contract);
    struct error fault;
    struct view *view = binding_shape(snapshot, contract->key, revision, index, &fault);
    if (fault.code)
        json_array_append_new(warnings, json_sprintf("it shares nothing: %s", fault.message));
    for (size_t i = READING_FIRST_FIELD; view && i < view->schema->count; i++)
        if (view->masks[i].needs == VIEW_NEEDS_TOO_MUCH)
            json_array_append_new(
                warnings, json_sprintf("\"%s\" is always NULL, for the purpose does not name it",
                                       view->schema->columns[i].name));
    view_free(view);
}

static bool may_have_field(const struct snapshot *snapshot,
                           const struct contract_revision *revision, const char *field)
{
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        const struct document *stream =
            snapshot_find(snapshot, &stream_kind, revision->terms.streams[i]);
        const struct stream_spec *spec = stream ? stream->spec : revision->streams[i].spec;
        if (schema_find(revision->streams[i].view->schema, field) >= 0 ||
            (spec->infers_fields && revision->terms.fields))
            return true;
        for (size_t j = 0; j < spec->field_count; j++)
            if (strcmp(spec->fields[j].name, field) == 0)
                return true;
    }
    return false;
}

static void warn_of_absent_fields(json_t *warnings, const struct snapshot *snapshot,
                                  const struct contract_revision *revision, const json_t *purpose)
{
    static const char *const lists[] = {"mandatory", "optional", "anonymised"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const json_t *fields = keys_get(purpose, lists[i]);
        for (size_t j = 0; j < json_array_size(fields); j++) {
            const char *field = json_string_value(json_array_get(fields, j));
            if (!may_have_field(snapshot, revision, field))
                json_array_append_new(
                    warnings,
                    json_sprintf("its purpose has \"%s\" as %s, and its streams have no such field",
                                 field, lists[i]));
        }
    }
}

static bool hides_names(const json_t *purpose, const struct contract_terms *terms)
{
    return terms->pseudonymises || keys_list_has(keys_get(purpose, "anonymised"), "device");
}

/* NULL unless it has a personal stream, and names a purpose. */
static json_t *describe_purpose(const struct snapshot *snapshot, const struct contract *contract)
{
    const struct contract_terms *terms = &contract_current(contract)->terms;
    const struct document *purpose = purpose_find(snapshot, terms->purpose, contract->provider);
    for (size_t i = 0; purpose && i < terms->stream_count; i++) {
        const struct document *stream = snapshot_find(snapshot, &stream_kind, terms->streams[i]);
        if (stream && stream->owner == contract->provider && stream_is_personal(stream))
            return purpose_describe(purpose);
    }
    return NULL;
}

static json_t *list_warnings(const struct snapshot *snapshot, const struct contract *contract,
                             const json_t *purpose, bool sees_streams)
{
    const struct contract_revision *revision = contract_current(contract);
    const struct contract_terms *terms = &revision->terms;
    json_t *warnings = json_array();
    if (contract->state == CONTRACT_ENDED || contract->state == CONTRACT_REJECTED)
        return warnings;
    warn_of_added_fields(warnings, revision);
    if (contract->pending)
        warn_of_slips(warnings, terms);
    bool shows_open_fields = !terms->fields && (sees_streams || revision->agreed_at);
    for (size_t i = 0; shows_open_fields && i < terms->stream_count; i++)
        warn_of_open_fields(warnings, snapshot, revision, i);
    for (size_t i = 0; (sees_streams || !is_veiled(revision)) && i < terms->stream_count; i++)
        warn_of_consent(warnings, snapshot, contract, i);
    if (sees_streams)
        warn_of_absent_fields(warnings, snapshot, revision, purpose);
    if (contract->pending && hides_names(purpose, terms) && terms->devices)
        json_array_append_new(warnings, json_string("the consumer can read \"devices\", and so "
                                                    "knows which real names the pseudonyms hide"));
    return warnings;
}

static json_t *describe_status(const struct snapshot *snapshot, const char *name,
                               const struct contract *contract, uint64_t caller)
{
    bool sees_streams = caller == contract->provider || rights_is_admin(caller);
    unsigned awaited = negotiation_awaited(contract);
    json_t *status =
        json_pack("{sssIssss*ss*ss*}", "state", contract_state_names[contract->state], "revision",
                  (json_int_t)contract->revisions, "provider", contract->provider_name, "awaiting",
                  awaited ? contract_party_name(contract, awaited) : NULL, "not_automatic",
                  awaited ? contract->not_automatic : NULL, "reason", contract->reason);
    if (contract->agreed)
        add_agreement(status, contract);
    json_object_set_new(status, "feed", json_sprintf(SHARE_FEED_PREFIX "%s/#", name));
    add_resolved(status, contract_current(contract), sees_streams);
    json_t *purpose = describe_purpose(snapshot, contract);
    json_t *warnings = list_warnings(snapshot, contract, purpose, sees_streams);
    if (purpose)
        json_object_set_new(status, "purpose", purpose);
    if (json_array_size(warnings) > 0)
        json_object_set(status, "warnings", warnings);
    json_decref(warnings);
    return status;
}

json_t *status_render(const struct snapshot *snapshot, const struct document *contract,
                      uint64_t caller, int64_t now)
{
    struct contract present = *(const struct contract *)contract->spec;
    negotiation_advance(&present, now);
    json_t *out = json_pack("{ssssss}", "kind", contract_kind.name, "name", contract->name, "owner",
                            present.provider_name);
    json_object_update(out, contract_current(&present)->terms.given);
    json_object_set_new(out, "status", describe_status(snapshot, contract->name, &present, caller));
    return out;
}

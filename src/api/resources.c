#include "api/resources.h"

#include "access/consent.h"
#include "access/credential.h"
#include "access/party.h"
#include "access/pass.h"
#include "access/policy/policy.h"
#include "access/rights.h"
#include "access/share.h"
#include "api/computations.h"
#include "api/contracts.h"
#include "api/inferred.h"
#include "api/links.h"
#include "api/notes.h"
#include "api/objects.h"
#include "api/personal.h"
#include "api/watches.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "compute/computation.h"
#include "compute/model/fit.h"
#include "contract/bargain.h"
#include "contract/courier.h"
#include "contract/meaning.h"
#include "contract/origin.h"
#include "contract/personal/descent.h"
#include "contract/personal/tenancies.h"
#include "erasure/erasure.h"
#include "network/indicators/note.h"
#include "network/link/link.h"
#include "network/watch/watch.h"
#include "objects/bucket.h"
#include "objects/storlet/storlet.h"
#include "refine/paths.h"
#include "refine/stream.h"

/* Takes the words. */
static void warn(json_t *status, json_t *words)
{
    if (!json_object_get(status, "warnings"))
        json_object_set_new(status, "warnings", json_array());
    json_array_append_new(json_object_get(status, "warnings"), words);
}

static void warn_if_cut_off(json_t *status, const struct snapshot *snapshot,
                            const struct document *stream)
{
    struct error err;
    if (stream_check_topic(snapshot, stream, &err) == 0)
        return;
    warn(status,
         json_sprintf(
             "the stream \"%s\" gets no messages, because its topic is no longer its owner's",
             stream->name));
}

static void describe_notices(json_t *status, struct hub *hub, const struct document *party)
{
    json_t *recipients = courier_status(hub->courier, party);
    for (size_t i = 0; i < json_array_size(recipients); i++) {
        const json_t *recipient = json_array_get(recipients, i);
        if (keys_get(recipient, "error"))
            warn(status,
                 json_sprintf("notices for \"%s\" on %s do not arrive: %s", party->name,
                              keys_get_text(recipient, "to"), keys_get_text(recipient, "error")));
    }
    if (json_array_size(recipients) > 0)
        json_object_set(status, "notices", recipients);
    json_decref(recipients);
}

/* Taking topics from a party is never refused, or its streams could keep admin from doing so. */
static json_t *party_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                            const struct document *party)
{
    json_t *status = json_pack("{sI}", "tokens", (json_int_t)credential_count(snapshot, party->id));
    describe_notices(status, hub, party);
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        const char *filter = stream_filter(stream);
        if (filter && rights_may_see(caller, stream) &&
            (stream->owner == party->id || party_covers(party, slice_of(filter))))
            warn_if_cut_off(status, snapshot, stream);
    }
    return status;
}

static int check_stream(struct hub *hub, const struct document *stream, struct error *err)
{
    struct schema *schema = stream_spec_schema(stream->spec);
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    bool suits = lake_check_schema(hub->lake, stream->name, schema, err) == 0 &&
                 origin_check_stream(snapshot, stream, err) == 0 &&
                 personal_check_stream(snapshot, stream, err) == 0 &&
                 meaning_check_stream(snapshot, stream, clock_now(), err) == 0 &&
                 bargain_check_offer(snapshot, hub->lake, stream, err) == 0;
    snapshot_release(snapshot);
    schema_release(schema);
    return suits ? 0 : -1;
}

static json_t *describe_fields(const struct stream_spec *spec, const struct schema *schema)
{
    json_t *fields = json_object();
    for (size_t i = READING_FIRST_FIELD; schema && i < schema->count; i++) {
        const struct column *column = &schema->columns[i];
        json_t *field = json_pack("{ss}", "type", column_type_names[column->type]);
        if (strcmp(column->source, column->name) != 0)
            json_object_set_new(field, "from", json_string(column->source));
        json_object_set_new(fields, column->name, field);
    }
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].converts)
            json_object_set_new(json_object_get(fields, spec->fields[i].name), "unit",
                                json_string(spec->fields[i].conversion.symbol));
    return fields;
}

/* An automatic stream leaves a time with no zone as text. Once declared, it takes that for UTC. */
static void warn_if_zone_is_unknown(json_t *status, const struct document *stream,
                                    const struct schema *schema)
{
    const struct stream_spec *spec = stream->spec;
    if (!schema || stream->automatic || spec->time_from || spec->zone_name)
        return;
    for (size_t i = READING_FIRST_FIELD; i < schema->count; i++) {
        const struct column *column = &schema->columns[i];
        if (column->type == COLUMN_TEXT && path_is_named_like_a_time(slice_of(column->source)))
            warn(status,
                 json_sprintf("in the stream \"%s\", a \"%s\" with no zone is read as UTC: "
                              "say which zone it is in, as in \"time: {zone: Europe/London}\"",
                              stream->name, column->source));
    }
}

static json_t *stream_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                             const struct document *stream)
{
    (void)caller;
    struct lake_snapshot readings = {0};
    struct lake_snapshot rejects = {0};
    char *rejects_name = memory_printf("%s" STREAM_REJECTS_ENDING, stream->name);
    lake_snapshot(hub->lake, stream->name, stream->id, &readings);
    lake_snapshot(hub->lake, rejects_name, stream->id, &rejects);
    json_int_t bytes = 0;
    for (size_t i = 0; i < readings.file_count; i++)
        bytes += readings.files[i]->bytes;
    json_t *status = json_pack("{sbsIsIsIsIso}", "automatic", stream->automatic, "readings",
                               (json_int_t)lake_snapshot_rows(&readings), "rejects",
                               (json_int_t)lake_snapshot_rows(&rejects), "files",
                               (json_int_t)readings.file_count, "bytes", bytes, "fields",
                               describe_fields(stream->spec, readings.schema));
    warn_if_cut_off(status, snapshot, stream);
    warn_if_zone_is_unknown(status, stream, readings.schema);
    lake_snapshot_free(&readings);
    lake_snapshot_free(&rejects);
    free(rejects_name);
    return status;
}

const struct resource resources[] = {
    {
        .kind = &party_kind,
        .status = party_status,
        .columns = (const char *const[]){"topics", "tokens", NULL},
        .keys_shape = "{topics?: text[], limits?: Limits, notify?: text[], "
                      "webhook_hosts?: text[], link_hosts?: text[]}",
        .status_shape = "PartyStatus",
    },
    {
        .kind = &purpose_kind,
        .status = personal_purpose_status,
        .columns =
            (const char *const[]){"owner", "mandatory", "optional", "anonymised", "consents", NULL},
        .keys_shape = "{mandatory?: text[], optional?: text[], anonymised?: text[]}",
        .status_shape = "PurposeStatus",
    },
    {
        .kind = &stream_kind,
        .reroutes = true,
        .is_slight = stream_refines_alike,
        .check = check_stream,
        .expand = inferred_show,
        .contract = inferred_take_out,
        .status = stream_status,
        .columns =
            (const char *const[]){"owner", "topic", "automatic", "readings", "rejects", NULL},
        .keys_shape = "{device?: text|text[], time?: StreamTime|text|text[], every?: text, "
                      "fields?: (Field|text|null){}, keep?: Keep|text, offer?: OfferTerms}",
        .status_shape = "StreamStatus",
    },
    {
        .kind = &subject_kind,
        .default_owner = tenancies_owner,
        .check = personal_check_subject,
        .status = personal_subject_status,
        .columns = (const char *const[]){"owner", "consented", NULL},
        .keys_shape = "{devices?: Tenancy[]}",
        .status_shape = "SubjectStatus",
    },
    {
        .kind = &link_kind,
        .admit = links_admit,
        .follow = links_follow,
        .expand = links_conceal,
        .contract = links_keep_secrets,
        .status = links_status,
        .columns = (const char *const[]){"owner", "url", "state", "lag", "last_error", NULL},
        .keys_shape = "{out?: text[], in?: text[]}",
        .status_shape = "LinkStatus",
    },
    {
        .kind = &watch_kind,
        .admit = watches_admit,
        .check = watches_check,
        .status = watches_status,
        .await = watches_await,
        .columns =
            (const char *const[]){"owner", "metric", "topic", "low", "high", "complete", NULL},
        .status_shape = "WatchStatus",
    },
    {
        .kind = &contract_kind,
        .own = &(const struct own_routes){terms_keys, contracts_render, contracts_put,
                                          contracts_delete},
        .columns = (const char *const[]){"provider", "consumer", "streams", "state", "revision",
                                         "awaiting", NULL},
        .keys_shape = "{...Terms}",
        .status_shape = "ContractStatus",
    },
    {
        .kind = &process_kind,
        .admit = computations_admit,
        .follow = computations_follow,
        .greet = watches_greet_reader,
        .check = computations_check,
        .status = computations_status,
        .columns =
            (const char *const[]){"owner", "input", "state", "readings", "outputs", "errors", NULL},
        .keys_shape = "{input: text|text[]}",
        .status_shape = "ProcessStatus",
    },
    {
        .kind = &model_kind,
        .admit = computations_admit,
        .follow = computations_follow,
        .check = computations_check,
        .status = computations_status,
        .columns = (const char *const[]){"owner", "method", "every", "fitted", "rows", NULL},
        .keys_shape = "{seed?: integer, min_rows?: integer, clusters?: integer|text[], "
                      "per?: text|text[], lags?: integer}",
        .status_shape = "ModelStatus",
    },
    {
        .kind = &rule_kind,
        .admit = computations_admit,
        .follow = computations_follow,
        .greet = watches_greet_reader,
        .check = computations_check,
        .status = computations_status,
        .columns =
            (const char *const[]){"owner", "input", "when", "state", "readings", "outputs", NULL},
        .keys_shape = "{input: text|text[], group?: text|text[], fields?: text{}, "
                      "areas?: (Circle|Polygon){}, notify?: text|text[]}",
        .status_shape = "RuleStatus",
    },
    {
        .kind = &note_kind,
        .contract = notes_keep_time,
        .arrange = notes_arrange,
        .columns = (const char *const[]){"owner", "at", "until", "text", NULL},
        .keys_shape = "{at?: text}",
        .listing_query = "{since?: text, until?: text}",
    },
    {
        .kind = &policy_kind,
        .columns =
            (const char *const[]){"owner", "effect", "parties", "actions", "resources", NULL},
        .keys_shape = "{...PolicyCondition, unless?: PolicyCondition|PolicyCondition[]}",
    },
    {
        .kind = &storlet_kind,
        .columns = (const char *const[]){"owner", "media_type", NULL},
        .keys_shape = "{parameters?: (text|number|bool|null){}, limits?: StorletLimits}",
    },
    {
        .kind = &bucket_kind,
        .follow = buckets_follow,
        .status = buckets_status,
        .columns = (const char *const[]){"owner", "objects", "bytes", "quota", NULL},
        .keys_shape = "{meta?: text{}, access?: (text|StorletGrant){}, writers?: text[], "
                      "storlets?: text[], on_write?: StorletUse}",
        .status_shape = "BucketStatus",
    },
    {0},
};

const struct kind *const resource_kinds[] = {
    &party_kind,   &credential_kind,     &stream_kind, &process_kind,  &rule_kind,
    &model_kind,   &watch_kind,          &fit_kind,    &descent_kind,  &purpose_kind,
    &subject_kind, &consent_kind,        &pass_kind,   &contract_kind, &share_kind,
    &policy_kind,  &erasure_kind,        &link_kind,   &note_kind,     &storlet_kind,
    &bucket_kind,  &bucket_remains_kind, NULL};

const struct resource *resource_find(const char *name, struct error *err)
{
    struct slice word = slice_trim(slice_of(name));
    struct buffer known = {0};
    const struct resource *resource = resources;
    for (; resource->kind; resource++) {
        if (slice_is_any_case(word, resource->kind->name) ||
            slice_is_any_case(word, resource->kind->plural))
            break;
        buffer_printf(&known, "%s%s", known.length ? ", " : "", resource->kind->name);
    }
    if (!resource->kind)
        error_format(err, ERROR_INVALID, "unknown kind \"%.100s\" (there are: %s)", name,
                     buffer_text(&known));
    buffer_free(&known);
    return resource->kind ? resource : NULL;
}

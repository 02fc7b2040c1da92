/* An offer as other parties see it. What it shows of the stream is picked key by key, so that
 * topics, paths and devices cannot come along. */
#include "access/party.h"
#include "access/purpose.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "contract/market/internal.h"

#include <math.h>

/* A listing ends with the item that passes this, so that it fits an MQTT packet. */
#define LISTING_BYTES_MAX MIB
#define PURPOSES_BYTES_MAX (128 * KIB) /* in one item */

struct schema *listing_schema(const struct market *market, const struct document *stream)
{
    const struct stream_spec *spec = stream->spec;
    struct schema *schema = stream_spec_schema(spec);
    struct lake_snapshot table;
    /* Inferred names come from payloads. */
    if (!spec->infers_fields || spec->is_personal ||
        !lake_snapshot_from(market->lake, stream->name, stream->id, UINT64_MAX, &table))
        return schema;
    for (size_t i = READING_FIRST_FIELD; i < table.schema->count; i++) {
        const struct column *column = &table.schema->columns[i];
        if (spec->field_count == 0 || schema_find(schema, column->name) < 0)
            schema_add(schema, column->name, column->type, column->source);
    }
    lake_snapshot_free(&table);
    return schema;
}

/* A limit is declared in the unit that is sent, and shown in the one that is stored. */
static json_t *as_stored(const struct field *field, json_t *value)
{
    if (!value || !field->converts)
        return json_incref(value);
    return json_real(unit_convert(&field->conversion, json_number_value(value)));
}

static const char *unit_of(const struct field *field, const json_t *declared)
{
    const char *wanted = keys_get_text(declared, field->converts ? "convert" : "unit");
    return field->converts && slice_is_any_case(slice_trim(slice_of(wanted)), "si")
               ? field->conversion.symbol
               : wanted;
}

static json_t *describe_declared(const struct field *field, const json_t *declared)
{
    const json_t *given = keys_get(declared, "values");
    json_t *values = given ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(given); i++)
        json_array_append_new(values, as_stored(field, json_array_get(given, i)));
    return json_pack("{ss ss* so* so* so* ss* so*}", "type", column_type_names[field->type], "unit",
                     unit_of(field, declared), "min", as_stored(field, keys_get(declared, "min")),
                     "max", as_stored(field, keys_get(declared, "max")), "values", values, "kind",
                     field->is_counter ? "counter" : NULL, "optional",
                     field->is_optional ? json_true() : NULL);
}

static json_t *describe_fields(const struct market *market, const struct document *stream,
                               json_t *declared)
{
    const struct stream_spec *spec = stream->spec;
    const struct field *field = spec->fields;
    json_t *fields = json_object();
    const char *key = NULL;
    json_t *keys = NULL;
    json_object_foreach(declared, key, keys) {
        json_object_set_new(fields, field->name, describe_declared(field, keys));
        field++;
    }
    struct schema *schema = listing_schema(market, stream);
    for (size_t i = READING_FIRST_FIELD + spec->field_count; i < schema->count; i++)
        json_object_set_new(fields, schema->columns[i].name,
                            json_pack("{ss}", "type", column_type_names[schema->columns[i].type]));
    schema_release(schema);
    return fields;
}

/* In whole days, so that it gives away no reading's time. */
static json_t *describe_period(const struct market *market, const struct document *stream)
{
    struct lake_snapshot table = {0};
    int64_t oldest = NEVER;
    int64_t newest = -NEVER;
    lake_snapshot(market->lake, stream->name, stream->id, &table);
    for (size_t i = 0; i < table.file_count; i++) {
        oldest = MIN(oldest, table.files[i]->oldest);
        newest = MAX(newest, table.files[i]->newest);
    }
    for (size_t i = 0; i < table.chunk_count; i++) {
        oldest = MIN(oldest, table.chunks[i]->oldest);
        newest = MAX(newest, table.chunks[i]->newest);
    }
    lake_snapshot_free(&table);
    if (oldest > newest)
        return json_null();
    return json_pack("{soso}", "from", keys_from_time(clock_floor(oldest, DAY)), "until",
                     keys_from_time(MIN(clock_floor(newest, DAY) + DAY, TIMESTAMP_MAX)));
}

static json_t *describe_readings(const struct market *market, const struct document *stream)
{
    return json_pack("{soso}", "period", describe_period(market, stream), "quality",
                     monitor_stream_quality(market->monitor, stream));
}

/* No one has consented to anything being told to every party. */
static json_t *describe_personal(const struct visit *visit, const struct document *stream)
{
    const struct shelf *shelf = snapshot_shelf(visit->snapshot, &purpose_kind);
    json_t *purposes = json_array();
    for (size_t i = 0, bytes = 0; i < shelf->count; i++) {
        const struct document *purpose = shelf->documents[i];
        if (purpose_serves(purpose, stream->owner) &&
            bytes + purpose->body_length <= PURPOSES_BYTES_MAX) {
            bytes += purpose->body_length;
            json_array_append_new(purposes, purpose_describe(purpose));
        }
    }
    return json_pack("{sn sn sb so}", "period", "quality", "personal", true, "purposes", purposes);
}

json_t *listing_describe_rating(struct reputation reputation)
{
    return json_pack("{so? sI so?}", "average",
                     reputation.count > 0 ? json_real(round(reputation.average * 100) / 100) : NULL,
                     "count", (json_int_t)reputation.count, "yours",
                     reputation.own ? json_integer(reputation.own) : NULL);
}

json_t *listing_describe(const struct visit *visit, const struct document *stream)
{
    const struct market *market = visit->market;
    const struct document *provider = snapshot_find_id(visit->snapshot, &party_kind, stream->owner);
    json_t *body = json_loads(stream->body, 0, NULL);
    json_t *item = json_pack("{ss ss? ss s[] sn sn sb}", "name", stream->name, "provider",
                             provider ? provider->name : NULL, "description", "", "tags", "area",
                             "price", "accept", false);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(keys_get(body, "offer"), key, value)
        if (!json_is_null(value))
            json_object_set(item, key, value);
    json_object_set_new(item, "fields", describe_fields(market, stream, keys_get(body, "fields")));
    json_object_set_new(item, "every", json_pack("O?", keys_get(body, "every")));
    json_object_update_new(item, stream_is_personal(stream) ? describe_personal(visit, stream)
                                                            : describe_readings(market, stream));
    struct reputation reputation = ratings_reputation(&visit->ratings, stream->id, market->caller);
    json_object_set_new(item, "rating", listing_describe_rating(reputation));
    json_decref(body);
    return item;
}

bool listing_is_full(const struct listing *listing)
{
    return json_array_size(listing->items) == listing->limit || listing->bytes > LISTING_BYTES_MAX;
}

json_t *listing_add(struct listing *listing, const struct visit *visit,
                    const struct document *stream)
{
    json_t *item = listing_describe(visit, stream);
    listing->bytes += json_dumpb(item, NULL, 0, JSON_COMPACT);
    json_array_append_new(listing->items, item);
    return item;
}

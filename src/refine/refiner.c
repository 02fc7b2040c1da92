#include "refine/refiner.h"

#include "base/memory.h"
#include "reading/render.h"
#include "refine/payload/payload.h"
#include "refine/row.h"
#include "refine/shape.h"

/* A run stops when it has made this much; then caches and spare room may keep as much again. */
#define RUN_BYTES_MAX (16 * MIB)
#define KEPT_BYTES_MAX (48 * MIB)
#define ROUTE_OVERHEAD 112

/* Where a topic's messages go. */
struct route {
    uint64_t party;
    struct output *output; /* NULL if they are not stored */
    bool topic_hints;
    size_t device_length, field_length;
    char names[]; /* the device, then the field */
};

struct refiner {
    struct streams *streams;
    struct map routes;  /* by topic */
    struct map outputs; /* by stream id */
    struct output *listed;
    struct payload_reader reader;
    struct row_builder builder;
    struct buffer scratch;
    size_t run_bytes;
    size_t kept_bytes;
};

struct refiner *refiner_new(struct streams *streams)
{
    struct refiner *refiner = memory_new(1, sizeof *refiner);
    refiner->streams = streams;
    return refiner;
}

void refiner_forget(struct refiner *refiner)
{
    for (struct output *output = map_first(&refiner->outputs); output; output = map_next(output)) {
        paths_free(&output->paths);
        batch_free(&output->readings);
        batch_free(&output->rejects);
        buffer_free(&output->own_time);
        buffer_free(&output->reject_positions);
        defects_free(&output->defects);
    }
    map_clear(&refiner->outputs);
    map_clear(&refiner->routes);
    payload_reader_free(&refiner->reader);
    row_builder_free(&refiner->builder);
    buffer_free(&refiner->scratch);
    refiner->listed = NULL;
    refiner->kept_bytes = 0;
}

void refiner_free(struct refiner *refiner)
{
    refiner_forget(refiner);
    free(refiner);
}

void refiner_clear(struct refiner *refiner)
{
    for (struct output *output = refiner->listed; output; output = output->next) {
        size_t bytes = output->paths.bytes + batch_memory(&output->readings) +
                       batch_memory(&output->rejects) + batch_memory(&output->defects.rejects) +
                       output->defects.blank_capacity * sizeof(struct blank);
        refiner->kept_bytes += bytes - output->kept_bytes;
        output->kept_bytes = bytes;
        batch_clear(&output->readings);
        batch_clear(&output->rejects);
        defects_clear(&output->defects);
        output->own_time.length = output->reject_positions.length = 0;
        output->is_listed = output->has_failed_outputs = output->has_relayed = false;
    }
    refiner->listed = NULL;
    if (refiner->kept_bytes + translation_memory(&refiner->reader.translation) > KEPT_BYTES_MAX)
        refiner_forget(refiner);
}

static struct output *output_for(struct refiner *refiner, const struct stream *stream)
{
    struct slice key = MAP_KEY(stream->document->id);
    struct output *output = map_find(&refiner->outputs, key);
    if (!output) {
        output = map_add(&refiner->outputs, key, sizeof *output);
        output->paths.stream = stream;
    }
    return output;
}

/* `stream` may be NULL. */
static struct route *add_route(struct refiner *refiner, const struct stream *stream,
                               const struct log_record *record)
{
    struct buffer *names = &refiner->scratch;
    names->length = 0;
    if (stream && !stream->spec->device_from)
        stream_spec_device(stream->spec, record->topic, names);
    size_t device_length = names->length;
    bool topic_hints = stream && stream->spec->infers_fields && stream->spec->device_level < 0 &&
                       shape_topic_hints(buffer_slice(names));
    if (stream)
        stream_spec_field(stream->spec, record->topic, names);
    struct route *route = map_add(&refiner->routes, record->topic, sizeof *route + names->length);
    route->party = record->party;
    route->output = stream ? output_for(refiner, stream) : NULL;
    route->topic_hints = topic_hints;
    route->device_length = device_length;
    route->field_length = names->length - device_length;
    memcpy(route->names, buffer_slice(names).data, names->length);
    refiner->kept_bytes += ROUTE_OVERHEAD + record->topic.length + names->length;
    return route;
}

/* NULL if the message goes nowhere, or if the run has ended. */
static const struct route *find_route(struct refiner *refiner, const struct log_record *record,
                                      struct run *run)
{
    struct route *route = map_find(&refiner->routes, record->topic);
    if (route && route->party == record->party)
        return route;
    if (route)
        map_remove(&refiner->routes, route);

    const struct stream *stream = streams_match(refiner->streams, record->party, record->topic);
    if (!stream && !streams_wants_automatic(refiner->streams, record->topic))
        return add_route(refiner, NULL, record);
    if (!stream && !run->may_learn) {
        run->end = RUN_MUST_LEARN;
    } else if (!stream) {
        stream = streams_add_automatic(refiner->streams, record->party, record->topic, &run->error);
        if (!stream && run->error.code != ERROR_NOT_FOUND)
            run->end = RUN_FAILED;
    }
    return stream ? add_route(refiner, stream, record) : NULL;
}

static struct slice as_text(struct buffer *scratch, struct slice payload, struct buffer *reason)
{
    if (!payload_is_binary(payload))
        return payload;
    buffer_append_text(reason, "; it is binary, and is kept with \\xNN escapes");
    return payload_escape(scratch, payload);
}

/* With the builder's reason. */
static void reject(struct refiner *refiner, struct output *output, const struct log_record *record,
                   struct slice payload)
{
    const struct stream *stream = output->paths.stream;
    if (record->position < lake_table_stored_end(stream->rejects))
        return;
    struct batch *batch = &output->rejects;
    output->has_failed_outputs |= record->type == LOG_OUTPUT;
    size_t text_before = batch->text.length;
    struct slice topic = record->topic;
    if (log_record_is_posted(record)) {
        refiner->scratch.length = 0;
        render_stream_topic(&refiner->scratch, stream->document->name,
                            topic.length ? topic : SLICE(ROW_DEFAULT_DEVICE));
        topic = buffer_slice(&refiner->scratch);
    }
    batch_open_row(batch);
    batch_set_integer(batch, REJECT_RECEIVED, record->time);
    batch_set_text(batch, REJECT_TOPIC, topic);
    batch_set_text(batch, REJECT_PAYLOAD,
                   as_text(&refiner->scratch, payload, &refiner->builder.reason));
    batch_set_text(batch, REJECT_REASON, buffer_slice(&refiner->builder.reason));
    batch_keep_row(batch);
    buffer_append(&output->reject_positions, &record->position, sizeof record->position);
    row_list_reject(&refiner->builder, &output->defects);
    refiner->run_bytes += batch->text.length - text_before;
}

/* One record on its way to one stream. */
struct delivery {
    const struct log_record *record;
    struct output *output;
    struct payload payload;
    struct row_origin origin;
};

static enum row_outcome refine_reading(struct refiner *refiner, const struct delivery *delivery,
                                       struct slice json)
{
    struct output *output = delivery->output;
    struct batch *batch = &output->readings;
    size_t before = batch->text.length + output->paths.bytes;
    enum row_outcome outcome =
        row_build(&refiner->builder, &output->paths, json, &delivery->origin, batch);
    refiner->run_bytes += batch->text.length + output->paths.bytes - before +
                          batch->column_count * sizeof(union cell);
    if (outcome != ROW_KEPT)
        return outcome;

    /* After a crash, the readings may be in a file though their neighbours' rejects are not. */
    if (delivery->record->position < lake_table_stored_end(output->paths.stream->readings)) {
        batch_clear(batch);
        return ROW_KEPT;
    }
    /* Equal outputs have different causes, so they are not duplicates. */
    buffer_append_byte(&output->own_time,
                       refiner->builder.has_own_time && delivery->record->type != LOG_OUTPUT);
    if (refiner->builder.misfit_count > 0)
        row_list_blanks(&refiner->builder, batch->rows - 1, &output->defects);
    return ROW_KEPT;
}

static enum row_outcome give_reason(struct refiner *refiner, const struct delivery *delivery,
                                    struct slice reason)
{
    row_refuse(&refiner->builder, delivery->output->paths.stream->spec, &delivery->origin, reason);
    return ROW_REJECTED;
}

/* Each refine_… from here on is false if something has to be learnt first. */

static bool refine_translated(struct refiner *refiner, struct delivery *delivery)
{
    const struct log_record *record = delivery->record;
    const struct translation *translation = &refiner->reader.translation;
    size_t path_bytes = delivery->output->paths.bytes;
    payload_translate(&refiner->reader, &delivery->payload);
    refiner->run_bytes += delivery->output->paths.bytes - path_bytes;
    if (translation->problem.length > 0) {
        give_reason(refiner, delivery, buffer_slice(&translation->problem));
        reject(refiner, delivery->output, record, record->payload);
        return true;
    }
    delivery->origin.is_description = refiner->reader.is_description;
    for (size_t i = 0; i < translation->count; i++) {
        struct translated reading = translation_get(translation, i);
        delivery->origin.extra = reading.extra;
        enum row_outcome outcome = reading.is_rejected
                                       ? give_reason(refiner, delivery, reading.json)
                                       : refine_reading(refiner, delivery, reading.json);
        if (outcome == ROW_MUST_LEARN)
            return false;
        if (outcome == ROW_REJECTED)
            reject(refiner, delivery->output, record,
                   translation->count == 1 ? record->payload : reading.source);
    }
    return true;
}

static bool refine_payload(struct refiner *refiner, struct delivery *delivery)
{
    const struct log_record *record = delivery->record;
    struct slice text = delivery->payload.text;
    bool is_posted = log_record_is_posted(record);
    if (!is_posted && !payload_seems_plain(&delivery->payload))
        return refine_translated(refiner, delivery);
    bool has_failed = record->type == LOG_OUTPUT && record->properties.length > 0;
    enum row_outcome outcome = has_failed ? give_reason(refiner, delivery, record->properties)
                                          : refine_reading(refiner, delivery, text);
    if (outcome == ROW_REJECTED && !is_posted && payload_may_be_other(&delivery->payload))
        return refine_translated(refiner, delivery);
    if (outcome == ROW_REJECTED)
        reject(refiner, delivery->output, record, record->payload);
    return outcome != ROW_MUST_LEARN;
}

/* False if the record is for no stream. */
static bool address(struct refiner *refiner, struct run *run, struct delivery *delivery)
{
    const struct log_record *record = delivery->record;
    /* An empty message deletes a retained one, and says nothing. */
    if (record->type == LOG_MESSAGE && record->payload.length > 0) {
        const struct route *route = find_route(refiner, record, run);
        if (route) {
            delivery->output = route->output;
            delivery->origin.device = (struct slice){route->names, route->device_length};
            delivery->payload.field =
                (struct slice){route->names + route->device_length, route->field_length};
            delivery->payload.topic_hints = route->topic_hints;
        }
    } else if (log_record_is_posted(record) && !log_record_is_tick(record)) {
        const struct stream *stream = streams_find(refiner->streams, record->stream);
        delivery->output = stream ? output_for(refiner, stream) : NULL;
        delivery->origin.device = record->topic;
        delivery->origin.device_is_open = record->topic.length == 0;
        delivery->origin.is_posted = true;
    }
    return delivery->output != NULL;
}

static void refine_record(struct refiner *refiner, const struct log_record *record, struct run *run)
{
    struct delivery delivery = {.record = record, .origin = row_origin_of(record)};
    if (!address(refiner, run, &delivery))
        return;
    struct output *output = delivery.output;
    if (!output->is_listed) {
        output->is_listed = true;
        output->next = refiner->listed;
        refiner->listed = output;
    }
    output->has_relayed |= log_record_is_relayed(record);
    struct slice text = payload_trim(record->payload);
    delivery.payload.text = text.length ? text : record->payload;
    delivery.payload.paths = &output->paths;
    delivery.payload.received = row_origin_time(&delivery.origin);
    if (!refine_payload(refiner, &delivery))
        run->end = RUN_MUST_LEARN;
}

void refiner_run(struct refiner *refiner, struct run *run)
{
    refiner->builder.may_learn = run->may_learn;
    refiner->run_bytes = 0;
    run->end = RUN_FINISHED;
    for (run->done = 0; run->done < run->count; run->done++) {
        if (refiner->run_bytes > RUN_BYTES_MAX)
            run->end = RUN_FULL;
        else
            refine_record(refiner, &run->records[run->done], run);
        if (run->end != RUN_FINISHED)
            break;
    }
    run->outputs = refiner->listed;
}

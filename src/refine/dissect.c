#include "refine/dissect.h"

void dissector_open(struct dissector *dissector, const struct document *stream)
{
    const struct stream_spec *spec = stream->spec;
    *dissector = (struct dissector){.spec = *spec};
    /* Inference has a say in how a payload is divided, but in a row it would add columns. */
    dissector->spec.infers_fields = false;
    dissector->as_declared = (struct stream){.document = document_retain(stream), .spec = spec};
    dissector->stand_in = dissector->as_declared;
    dissector->stand_in.spec = &dissector->spec;
    dissector->format_paths.stream = &dissector->as_declared;
    dissector->row_paths.stream = &dissector->stand_in;
}

void dissector_close(struct dissector *dissector)
{
    paths_free(&dissector->format_paths);
    paths_free(&dissector->row_paths);
    payload_reader_free(&dissector->reader);
    row_builder_free(&dissector->builder);
    batch_free(&dissector->row);
    buffer_free(&dissector->names);
    document_release(dissector->as_declared.document);
}

static void bound(struct paths *paths)
{
    if (paths->bytes <= MIB)
        return;
    paths_free(paths);
    *paths = (struct paths){.stream = paths->stream};
}

static size_t read_published(struct dissector *dissector, const struct log_record *record)
{
    struct buffer *names = &dissector->names;
    names->length = 0;
    if (!dissector->spec.device_from)
        stream_spec_device(&dissector->spec, record->topic, names);
    size_t device_length = names->length;
    stream_spec_field(&dissector->spec, record->topic, names);
    dissector->origin.device = (struct slice){buffer_slice(names).data, device_length};
    struct payload payload = {dissector->text, &dissector->format_paths,
                              slice_after(buffer_slice(names), device_length),
                              .received = row_origin_time(&dissector->origin)};
    if (record->payload.length == 0)
        return 1;
    payload_translate(&dissector->reader, &payload);
    const struct translation *translation = &dissector->reader.translation;
    dissector->is_translated = translation->problem.length == 0 && translation->count > 0;
    return dissector->is_translated ? translation->count : 1;
}

size_t dissector_read(struct dissector *dissector, const struct log_record *record)
{
    bound(&dissector->format_paths);
    bound(&dissector->row_paths);
    dissector->payload = record->payload;
    dissector->text = payload_trim(record->payload);
    if (dissector->text.length == 0)
        dissector->text = record->payload;
    dissector->origin = row_origin_of(record);
    dissector->is_translated = false;
    if (record->type == LOG_MESSAGE)
        return read_published(dissector, record);
    dissector->origin.device = record->topic;
    dissector->origin.device_is_open = record->topic.length == 0;
    dissector->origin.is_posted = true;
    return 1;
}

struct dissected dissector_get(struct dissector *dissector, size_t index)
{
    struct translated reading = {.json = dissector->text, .source = dissector->payload};
    if (dissector->is_translated)
        reading = translation_get(&dissector->reader.translation, index);
    struct row_builder *builder = &dissector->builder;
    batch_clear(&dissector->row);
    bool is_kept = row_build(builder, &dissector->row_paths,
                             reading.is_rejected ? reading.source : reading.json,
                             &dissector->origin, &dissector->row) == ROW_KEPT;
    const struct batch *row = is_kept ? &dissector->row : &builder->remains;
    bool has_device = batch_has(row, READING_DEVICE, 0);
    bool text_names_device = dissector->spec.device_from || dissector->origin.device_is_open;
    return (struct dissected){
        .device = has_device ? batch_text(row, READING_DEVICE, 0) : SLICE(""),
        .time = batch_has(row, READING_TS, 0) ? batch_cell(row, READING_TS, 0).integer
                                              : dissector->origin.received,
        .is_doubtful = !has_device || (text_names_device && !is_kept && !builder->is_readable),
        .source = reading.source,
        .place = reading.place,
    };
}

/* A reading's time and device. */
#include "base/time_format.h"
#include "base/timestamp.h"
#include "reading/render.h"
#include "refine/row_state.h"

/* A guessed time before 1980 is a clock that was never set, or no time at all. */
#define EARLIEST_GUESS (INT64_C(315532800) * SECOND)

struct row_origin row_origin_of(const struct log_record *record)
{
    return (struct row_origin){
        .is_linked = record->origin_hub != 0,
        .received = record->time,
        .first_seen = record->origin_time >= EARLIEST_GUESS ? record->origin_time : 0,
        .position = record->position,
    };
}

static struct buffer *refuse(struct row *row, const char *role, const struct path_use *use,
                             const struct token *value)
{
    struct buffer *reason = row_next_reason(row);
    if (reason) {
        buffer_printf(reason, "%s \"%s\": ", role, use->path.data);
        convert_quote(reason, value);
    }
    return reason;
}

static struct slice text_of(struct row *row, const struct token *value)
{
    return value->kind == TOKEN_STRING ? scan_text(value, &row->builder->converter.scratch)
                                       : value->raw;
}

static bool is_time_in_some_order(struct slice text)
{
    return time_recognise_in_order(text, DATE_DAY_FIRST, &(int64_t){0}, &(bool){0});
}

static void refuse_time(struct row *row, const struct path_use *use, const struct token *value)
{
    struct buffer *reason = refuse(row, "time", use, value);
    if (reason && row->spec->time_format)
        buffer_printf(reason, " does not fit the format %.100s", row->spec->time_format);
    else if (reason && value->kind == TOKEN_STRING && is_time_in_some_order(text_of(row, value)))
        buffer_append_text(reason, " can be read in two ways: give the stream's time a \"format\"");
    else if (reason)
        buffer_append_text(reason, " is neither an epoch nor a time like 2026-01-31T09:30:00Z");
}

bool row_take_time(struct row *row, const struct path_use *use, const struct token *value)
{
    int64_t time = 0;
    bool is_absolute = false;
    if (row->stated_time || !row_ranks_first(row, READING_TS, use->time_rank) || row->has_time)
        return false;
    bool is_time = convert_time(&row->builder->converter, value, &time, &is_absolute);
    if (use->is_time && !is_time)
        refuse_time(row, use, value);
    bool is_plausible = (is_absolute || !row->paths->stream->document->automatic) &&
                        time >= EARLIEST_GUESS && time <= row->origin->received + DAY;
    row->has_time = is_time && (use->is_time || is_plausible);
    row->time = time;
    return row->has_time || use->is_time;
}

/* Another hub's feed names the device twice: in the reading, and percent-encoded in the topic. */
static bool is_named_by_topic(struct row *row, const struct token *value)
{
    struct slice name = text_of(row, value);
    if (slice_equal(name, row->origin->device))
        return true;
    struct buffer levels = {0};
    render_device_levels(&levels, name);
    bool is_named = slice_equal(buffer_slice(&levels), row->origin->device);
    buffer_free(&levels);
    return is_named;
}

bool row_take_device(struct row *row, const struct path_use *use, const struct token *value)
{
    unsigned part = 1U << use->device_rank;
    bool is_fed = use->may_be_device && row->origin->is_linked && value->kind == TOKEN_STRING &&
                  is_named_by_topic(row, value);
    if (row->stated_device || (row->device_parts & part) ||
        (use->may_be_device && !row->origin->device_is_open && !is_fed))
        return false;
    size_t length = text_of(row, value).length;
    if ((value->kind == TOKEN_STRING || value->kind == TOKEN_NUMBER) && length > 0 &&
        length <= STREAM_DEVICE_MAX) {
        row->builder->device_parts[use->device_rank] = *value;
        row->device_parts |= part;
        return true;
    }
    struct buffer *reason = use->is_device ? refuse(row, "device", use, value) : NULL;
    if (reason)
        buffer_printf(reason, " is not a name of 1 to %d bytes", STREAM_DEVICE_MAX);
    return use->is_device;
}

static bool mentions(struct slice json, struct slice key)
{
    return memmem(json.data, json.length, key.data, key.length) != NULL;
}

void row_read_stated(struct row *row)
{
    const struct slice time_key = SLICE("\"" ROW_TIME_KEY "\"");
    const struct slice device_key = SLICE("\"" ROW_DEVICE_KEY "\"");
    bool seeks_time = mentions(row->json, time_key);
    bool seeks_device = mentions(row->json, device_key);
    struct scan scan = scan_begin(row->json);
    struct token key;
    struct token value;
    if (!scan_value(&scan, &value) || value.kind != TOKEN_OBJECT)
        return;
    while ((seeks_time || seeks_device) && scan_whole_member(&scan, &key, &value)) {
        if (value.kind == TOKEN_NULL)
            continue;
        if (seeks_time && slice_equal(key.raw, time_key)) {
            row_take_time(row, &(struct path_use){SLICE(ROW_TIME_KEY), .is_time = true}, &value);
            row->stated_time = value.raw.data;
            seeks_time = false;
        } else if (seeks_device && slice_equal(key.raw, device_key)) {
            row_take_device(row, &(struct path_use){SLICE(ROW_DEVICE_KEY), .is_device = true},
                            &value);
            row->stated_device = value.raw.data;
            seeks_device = false;
        }
    }
}

static struct slice join_device_parts(struct row *row)
{
    struct buffer *name = &row->builder->path;
    name->length = 0;
    for (size_t i = 0; row->device_parts >> i != 0; i++) {
        if (!(row->device_parts >> i & 1))
            continue;
        if (name->length > 0)
            buffer_append_byte(name, '/');
        buffer_append_slice(name, text_of(row, &row->builder->device_parts[i]));
    }
    return buffer_slice(name);
}

static void settle_device(struct row *row)
{
    const struct sources *sources = row->spec->device_from;
    struct slice name = row->device_parts ? join_device_parts(row) : row->origin->device;
    struct buffer *reason = &row->builder->reason;
    if (sources && name.length == 0 && reason->length == 0)
        buffer_printf(reason, "device \"%s\": it is missing", sources->each[0].path);
    if (row->device_parts && name.length > STREAM_DEVICE_MAX && reason->length == 0)
        buffer_printf(reason, "the parts of its device make more than %d bytes", STREAM_DEVICE_MAX);
    batch_set_text(row->batch, READING_DEVICE, name.length ? name : SLICE(ROW_DEFAULT_DEVICE));
}

static void settle_time(struct row *row)
{
    int64_t time = row->has_time ? row->time : row_origin_time(row->origin);
    int64_t keep = row->spec->keep.tiers[TIER_RAW];
    batch_set_integer(row->batch, READING_TS, time);
    struct buffer *reason =
        keep > 0 && row->origin->received - time > keep ? row_next_reason(row) : NULL;
    if (!reason)
        return;
    char text[TIMESTAMP_SIZE];
    timestamp_format(time, text);
    buffer_printf(reason, "its time, %s, is too old for the stream's \"keep\"", text);
}

void row_settle_identity(struct row *row)
{
    settle_device(row);
    settle_time(row);
}

void row_count_device(struct row *row)
{
    const struct stream *stream = row->paths->stream;
    struct slice name = batch_text(row->batch, READING_DEVICE, row->batch->rows);
    if (!stream->document->automatic || !stream->readings ||
        lake_knows_device(stream->readings, name))
        return;
    row->must_learn = !row->builder->may_learn;
    if (row->builder->may_learn &&
        !lake_admit_device(stream->readings, name, ROW_AUTOMATIC_DEVICES_MAX))
        buffer_printf(&row->builder->reason,
                      "an automatic stream has at most %d devices: declare the stream",
                      ROW_AUTOMATIC_DEVICES_MAX);
}

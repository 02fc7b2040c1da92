#include "refine/row.h"

#include "base/timestamp.h"

#define REASON_BYTES_MAX 600
/* A guessed time before 1980 is a clock that was never set, or no time at all. */
#define EARLIEST_GUESS (INT64_C(315532800) * SECOND)

/* The reading in hand. */
struct row {
    struct row_builder *builder;
    struct paths *paths;
    const struct stream_spec *spec;
    const struct row_origin *origin;
    struct batch *batch;
    struct slice json;
    struct scan scan;
    struct path_use **guess;
    int64_t time;
    bool has_time, has_device;
    const char *stated_time, *stated_device; /* where the values of _ts and _device stand */
    bool is_known_valid;                     /* the whole of the JSON has been checked */
    bool needs_column;
};

void row_builder_free(struct row_builder *builder)
{
    buffer_free(&builder->reason);
    buffer_free(&builder->converter.scratch);
    buffer_free(&builder->path);
    buffer_free(&builder->extra);
}

/* Where to write one more reason, or NULL if there are enough. */
static struct buffer *next_reason(struct row *row)
{
    struct buffer *reason = &row->builder->reason;
    if (reason->length > REASON_BYTES_MAX)
        return NULL;
    if (reason->length > 0)
        buffer_append_text(reason, "; ");
    return reason;
}

static void refuse(struct row *row, const char *role, const struct path_use *use,
                   const struct token *value, const char *fault)
{
    struct buffer *reason = next_reason(row);
    if (!reason)
        return;
    buffer_printf(reason, "%s \"%s\": ", role, use->path.data);
    convert_quote(reason, value);
    buffer_printf(reason, " %s", fault);
}

/* Starts a member of the innermost object of _extra. */
static void start_extra(struct buffer *extra, struct slice raw_key)
{
    if (extra->data[extra->length - 1] != '{')
        buffer_append_byte(extra, ',');
    buffer_append_slice(extra, raw_key);
    buffer_append_byte(extra, ':');
}

static void keep_as_extra(struct row *row, struct slice raw_key, const struct token *value)
{
    start_extra(&row->builder->extra, raw_key);
    buffer_append_slice(&row->builder->extra, value->raw);
}

/* Each take_… says whether the value has found its place. */

static bool take_time(struct row *row, const struct path_use *use, const struct token *value)
{
    int64_t time = 0;
    bool is_absolute = false;
    if (row->has_time)
        return false;
    bool is_time = convert_time(&row->builder->converter, value, &time, &is_absolute);
    if (use->is_time && !is_time)
        refuse(row, "time", use, value, "is neither an epoch nor a time like 2026-01-31T09:30:00Z");
    bool is_plausible = (is_absolute || !row->paths->stream->document->automatic) &&
                        time >= EARLIEST_GUESS && time <= row->origin->received + DAY;
    row->has_time = is_time && (use->is_time || is_plausible);
    row->time = time;
    return row->has_time || use->is_time;
}

static bool take_device(struct row *row, const struct path_use *use, const struct token *value)
{
    if (row->has_device || (use->may_be_device && !row->origin->device_is_open))
        return false;
    struct slice name = value->kind == TOKEN_STRING
                            ? scan_text(value, &row->builder->converter.scratch)
                            : value->raw;
    row->has_device = (value->kind == TOKEN_STRING || value->kind == TOKEN_NUMBER) &&
                      name.length > 0 && name.length <= STREAM_DEVICE_MAX;
    if (row->has_device)
        batch_set_text(row->batch, READING_DEVICE, name);
    else if (use->is_device)
        refuse(row, "device", use, value, "is not a name of 1 to 1024 bytes");
    return row->has_device || use->is_device;
}

/* Of two keys for one column, the first has it. */
static bool set_value(struct row *row, const struct path_use *use, const struct scalar *value)
{
    if (batch_has(row->batch, (size_t)use->column, row->batch->rows))
        return false;
    if (use->type == COLUMN_TEXT)
        batch_set_text(row->batch, (size_t)use->column, value->text);
    else
        batch_set(row->batch, (size_t)use->column, value->cell);
    return true;
}

static bool take_declared(struct row *row, const struct path_use *use, const struct token *token)
{
    struct scalar value;
    enum verdict verdict = convert_and_check(&row->builder->converter, token, use->field, &value);
    if (verdict == VERDICT_VALID)
        return set_value(row, use, &value);
    struct buffer *reason =
        verdict == VERDICT_INEXACT || row->spec->blanks_invalid ? NULL : next_reason(row);
    if (reason)
        convert_explain(reason, token, use->field, verdict);
    return false;
}

/* A payload that turns out to be broken further on must not leave columns behind. */
static bool is_all_valid(struct row *row)
{
    struct scan scan = scan_begin(row->json);
    struct token whole;
    if (!row->is_known_valid && !scan_whole(&scan, &whole))
        row->scan = scan;
    row->is_known_valid = true;
    return !row->scan.problem;
}

static bool learn_column(struct row *row, struct path_use *use, const struct token *token)
{
    enum column_type type = COLUMN_FLOAT;
    if (!convert_infer_type(token, &type) || slice_contains(use->path, '\0'))
        return false;
    if (paths_find_column(row->paths, use))
        return true;
    if (!paths_may_add_column(row->paths) || !is_all_valid(row))
        return false;
    row->needs_column = !row->builder->may_learn;
    if (row->builder->may_learn)
        paths_add_column(row->paths, use, type);
    return row->builder->may_learn;
}

static bool take_field(struct row *row, struct path_use *use, const struct token *token)
{
    if (use->column < 0 && !(row->spec->infers_fields && learn_column(row, use, token)))
        return false;
    if (use->field)
        return take_declared(row, use, token);
    struct scalar value;
    return convert_exactly(&row->builder->converter, token, use->type, &value) &&
           set_value(row, use, &value);
}

static bool take_value(struct row *row, struct path_use *use, const struct token *value)
{
    bool taken = ((use->is_time || use->may_be_time) && take_time(row, use, value)) ||
                 ((use->is_device || use->may_be_device) && take_device(row, use, value));
    /* The time or the device is a field as well only where that is declared. */
    return taken && !use->field ? true : take_field(row, use, value);
}

static void read_members(struct row *row, size_t prefix_length);

/* What has no column keeps its place in _extra, as {"outer":{"inner":…}}. */
static void read_nested(struct row *row, struct slice raw_key, struct slice path)
{
    struct row_builder *builder = row->builder;
    size_t before = builder->extra.length;
    start_extra(&builder->extra, raw_key);
    buffer_append_byte(&builder->extra, '{');
    size_t opened = builder->extra.length;

    builder->path.length = 0;
    buffer_append_slice(&builder->path, path);
    buffer_append_byte(&builder->path, '.');
    read_members(row, builder->path.length);
    if (builder->extra.length == opened)
        builder->extra.length = before;
    else
        buffer_append_byte(&builder->extra, '}');
}

static void read_member(struct row *row, struct slice raw_key, struct slice path,
                        struct token *value)
{
    if (path.length > STREAM_PATH_MAX) {
        scan_skip(&row->scan, value);
        keep_as_extra(row, raw_key, value);
        return;
    }
    struct path_use *use = paths_find(row->paths, row->guess, path);
    row->guess = &use->next;
    if (value->kind == TOKEN_NULL || value->raw.data == row->stated_time ||
        value->raw.data == row->stated_device)
        return;
    if (value->kind == TOKEN_OBJECT && !use->field && !use->is_time && !use->is_device)
        read_nested(row, raw_key, use->path);
    else if (scan_skip(&row->scan, value) && !take_value(row, use, value))
        keep_as_extra(row, raw_key, value);
}

/* The first `prefix_length` bytes of the builder's path lead to this object. */
static void read_members(struct row *row, size_t prefix_length)
{
    struct row_builder *builder = row->builder;
    struct token key;
    struct token value;
    while (!row->needs_column && scan_member(&row->scan, &key) && scan_value(&row->scan, &value)) {
        struct slice path = scan_text(&key, &builder->converter.scratch);
        if (prefix_length > 0) {
            builder->path.length = prefix_length;
            buffer_append_slice(&builder->path, path);
            path = buffer_slice(&builder->path);
        }
        read_member(row, key.raw, path, &value);
    }
}

static void read_reading(struct row *row)
{
    struct token top;
    if (!scan_value(&row->scan, &top))
        return;
    if (top.kind == TOKEN_OBJECT)
        read_members(row, 0);
    else
        read_member(row, SLICE("\"value\""), SLICE("value"), &top);
}

static void take_stated_time(struct row *row, const struct token *value)
{
    static const struct path_use use = {.path = {ROW_TIME_KEY, sizeof ROW_TIME_KEY - 1},
                                        .is_time = true};
    take_time(row, &use, value);
    row->stated_time = value->raw.data;
}

static void take_stated_device(struct row *row, const struct token *value)
{
    static const struct path_use use = {.path = {ROW_DEVICE_KEY, sizeof ROW_DEVICE_KEY - 1},
                                        .is_device = true};
    take_device(row, &use, value);
    row->stated_device = value->raw.data;
}

static bool mentions(struct slice json, const char *key)
{
    return memmem(json.data, json.length, key, strlen(key)) != NULL;
}

/* _ts and _device come before all other keys, wherever they stand. */
static void read_stated(struct row *row)
{
    bool seeks_time = mentions(row->json, "\"" ROW_TIME_KEY "\"");
    bool seeks_device = mentions(row->json, "\"" ROW_DEVICE_KEY "\"");
    struct scan scan = scan_begin(row->json);
    struct token key;
    struct token value;
    if (!scan_value(&scan, &value) || value.kind != TOKEN_OBJECT)
        return;
    while ((seeks_time || seeks_device) && scan_whole_member(&scan, &key, &value)) {
        if (value.kind == TOKEN_NULL)
            continue;
        if (seeks_time && slice_is(key.raw, "\"" ROW_TIME_KEY "\"")) {
            take_stated_time(row, &value);
            seeks_time = false;
        } else if (seeks_device && slice_is(key.raw, "\"" ROW_DEVICE_KEY "\"")) {
            take_stated_device(row, &value);
            seeks_device = false;
        }
    }
}

static void check_age(struct row *row)
{
    int64_t keep = row->spec->keep.tiers[TIER_RAW];
    struct buffer *reason = keep > 0 && row->has_time && row->origin->received - row->time > keep
                                ? next_reason(row)
                                : NULL;
    if (!reason)
        return;
    char time[TIMESTAMP_SIZE];
    timestamp_format(row->time, time);
    buffer_printf(reason, "its time, %s, is too old for the stream's \"keep\"", time);
}

static void check_device(struct row *row)
{
    const struct row_origin *origin = row->origin;
    if (row->has_device)
        return;
    if (row->spec->device_from && origin->device.length == 0 && row->builder->reason.length == 0)
        buffer_printf(&row->builder->reason, "device \"%s\": it is missing",
                      row->spec->device_from);
    batch_set_text(row->batch, READING_DEVICE,
                   origin->device.length ? origin->device : SLICE(ROW_DEFAULT_DEVICE));
}

static void finish(struct row *row)
{
    struct buffer *extra = &row->builder->extra;
    batch_set_integer(row->batch, READING_TS, row->has_time ? row->time : row->origin->received);
    batch_set_integer(row->batch, READING_RECEIVED, row->origin->received);
    batch_set_integer(row->batch, READING_POSITION, (int64_t)row->origin->position);
    if (extra->length > 1) {
        buffer_append_byte(extra, '}');
        batch_set_text(row->batch, READING_EXTRA, buffer_slice(extra));
    }
    row->builder->has_own_time = row->has_time;
    batch_keep_row(row->batch);
}

void row_explain_scan(struct row_builder *builder, const struct scan *scan)
{
    builder->reason.length = 0;
    buffer_printf(&builder->reason, "the payload is not JSON: %s at byte %td", scan->problem,
                  scan->at - scan->start);
}

enum row_outcome row_build(struct row_builder *builder, struct paths *paths, struct slice json,
                           const struct row_origin *origin, struct batch *batch)
{
    struct row row = {
        .builder = builder,
        .paths = paths,
        .spec = paths->stream->spec,
        .origin = origin,
        .batch = batch,
        .json = json,
        .scan = scan_begin(json),
        .guess = &paths->first,
    };
    builder->converter.zone = row.spec->zone;
    builder->reason.length = builder->extra.length = 0;
    buffer_append_byte(&builder->extra, '{');
    batch_open_row(batch);

    if (origin->may_state)
        read_stated(&row);
    read_reading(&row);
    if (!row.needs_column && !scan_finish(&row.scan))
        row_explain_scan(builder, &row.scan);
    check_device(&row);
    check_age(&row);
    if (row.needs_column || builder->reason.length > 0) {
        batch_drop_row(batch);
        return row.needs_column ? ROW_NEEDS_COLUMN : ROW_REJECTED;
    }
    finish(&row);
    return ROW_KEPT;
}

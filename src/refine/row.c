#include "base/text.h"
#include "refine/row_state.h"
#include "refine/shape.h"

#include <math.h>
#include <stdlib.h>

#define REASON_BYTES_MAX 600

void row_builder_free(struct row_builder *builder)
{
    buffer_free(&builder->reason);
    buffer_free(&builder->converter.scratch);
    buffer_free(&builder->path);
    buffer_free(&builder->extra);
    batch_free(&builder->remains);
    free(builder->misfits);
    builder->misfits = NULL;
    builder->misfit_count = builder->misfit_capacity = 0;
}

struct buffer *row_next_reason(struct row *row)
{
    struct buffer *reason = &row->builder->reason;
    if (reason->length > REASON_BYTES_MAX)
        return NULL;
    if (reason->length > 0)
        buffer_append_text(reason, "; ");
    return reason;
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
    if (row->scan.has_met_nan && !row->scan.problem)
        scan_append_strictly(&row->builder->extra, value->raw);
    else
        buffer_append_slice(&row->builder->extra, value->raw);
}

/* Each take_… says whether the value has found its place. */

/* Of two keys for one column, the first has it. */
static inline bool set_value(struct row *row, const struct path_use *use,
                             const struct scalar *value)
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
    if (verdict == VERDICT_WRONG_TYPE && convert_is_missing(token, use->type))
        return true;
    if (!row_ranks_first(row, (size_t)use->column, use->field_rank))
        return false;
    if (verdict == VERDICT_VALID)
        return set_value(row, use, &value);
    row_note_misfit(row, use->column);
    struct buffer *reason =
        verdict == VERDICT_INEXACT || row->spec->blanks_invalid ? NULL : row_next_reason(row);
    if (reason)
        convert_explain(reason, token, use->field, verdict);
    return false;
}

/* A payload that is broken further on, or is a description, must not leave columns behind. */
static bool is_worth_columns(struct row *row)
{
    if (!row->is_surveyed) {
        struct scan scan = scan_begin(row->json);
        if (!scan_whole(&scan, &(struct token){0}))
            row->scan = scan;
        row->is_description = !row->origin->is_posted && shape_is_description(row->json, false);
        row->is_surveyed = true;
    }
    return !row->scan.problem && !row->is_description;
}

static bool learn_column(struct row *row, struct path_use *use, const struct token *token)
{
    enum column_type type = COLUMN_FLOAT;
    if (slice_contains(use->path, '\0'))
        return false;
    if (paths_find_column(row->paths, use))
        return true;
    if (!convert_infer_type(token, use->path, &type) || !paths_may_add_column(row->paths) ||
        !is_worth_columns(row))
        return false;
    row->must_learn = !row->builder->may_learn;
    if (row->builder->may_learn)
        paths_add_column(row->paths, use, type);
    return row->builder->may_learn;
}

static inline bool take_field(struct row *row, struct path_use *use, const struct token *token)
{
    if (use->field)
        return take_declared(row, use, token);
    if (!row->infers || (use->column < 0 && !learn_column(row, use, token)))
        return false;
    /* Most values are these, and need no call. */
    if (token->kind == TOKEN_NUMBER && use->type == COLUMN_FLOAT && fabs(token->real) < 0x1p53)
        return set_value(row, use, &(struct scalar){.cell.real = token->real});
    struct scalar value;
    if (convert_exactly(&row->builder->converter, token, use->type, &value))
        return set_value(row, use, &value);
    /* "05" counts among the numbers, but it may be a code, so _extra keeps its spelling. */
    if (use->type == COLUMN_FLOAT && convert_padded_integer(token, &value.cell.real))
        set_value(row, use, &value);
    else if (!convert_is_missing(token, use->type))
        row_note_misfit(row, use->column);
    return convert_is_missing(token, use->type);
}

/* A sensor's first word, such as "online", must not keep its numbers from sums and rollups. */
static void copy_to_twin(struct row *row, struct path_use *use, const struct token *token)
{
    if ((use->field && !use->leads_further) || !convert_may_be_quantity(token, use->path))
        return;
    struct path_use *twin = paths_twin(row->paths, use);
    if (!twin || (use->field && !twin->field))
        return;
    enum column_type type = COLUMN_TEXT;
    convert_infer_type(token, use->path, &type);
    if (type == COLUMN_FLOAT || twin->column >= 0 || paths_find_column(row->paths, twin))
        take_field(row, twin, token);
}

/* An imported row has no sender's layout, and must mean the same when paths have changed. */
static bool take_by_name(struct row *row, const struct field *field, const struct token *value)
{
    struct path_use use = {.column = READING_FIRST_FIELD + (int)(field - row->spec->fields),
                           .type = field->type,
                           .field = field,
                           .field_rank = SOURCES_MAX};
    return take_declared(row, &use, value);
}

static inline bool take_value(struct row *row, struct path_use *use, const struct token *value)
{
    if (row->origin->is_posted &&
        (value->raw.data == row->stated_time || value->raw.data == row->stated_device))
        return true;
    bool taken = ((use->is_time || use->may_be_time) && row_take_time(row, use, value)) ||
                 ((use->is_device || use->may_be_device) && row_take_device(row, use, value));
    /* The time or the device is a field as well only where that is declared. */
    if (taken && !use->field)
        return true;
    const struct field *namesake =
        row->stated_time && !use->field ? paths_namesake(row->paths, use) : NULL;
    if (namesake)
        return take_by_name(row, namesake, value);
    taken = take_field(row, use, value);
    if (use->type == COLUMN_TEXT || use->type == COLUMN_BOOL)
        copy_to_twin(row, use, value);
    return taken;
}

static void read_members(struct row *row, size_t prefix_length);
static void read_member(struct row *row, struct slice raw_key, struct slice path,
                        struct token *value);

/* Returns the length of what the paths within this one start with. */
static size_t enter_path(struct row *row, struct slice path)
{
    struct buffer *prefix = &row->builder->path;
    prefix->length = 0;
    buffer_append_slice(prefix, path);
    buffer_append_byte(prefix, '.');
    return prefix->length;
}

/* What has no column keeps its place in _extra, as {"outer":{"inner":…}}. */
static void read_object(struct row *row, struct slice raw_key, struct slice path)
{
    struct buffer *extra = &row->builder->extra;
    size_t before = extra->length;
    start_extra(extra, raw_key);
    buffer_append_byte(extra, '{');
    size_t opened = extra->length;
    read_members(row, enter_path(row, path));
    if (extra->length == opened)
        extra->length = before;
    else
        buffer_append_byte(extra, '}');
}

/* `scan` has just entered the array. */
static bool has_few_positions(struct scan scan)
{
    size_t count = 0;
    size_t limit = ROW_POSITIONS_MAX;
    for (struct token item; count <= limit && scan_whole_item(&scan, &item); count++)
        limit = item.kind >= TOKEN_ARRAY ? ROW_NESTED_POSITIONS_MAX : limit;
    return count <= limit;
}

/* Returns whether all that they hold has found its place. */
static bool read_positions(struct row *row, struct slice path)
{
    struct row_builder *builder = row->builder;
    size_t before = builder->extra.length;
    size_t prefix_length = enter_path(row, path);
    struct token item;
    int64_t count = 0;
    for (; count < ROW_DECLARED_POSITIONS_MAX && !row->must_learn && scan_item(&row->scan) &&
           scan_value(&row->scan, &item);
         count++) {
        builder->path.length = prefix_length;
        text_append_integer(&builder->path, count);
        read_member(row, SLICE(""), buffer_slice(&builder->path), &item);
    }
    bool is_placed = builder->extra.length == before;
    builder->extra.length = before;
    return is_placed && count > 0 && count < ROW_DECLARED_POSITIONS_MAX;
}

/* A part of an array would lose its positions, so _extra gets all of it or nothing. */
static void read_array(struct row *row, struct slice raw_key, const struct path_use *use,
                       struct token *array)
{
    struct scan inside = row->scan;
    bool inferred_outside = row->infers;
    row->infers = inferred_outside && has_few_positions(inside);
    bool is_placed = (row->infers || use->leads_further) && read_positions(row, use->path);
    row->infers = inferred_outside;
    if (is_placed || row->scan.problem)
        return;
    row->scan = inside;
    if (scan_skip(&row->scan, array))
        keep_as_extra(row, raw_key, array);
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
    if (value->kind == TOKEN_NULL) {
        /* It is no value, but it tells that the field is a number. */
        if (use->column < 0 && row->infers && token_is_nan(value))
            learn_column(row, use, value);
        return;
    }
    bool is_entered = value->kind >= TOKEN_ARRAY &&
                      (use->leads_further || !(use->field || use->is_time || use->is_device));
    if (is_entered && value->kind == TOKEN_OBJECT)
        read_object(row, raw_key, use->path);
    else if (is_entered)
        read_array(row, raw_key, use, value);
    else if ((value->kind < TOKEN_ARRAY || scan_skip(&row->scan, value)) &&
             !take_value(row, use, value))
        keep_as_extra(row, raw_key, value);
}

/* The first `prefix_length` bytes of the builder's path lead to this object. */
static void read_members(struct row *row, size_t prefix_length)
{
    struct row_builder *builder = row->builder;
    struct token key;
    struct token value;
    while (!row->must_learn && scan_member(&row->scan, &key) && scan_value(&row->scan, &value)) {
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
    struct row_builder *builder = row->builder;
    row->scan = scan_begin(row->json);
    row->guess = &row->paths->first;
    row->infers = row->spec->infers_fields && !row->is_description;
    builder->reason.length = builder->extra.length = builder->misfit_count = 0;
    buffer_append_byte(&builder->extra, '{');
    buffer_append_slice(&builder->extra, row->origin->extra);
    batch_open_row(row->batch);
    if (row->origin->is_posted)
        row_read_stated(row);

    struct token top;
    if (!scan_value(&row->scan, &top))
        return;
    if (top.kind == TOKEN_OBJECT)
        read_members(row, 0);
    else
        read_member(row, SLICE("\"" ROW_BARE_FIELD "\""), SLICE(ROW_BARE_FIELD), &top);
}

/* With what the first reading found out: the best ranks, and whether it is a description. */
static void read_again(struct row *row)
{
    batch_drop_row(row->batch);
    row->has_time = false;
    row->device_parts = 0;
    row->stated_time = row->stated_device = NULL;
    read_reading(row);
}

static void finish(struct row *row)
{
    struct buffer *extra = &row->builder->extra;
    batch_set_integer(row->batch, READING_RECEIVED, row->origin->received);
    batch_set_integer(row->batch, READING_POSITION, (int64_t)row->origin->position);
    if (extra->length > 1) {
        buffer_append_byte(extra, '}');
        batch_set_text(row->batch, READING_EXTRA, buffer_slice(extra));
    }
    row->builder->has_own_time = row->has_time;
    batch_keep_row(row->batch);
}

enum row_outcome row_build(struct row_builder *builder, struct paths *paths, struct slice json,
                           const struct row_origin *origin, struct batch *batch)
{
    const struct stream_spec *spec = paths->stream->spec;
    struct row row = {
        .builder = builder,
        .paths = paths,
        .spec = spec,
        .origin = origin,
        .batch = batch,
        .json = json,
        .is_description = origin->is_description,
        .has_ranks = spec->has_alternatives || origin->is_posted,
    };
    builder->converter.zone = spec->zone;
    builder->converter.time_format = spec->time_format;
    if (row.has_ranks)
        memset(builder->best_ranks, ROW_NO_RANK, READING_FIRST_FIELD + spec->field_count);

    read_reading(&row);
    if (!row.must_learn && (row.is_outranked || row.is_description != origin->is_description))
        read_again(&row);
    if (!row.must_learn && !scan_finish(&row.scan)) {
        builder->reason.length = 0;
        scan_explain(&row.scan, &builder->reason);
    }
    row_settle_identity(&row);
    if (!row.must_learn && builder->reason.length == 0)
        row_count_device(&row);
    if (row.must_learn || builder->reason.length > 0) {
        row_keep_remains(&row);
        batch_drop_row(batch);
        return row.must_learn ? ROW_MUST_LEARN : ROW_REJECTED;
    }
    finish(&row);
    return ROW_KEPT;
}

#include "query/conversation.h"

#include "base/memory.h"
#include "lake/condition.h"
#include "query/buckets.h"
#include "query/view_scan.h"

/* How many rows a view's table or a source is said to have: the true number counts hidden ones. */
#define VIEW_ROWS 1000000

struct conversation {
    struct channel *channel;
    const struct query *query;
    const struct query_source *source;
    struct loans *loans;
    struct rollup_layout *layouts; /* for each table; zeroed unless it is a rollup */
    struct buffer frame;
};

/* A table's columns, as users see them. */
struct face {
    const struct schema *schema;
    const size_t *shown; /* NULL for the schema's own order */
    size_t count;
};

/* The lake's tables are numbered first, then the views, and then the source. */
static size_t count_tables(const struct conversation *conversation)
{
    const struct query *query = conversation->query;
    return query->table_count + query->view_count + (conversation->source != NULL);
}

static bool is_source(const struct query *query, size_t index)
{
    return index == query->table_count + query->view_count;
}

static const struct query_view *view_at(const struct query *query, size_t index)
{
    bool is_view = index >= query->table_count && !is_source(query, index);
    return is_view ? &query->views[index - query->table_count] : NULL;
}

static const char *name_at(const struct conversation *conversation, size_t index)
{
    const struct query *query = conversation->query;
    if (index < query->table_count)
        return query->tables[index].name;
    return is_source(query, index) ? conversation->source->name : view_at(query, index)->name;
}

static struct face face_of(const struct conversation *conversation, size_t index)
{
    const struct query_source *source = conversation->source;
    if (is_source(conversation->query, index))
        return (struct face){source->schema, NULL, source->schema->count};
    const struct query_view *view = view_at(conversation->query, index);
    if (view)
        return (struct face){scene_schema(&view->scene), view->scene.layout.shown,
                             scene_shown_count(&view->scene)};
    const struct rollup_layout *layout = &conversation->layouts[index];
    const struct schema *schema = conversation->query->tables[index].schema;
    return layout->schema ? (struct face){layout->schema, layout->shown, layout->shown_count}
                          : (struct face){schema, NULL, schema->count};
}

static size_t column_at(struct face face, size_t place)
{
    return face.shown ? face.shown[place] : schema_shown(face.schema, place);
}

static int send_frame(struct conversation *conversation, enum frame_type type, struct error *err)
{
    int result = channel_send(conversation->channel, type, buffer_slice(&conversation->frame), err);
    conversation->frame.length = 0;
    return result;
}

static void write_table(struct conversation *conversation, size_t index)
{
    const struct query *query = conversation->query;
    bool is_partial = index >= query->table_count;
    struct buffer *out = &conversation->frame;
    struct face face = face_of(conversation, index);
    buffer_append_sized(out, slice_of(name_at(conversation, index)));
    buffer_append_byte(out, is_partial);
    buffer_append_varint(out, is_partial ? VIEW_ROWS : lake_snapshot_rows(&query->tables[index]));
    buffer_append_varint(out, is_partial ? 0 : query->tables[index].file_count);
    buffer_append_varint(out, face.count);
    for (size_t place = 0; place < face.count; place++)
        channel_write_column(out, &face.schema->columns[column_at(face, place)]);
}

static int send_query(struct conversation *conversation, struct error *err)
{
    const struct query *query = conversation->query;
    struct buffer *frame = &conversation->frame;
    buffer_append_byte(frame, query->format);
    buffer_append_sized(frame, slice_of(query->sql));
    buffer_append_varint(frame, count_tables(conversation));
    for (size_t i = 0; i < count_tables(conversation); i++)
        write_table(conversation, i);
    buffer_append_varint(frame, query->caller);
    buffer_append_byte(frame, conversation->loans != NULL);
    return send_frame(conversation, FRAME_QUERY, err);
}

static int send_files(struct conversation *conversation, const struct lake_snapshot *table,
                      struct slice condition, struct error *err)
{
    buffer_append_sized(&conversation->frame, slice_of(table->folder));
    for (size_t i = 0; i < table->file_count; i++)
        if (condition_may_hold(condition, table->files[i]))
            channel_write_file(&conversation->frame, table->files[i]);
    return send_frame(conversation, FRAME_FILES, err);
}

static int send_table(struct conversation *conversation, const struct lake_snapshot *table,
                      struct slice condition, const size_t *columns, size_t column_count,
                      struct error *err)
{
    int result = send_files(conversation, table, condition, err);
    for (size_t i = 0; result == 0 && i < table->chunk_count; i++) {
        channel_write_rows(&conversation->frame, &table->chunks[i]->batch, columns, column_count);
        result = send_frame(conversation, FRAME_ROWS, err);
    }
    return result;
}

struct sink {
    struct conversation *conversation;
    const size_t *columns;
    size_t column_count;
};

static int send_batch(void *opaque, const struct batch *rows, struct error *err)
{
    struct sink *sink = opaque;
    if (rows->rows == 0)
        return 0;
    channel_write_rows(&sink->conversation->frame, rows, sink->columns, sink->column_count);
    return send_frame(sink->conversation, FRAME_ROWS, err);
}

static int send_source(struct sink *sink, struct slice condition, struct error *err)
{
    const struct query_source *source = sink->conversation->source;
    struct selection selection = condition_select(condition);
    free(selection.devices);
    return source->scan(source, selection.from, selection.to, send_batch, sink, err);
}

static int refuse_frame(struct error *err)
{
    return error_set(err, ERROR_IO, "the worker sent a malformed frame");
}

static int send_rows(struct conversation *conversation, size_t index, struct slice condition,
                     const size_t *columns, size_t column_count, struct error *err)
{
    if (is_source(conversation->query, index))
        return send_source(&(struct sink){conversation, columns, column_count}, condition, err);
    const struct query_view *view = view_at(conversation->query, index);
    if (view)
        return view_scan_send(conversation->channel, &view->scene, condition, columns, column_count,
                              err);
    const struct lake_snapshot *table = &conversation->query->tables[index];
    const struct rollup_layout *layout = &conversation->layouts[index];
    return layout->schema ? buckets_send(conversation->channel, table, layout, condition, columns,
                                         column_count, err)
                          : send_table(conversation, table, condition, columns, column_count, err);
}

static int answer_scan(struct conversation *conversation, struct reader *request, struct error *err)
{
    uint64_t index = reader_varint(request);
    struct slice condition = reader_sized(request);
    if (index >= count_tables(conversation))
        return refuse_frame(err);
    if (conversation->query->was_read)
        conversation->query->was_read[index] = true;
    struct face face = face_of(conversation, index);
    size_t *columns = memory_new(face.count, sizeof *columns);
    size_t count = 0;
    while (reader_has_more(request) && count < face.count) {
        uint64_t place = reader_varint(request);
        request->failed |= place >= face.count;
        columns[count++] = request->failed ? 0 : column_at(face, place);
    }
    int result = request->failed ? refuse_frame(err)
                                 : send_rows(conversation, index, condition, columns, count, err);
    free(columns);
    return result < 0 ? -1 : send_frame(conversation, FRAME_END, err);
}

static int add_data(struct buffer *result, struct slice data, struct error *err)
{
    if (result->length + data.length > QUERY_RESULT_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "the result is larger than %zu MB: aggregate it, or take it in parts",
                         QUERY_RESULT_MAX / MIB);
    buffer_append_slice(result, data);
    return 0;
}

static int take_ending(int type, struct reader *body, bool *reusable, struct error *err)
{
    *reusable = reader_byte(body);
    if (type == FRAME_DONE)
        return 0;
    uint8_t code = reader_byte(body);
    return error_set(err, code == ERROR_TOO_LARGE ? ERROR_TOO_LARGE : ERROR_INVALID, "%.*s",
                     SLICE_ARGS(body->rest));
}

int conversation_run(struct channel *channel, const struct query *query,
                     const struct query_source *source, struct loans *loans, struct buffer *result,
                     bool *reusable, struct error *err)
{
    struct conversation conversation = {channel, query, source, .loans = loans};
    conversation.layouts = memory_new(query->table_count, sizeof *conversation.layouts);
    for (size_t i = 0; i < query->table_count; i++)
        if (tier_is_rollup(query->tables[i].tier))
            rollup_layout_make(&conversation.layouts[i], query->tables[i].schema,
                               query->tables[i].recipe);
    *reusable = false;
    int outcome = send_query(&conversation, err);
    while (outcome == 0) {
        struct reader body;
        int type = channel_receive(channel, &body, err);
        if (type == FRAME_DONE || type == FRAME_FAILED) {
            outcome = take_ending(type, &body, reusable, err);
            break;
        }
        if (type == FRAME_SCAN)
            outcome = answer_scan(&conversation, &body, err);
        else if (type == FRAME_BORROW && loans)
            outcome = loans_answer(loans, &body, channel, err);
        else if (type == FRAME_DATA)
            outcome = add_data(result, body.rest, err);
        else
            outcome = type < 0 ? -1 : refuse_frame(err);
    }
    for (size_t i = 0; i < query->table_count; i++)
        rollup_layout_free(&conversation.layouts[i]);
    free(conversation.layouts);
    buffer_free(&conversation.frame);
    return outcome;
}

#include "erasure/column.h"

#include "base/memory.h"
#include "lake/readback.h"
#include "refine/stream.h"

struct column_walk {
    size_t column;
    column_visit *visit;
    void *context;
};

static void visit_rows(void *context, const struct batch *rows)
{
    const struct column_walk *walk = context;
    struct slice last = SLICE("");
    for (size_t row = 0; row < rows->rows; row++) {
        struct slice text = batch_text(rows, walk->column, row);
        if (!slice_equal(text, last))
            walk->visit(walk->context, text);
        last = text;
    }
}

/* Frees the snapshot. */
static int walk_through(struct lake *lake, struct lake_snapshot *table, struct column_walk walk,
                        struct error *err)
{
    struct lake_reader reader = {.directory = lake_directory(lake)};
    bool *columns = lake_first_columns(table->schema, walk.column + 1);
    struct readback readback = {.wanted_columns = columns, .visit = visit_rows, .context = &walk};
    int result = lake_read_all(&reader, table, &readback, err);
    free(columns);
    lake_reader_close(&reader);
    lake_snapshot_free(table);
    return result;
}

int column_each_device(struct lake *lake, const struct document *stream, column_visit *visit,
                       void *context, struct error *err)
{
    struct lake_snapshot latest;
    if (!lake_snapshot_tier(lake, stream->name, stream->id, TIER_LATEST, &latest))
        return 0;
    return walk_through(lake, &latest, (struct column_walk){READING_DEVICE, visit, context}, err);
}

int column_each_rejected_topic(struct lake *lake, const struct document *stream,
                               column_visit *visit, void *context, struct error *err)
{
    char *name = memory_printf("%s" STREAM_REJECTS_ENDING, stream->name);
    struct lake_snapshot rejects;
    bool exists = lake_snapshot(lake, name, stream->id, &rejects);
    free(name);
    if (!exists)
        return 0;
    return walk_through(lake, &rejects, (struct column_walk){REJECT_TOPIC, visit, context}, err);
}

#include "lake/sight/outline.h"

#include "base/memory.h"

static void add_stretches(struct batch *outline, const struct lens *lens, const struct batch *rows,
                          size_t first, size_t end)
{
    while (first < end) {
        struct lens_run run = lens_find_run(lens, rows, first, end);
        int64_t oldest = batch_cell(rows, READING_TS, first).integer;
        int64_t newest = oldest;
        for (; first < run.first + run.count; first++)
            newest = MAX(newest, batch_cell(rows, READING_TS, first).integer);
        batch_open_row(outline);
        batch_set_integer(outline, OUTLINE_OLDEST, oldest);
        batch_set_integer(outline, OUTLINE_NEWEST, newest);
        batch_set_text(outline, OUTLINE_DEVICE, run.device);
        batch_set_integer(outline, OUTLINE_ROWS, run.count);
        batch_keep_row(outline);
    }
}

/* The earlier ends stay, or two views that need different ones would undo each other's. */
static struct lake_chunk *draw(const struct lens *lens, const struct batch *rows,
                               const struct lake_chunk *earlier)
{
    struct batch sketch = {0};
    size_t first = 0;
    for (size_t i = 0; earlier && i < earlier->batch.rows; i++) {
        size_t end = first + (size_t)batch_cell(&earlier->batch, OUTLINE_ROWS, i).integer;
        add_stretches(&sketch, lens, rows, first, end);
        first = end;
    }
    add_stretches(&sketch, lens, rows, first, rows->rows);
    struct lake_chunk *outline = lake_chunk_new();
    lake_chunk_append(outline, &sketch); /* which leaves no spare room */
    batch_free(&sketch);
    return outline;
}

struct lake_chunk *outline_read(struct lake_reader *reader, const struct lake_snapshot *source,
                                size_t file, const struct lens *lens,
                                const struct lake_chunk *earlier, struct error *err)
{
    struct lake_snapshot one = *source;
    one.files += file;
    one.file_count = 1;
    bool *columns = lake_first_columns(source->schema, READING_DEVICE + 1);
    struct lake_cursor cursor;
    struct batch rows = {0};
    batch_reserve(&rows, (size_t)one.files[0]->rows);
    int result =
        lake_cursor_open(&cursor, reader, &one, &(struct readback){.wanted_columns = columns}, err);
    cursor.shares_text = true;
    while (result >= 0 && (result = lake_cursor_next(&cursor, &rows, err)) > 0)
        continue;
    if (result == 0 && rows.rows != (size_t)one.files[0]->rows)
        result = error_set(err, ERROR_IO, "%s/%s does not have the rows that it is listed with",
                           one.folder, one.files[0]->name);
    struct lake_chunk *outline = result == 0 ? draw(lens, &rows, earlier) : NULL;
    batch_free(&rows);
    free(columns);
    return outline;
}

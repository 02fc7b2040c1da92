#include "lake/sight/stroll.h"

#include "base/memory.h"

static void add_bound(struct buffer *where, const char *comparison, int64_t time)
{
    buffer_printf(where, "%sc%d %s ", where->length > 0 ? " AND " : "", READING_TS, comparison);
    lake_write_time(where, time);
}

static int begin(struct stroll *stroll, struct error *err)
{
    const struct sweep *wanted = stroll->wanted;
    const struct lake_snapshot *source = wanted->source;
    bool *files = memory_new(source->file_count, sizeof *files);
    bool has_older = false;
    bool has_newer = false;
    for (size_t i = 0; i < source->file_count; i++) {
        const struct lake_file *file = source->files[i];
        files[i] = file->newest >= wanted->from && file->oldest < wanted->until;
        has_older |= files[i] && file->oldest < wanted->from;
        has_newer |= files[i] && file->newest >= wanted->until;
    }
    struct buffer where = {0};
    buffer_append_text(&where, wanted->where);
    if (has_older)
        add_bound(&where, ">=", wanted->from);
    if (has_newer)
        add_bound(&where, "<", wanted->until);
    struct readback readback = {files, wanted->wanted_columns,
                                .where = where.length > 0 ? buffer_text(&where) : NULL};
    int result = lake_cursor_open(&stroll->cursor, wanted->reader, source, &readback, err);
    stroll->cursor.shares_text = true;
    stroll->has_begun = true;
    buffer_free(&where);
    free(files);
    return result;
}

static void drop_slice(struct stroll *stroll)
{
    struct batch rest = {0};
    for (size_t row = stroll->count; row < stroll->rows.rows; row++)
        batch_append_row(&rest, &stroll->rows, row);
    batch_clear(&stroll->rows);
    if (rest.rows > 0)
        batch_append(&stroll->rows, &rest);
    batch_free(&rest);
    stroll->count = 0;
}

/* Takes into the slice what has been read, and says whether it should have more. */
static bool extend(struct stroll *stroll)
{
    const struct batch *rows = &stroll->rows;
    size_t end = stroll->keeps_files_whole ? stroll->count : rows->rows;
    while (end < rows->rows && (end == 0 || stroll_compare_devices(rows, end - 1, end) <= 0))
        end++;
    stroll->count = end;
    return end == 0 || (stroll->keeps_files_whole && end == rows->rows &&
                        batch_weight(rows) < 2 * stroll->wanted->weight);
}

static void take_tail(struct stroll *stroll)
{
    const struct lake_snapshot *source = stroll->wanted->source;
    stroll->is_in_tail = true;
    while (stroll->next_chunk < source->chunk_count &&
           (stroll->rows.rows == 0 || stroll->keeps_files_whole))
        batch_append(&stroll->rows, &source->chunks[stroll->next_chunk++]->batch);
    stroll->count = stroll->rows.rows;
}

int stroll_next(struct stroll *stroll, struct error *err)
{
    if (!stroll->has_begun && begin(stroll, err) < 0)
        return -1;
    drop_slice(stroll);
    int found = 1;
    while (found > 0 && extend(stroll))
        found = lake_cursor_next(&stroll->cursor, &stroll->rows, err);
    if (found == 0 && stroll->count == 0)
        take_tail(stroll);
    return found < 0 ? -1 : stroll->count > 0;
}

void stroll_free(struct stroll *stroll)
{
    lake_cursor_close(&stroll->cursor);
    batch_free(&stroll->rows);
}

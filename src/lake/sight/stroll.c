#include "lake/sight/stroll.h"

#include "base/memory.h"

static void add_bound(struct buffer *where, const char *comparison, int64_t time)
{
    buffer_printf(where, "%sc%d %s ", where->length > 0 ? " AND " : "", READING_TS, comparison);
    lake_write_time(where, time);
}

/* A query's rows do not say which file they are of, so one that is kept whole gets its own. */
static int open_files(struct stroll *stroll, struct error *err)
{
    const struct sweep *wanted = stroll->wanted;
    struct lake_snapshot part = *wanted->source;
    part.files += stroll->next_file;
    part.file_count = stroll->keeps_files_whole ? 1 : part.file_count;
    stroll->next_file += part.file_count;
    bool *files = memory_new(part.file_count, sizeof *files);
    bool has_older = false;
    bool has_newer = false;
    for (size_t i = 0; i < part.file_count; i++) {
        const struct lake_file *file = part.files[i];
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
    int result = lake_cursor_open(&stroll->cursor, wanted->reader, &part, &readback, err);
    stroll->cursor.shares_text = true;
    buffer_free(&where);
    free(files);
    return result;
}

static int take_rows(struct stroll *stroll, struct error *err)
{
    int found = 0;
    do
        found = lake_cursor_next(&stroll->cursor, &stroll->rows, err);
    while (found > 0 && stroll->keeps_files_whole &&
           batch_weight(&stroll->rows) < 2 * stroll->wanted->weight);
    return found;
}

static void take_tail(struct stroll *stroll)
{
    const struct lake_snapshot *source = stroll->wanted->source;
    stroll->is_in_tail = true;
    while (stroll->next_chunk < source->chunk_count &&
           (stroll->rows.rows == 0 || stroll->keeps_files_whole))
        batch_append(&stroll->rows, &source->chunks[stroll->next_chunk++]->batch);
}

int stroll_next(struct stroll *stroll, struct error *err)
{
    size_t file_count = stroll->wanted->source->file_count;
    batch_clear(&stroll->rows);
    while (stroll->rows.rows == 0 && (stroll->cursor.columns || stroll->next_file < file_count))
        if ((!stroll->cursor.columns && open_files(stroll, err) < 0) || take_rows(stroll, err) < 0)
            return -1;
    if (stroll->rows.rows == 0)
        take_tail(stroll);
    return stroll->rows.rows > 0;
}

void stroll_free(struct stroll *stroll)
{
    lake_cursor_close(&stroll->cursor);
    batch_free(&stroll->rows);
}

#include "lake/sight/stroll.h"

#include "base/memory.h"

static void add_bound(struct buffer *where, const char *comparison, int64_t time)
{
    buffer_printf(where, "%sc%d %s ", where->length > 0 ? " AND " : "", READING_TS, comparison);
    lake_write_time(where, time);
}

static bool wants_all_of(const struct sweep *wanted, const struct lake_file *file)
{
    return !*wanted->where && file->oldest >= wanted->from && file->newest < wanted->until;
}

/* Only counting tells where a file's rows end, so a filtered one gets a query of its own. Going by
 * where the order of devices breaks would give away how their real names compare. */
static size_t count_next_files(const struct stroll *stroll)
{
    const struct lake_snapshot *source = stroll->wanted->source;
    size_t end = stroll->next_file;
    while (end < source->file_count &&
           (!stroll->keeps_files_whole || wants_all_of(stroll->wanted, source->files[end])))
        end++;
    return MAX(end - stroll->next_file, 1);
}

static int open_files(struct stroll *stroll, struct error *err)
{
    const struct sweep *wanted = stroll->wanted;
    struct lake_snapshot part = *wanted->source;
    part.files += stroll->next_file;
    part.file_count = count_next_files(stroll);
    stroll->next_counted = stroll->next_file;
    stroll->rows_left = 0;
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
    struct batch *rows = &stroll->rows;
    if (stroll->rows_left <= 0 && stroll->next_counted < stroll->next_file)
        stroll->rows_left += stroll->wanted->source->files[stroll->next_counted++]->rows;
    int found = 0;
    do
        found = lake_cursor_next(&stroll->cursor, rows, err);
    while (found > 0 && stroll->keeps_files_whole && (int64_t)rows->rows < stroll->rows_left &&
           batch_weight(rows) < 2 * stroll->wanted->weight);
    stroll->rows_left -= (int64_t)rows->rows;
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

#include "lake/excerpt.h"

#include "base/memory.h"
#include "lake/internal.h"

#include <inttypes.h>

/* A query takes about as long to start as to read this many rows. */
#define QUERY_COST 20000
#define TEXT_GUESS 16

/* One pass through the file. */
struct pass {
    struct excerpt *excerpt;
    size_t bytes;     /* of all rows in the range */
    size_t bytes_max; /* past this they are only counted */
};

static size_t row_bytes(const struct lake_file *file)
{
    return file->bounds_count * (sizeof(union cell) + sizeof(bool)) + sizeof(struct sequence_entry);
}

/* As if the rows were spread evenly over the file's range, and few were those of named devices. */
static log_position guess_end(const struct excerpt *excerpt, size_t bytes)
{
    const struct lake_file *file = excerpt->file;
    double share = (double)bytes / (double)(row_bytes(file) + TEXT_GUESS) / (double)file->rows;
    if (share >= 1 || excerpt->devices.length > 0)
        return file->log_end;
    uint64_t span = (uint64_t)(share * (double)log_distance(file->log_start, file->log_end));
    return MIN(LOG_AFTER(excerpt->start + span), file->log_end);
}

static void write_condition(const struct excerpt *excerpt, struct buffer *sql)
{
    buffer_printf(sql, "c%d >= %" PRIu64 " AND c%d < %" PRIu64, READING_POSITION, excerpt->start,
                  READING_POSITION, excerpt->end);
    if (excerpt->devices.length == 0)
        return;
    buffer_printf(sql, " AND c%d IN (", READING_DEVICE);
    for (struct reader devices = {.rest = buffer_slice(&excerpt->devices)};
         reader_has_more(&devices);) {
        buffer_append_quoted(sql, reader_sized(&devices), '\'');
        buffer_append_byte(sql, reader_has_more(&devices) ? ',' : ')');
    }
}

static void keep_rows(void *context, const struct batch *rows)
{
    struct pass *pass = context;
    pass->bytes += rows->rows * row_bytes(pass->excerpt->file) + rows->text.length;
    if (pass->bytes <= pass->bytes_max)
        batch_append(&pass->excerpt->batch, rows);
}

static int make_pass(struct lake *lake, struct duck *reader, const struct lake_snapshot *table,
                     struct pass *pass, struct error *err)
{
    struct excerpt *excerpt = pass->excerpt;
    struct lake_snapshot one_file = {
        .name = table->name, .schema = table->schema, .files = &excerpt->file, .file_count = 1};
    struct buffer where = {0};
    write_condition(excerpt, &where);
    batch_free(&excerpt->batch);
    excerpt->cost += QUERY_COST + (size_t)excerpt->file->rows;
    struct readback readback = {&(bool){true}, table->schema->count, buffer_text(&where), keep_rows,
                                pass};
    int result = lake_read_back(lake, reader, &one_file, &readback, err);
    buffer_free(&where);
    return result;
}

/* Narrows the range until its rows fit. */
static int fill(struct lake *lake, struct duck *reader, const struct lake_snapshot *table,
                struct excerpt *excerpt, size_t bytes, struct error *err)
{
    for (;;) {
        uint64_t span = log_distance(excerpt->start, excerpt->end);
        struct pass pass = {.excerpt = excerpt, .bytes_max = span > 1 ? 2 * bytes : SIZE_MAX};
        if (make_pass(lake, reader, table, &pass, err) < 0)
            return -1;
        if (pass.bytes <= pass.bytes_max)
            return 0;
        excerpt->end = excerpt->start + MAX(span / (pass.bytes / bytes), 1);
    }
}

static void drop_spare_room(struct batch *batch)
{
    struct batch exact = {0};
    batch_append(&exact, batch);
    batch_free(batch);
    *batch = exact;
}

struct excerpt *excerpt_read(struct lake *lake, struct duck *reader,
                             const struct replay_request *request, size_t file_index, size_t bytes,
                             struct error *err)
{
    struct excerpt *excerpt = memory_new(1, sizeof *excerpt);
    excerpt->file = lake_file_retain(request->table->files[file_index]);
    excerpt->schema = schema_retain(request->table->schema);
    buffer_append_slice(&excerpt->devices, request->devices);
    excerpt->start = request->from;
    excerpt->end = guess_end(excerpt, bytes);
    if (fill(lake, reader, request->table, excerpt, bytes, err) < 0) {
        excerpt_free(excerpt);
        return NULL;
    }
    drop_spare_room(&excerpt->batch);
    sequence_add(&excerpt->sequence, &excerpt->batch, 0, 0);
    sequence_sort(&excerpt->sequence);
    return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
    lake_file_release(excerpt->file);
    schema_release(excerpt->schema);
    buffer_free(&excerpt->devices);
    batch_free(&excerpt->batch);
    sequence_free(&excerpt->sequence);
    free(excerpt);
}

size_t excerpt_memory(const struct excerpt *excerpt)
{
    return sizeof *excerpt + excerpt->devices.capacity + batch_memory(&excerpt->batch) +
           excerpt->sequence.capacity * sizeof(struct sequence_entry);
}

bool excerpt_serves(const struct excerpt *excerpt, const struct replay_request *request,
                    const struct lake_file *file)
{
    return excerpt->file == file && excerpt->schema == request->table->schema &&
           excerpt->start <= request->from && request->from < excerpt->end &&
           (excerpt->devices.length == 0 ||
            slice_equal(buffer_slice(&excerpt->devices), request->devices));
}

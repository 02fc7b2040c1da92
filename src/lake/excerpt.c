#include "lake/excerpt.h"

#include "base/memory.h"

#include <inttypes.h>

/* A query takes about as long to start as to read this many rows. */
#define QUERY_COST 20000

/* One pass through the files. */
struct pass {
    struct excerpt *excerpt;
    size_t bytes;     /* of all rows in the range */
    size_t bytes_max; /* past this they are only counted */
};

/* As if each file's rows were spread evenly over its range, and few were those of named devices. */
static log_position guess_end(const struct excerpt *excerpt, const struct lake_snapshot *table,
                              size_t bytes)
{
    log_position end = LOG_AFTER(excerpt->start);
    double density = 0;
    for (size_t i = 0; i < table->file_count; i++) {
        const struct lake_file *file = table->files[i];
        if (file->log_start > excerpt->start || file->log_end <= excerpt->start)
            continue;
        end = MAX(end, file->log_end);
        density += (double)(file->weight + file->rows * (int64_t)sizeof(struct sequence_entry)) /
                   (double)log_distance(file->log_start, file->log_end);
    }
    if (excerpt->devices.length > 0 ||
        density * (double)log_distance(excerpt->start, end) <= (double)bytes)
        return end;
    return MIN(LOG_AFTER(excerpt->start + (uint64_t)((double)bytes / density)), end);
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
    pass->bytes += batch_weight(rows) + rows->rows * sizeof(struct sequence_entry);
    if (pass->bytes <= pass->bytes_max)
        batch_append(&pass->excerpt->batch, rows);
}

static int make_pass(struct lake_reader *reader, const struct lake_snapshot *table,
                     struct pass *pass, struct error *err)
{
    struct excerpt *excerpt = pass->excerpt;
    bool *wanted = memory_new(table->file_count, sizeof *wanted);
    excerpt->cost += QUERY_COST;
    for (size_t i = 0; i < table->file_count; i++) {
        const struct lake_file *file = table->files[i];
        wanted[i] = file->log_start < excerpt->end && file->log_end > excerpt->start;
        excerpt->cost += wanted[i] ? (size_t)file->rows : 0;
    }
    struct buffer where = {0};
    write_condition(excerpt, &where);
    batch_free(&excerpt->batch);
    struct readback readback = {wanted, NULL, buffer_text(&where), keep_rows, pass};
    int result = lake_read_back(reader, table, &readback, err);
    buffer_free(&where);
    free(wanted);
    return result;
}

/* Narrows the range until its rows fit. */
static int fill(struct lake_reader *reader, const struct lake_snapshot *table,
                struct excerpt *excerpt, size_t bytes, struct error *err)
{
    for (;;) {
        uint64_t span = log_distance(excerpt->start, excerpt->end);
        struct pass pass = {.excerpt = excerpt, .bytes_max = span > 1 ? 2 * bytes : SIZE_MAX};
        if (make_pass(reader, table, &pass, err) < 0)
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

struct excerpt *excerpt_read(struct lake_reader *reader, const struct replay_request *request,
                             size_t bytes, struct error *err)
{
    struct excerpt *excerpt = memory_new(1, sizeof *excerpt);
    excerpt->schema = schema_retain(request->table->schema);
    buffer_append_slice(&excerpt->devices, request->devices);
    excerpt->start = request->from;
    excerpt->end = guess_end(excerpt, request->table, bytes);
    if (fill(reader, request->table, excerpt, bytes, err) < 0) {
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

bool excerpt_serves(const struct excerpt *excerpt, const struct replay_request *request)
{
    return excerpt->schema == request->table->schema && excerpt->start <= request->from &&
           request->from < excerpt->end &&
           (excerpt->devices.length == 0 ||
            slice_equal(buffer_slice(&excerpt->devices), request->devices));
}

/* The table function through which the caller's instance sees a table: first the rows of its
 * files, by reference to the trusted instance's chunks, and then those of its tail. A rollup's
 * rows all come as batches, and so do a view's. */
#include "base/memory.h"
#include "query/buckets.h"
#include "query/job.h"
#include "query/view_scan.h"

/* One pass over one table. */
struct relay {
    const struct job_table *table;
    size_t *columns;
    size_t column_count;

    struct lake_reader reader;
    struct lake_snapshot source; /* a plain table's files, with the wanted columns */
    struct lake_cursor files;
    duckdb_data_chunk chunk; /* that the last output refers to */

    struct view_scan *view;    /* for a view's table */
    const struct batch *piece; /* what is being relayed of that */

    struct buckets *buckets; /* for a rollup, which refills the tail's one batch */
    size_t *sources;         /* where each column is in the tail's batches */
    struct batch *tail;
    size_t tail_count, tail_capacity;
    struct row_place next;
    struct row_place *places;
};

static void bind(duckdb_bind_info info)
{
    struct job *job = duckdb_bind_get_extra_info(info);
    duckdb_value parameter = duckdb_bind_get_parameter(info, 0);
    int64_t index = duckdb_is_null_value(parameter) ? -1 : duckdb_get_int64(parameter);
    duckdb_destroy_value(&parameter);
    if (index < 0 || (uint64_t)index >= job->table_count) {
        duckdb_bind_set_error(info, "there is no such table");
        return;
    }
    struct job_table *table = &job->tables[index];
    for (size_t i = 0; i < table->schema->count; i++)
        duck_bind_column(info, table->schema->columns[i].name, table->schema->columns[i].type);
    duckdb_bind_set_cardinality(info, table->rows, false);
    duckdb_bind_set_bind_data(info, table, NULL);
}

static void free_relay(void *opaque)
{
    struct relay *relay = opaque;
    duckdb_destroy_data_chunk(&relay->chunk);
    lake_cursor_close(&relay->files);
    lake_snapshot_free(&relay->source);
    view_scan_free(relay->view);
    buckets_free(relay->buckets);
    duckdb_disconnect(&relay->reader.duck.connection);
    for (size_t i = 0; i < relay->tail_count; i++)
        batch_free(&relay->tail[i]);
    free(relay->tail);
    free(relay->places);
    free(relay->sources);
    free(relay->columns);
    free(relay);
}

static int send_request(struct job *job, const struct relay *relay, struct error *err)
{
    struct buffer request = {0};
    buffer_append_varint(&request, (uint64_t)(relay->table - job->tables));
    buffer_append_sized(&request, buffer_slice(&relay->table->condition));
    for (size_t i = 0; i < relay->column_count; i++)
        buffer_append_varint(&request, relay->columns[i]);
    int result = channel_send(&job->channel, FRAME_SCAN, buffer_slice(&request), err);
    buffer_free(&request);
    return result;
}

static void read_source(struct relay *relay, struct reader *body)
{
    struct lake_snapshot *source = &relay->source;
    size_t capacity = 0;
    source->folder = slice_copy(reader_sized(body));
    while (reader_has_more(body))
        ARRAY_PUSH(source->files, source->file_count, capacity, channel_read_file(body));
    source->schema = schema_new(false);
    for (size_t i = 0; i < relay->column_count; i++) {
        const struct column *column = &relay->table->schema->columns[relay->columns[i]];
        schema_add(source->schema, column->name, column->type, NULL);
    }
}

static void take_frame(struct job *job, struct job_table *table, struct relay *relay, int type,
                       struct reader *body)
{
    struct batch rows = {0};
    if (type == FRAME_FILES) {
        read_source(relay, body);
        table->files_read = relay->source.file_count;
    } else if (type == FRAME_BUCKETS) {
        relay->buckets = buckets_open(body, &relay->reader, relay->sources, relay->column_count);
        table->files_read = buckets_file_count(relay->buckets);
        ARRAY_PUSH(relay->tail, relay->tail_count, relay->tail_capacity, rows);
        relay->next.batch = 1;
    } else if (type == FRAME_SCENE) {
        relay->view =
            view_scan_open(body, &relay->reader, &job->stash, relay->sources, relay->column_count);
    } else if (relay->view) {
        view_scan_add_tail(relay->view, body);
    } else if (relay->buckets) {
        buckets_add_tail(relay->buckets, body);
    } else {
        channel_read_rows(body, relay->column_count, &rows);
        ARRAY_PUSH(relay->tail, relay->tail_count, relay->tail_capacity, rows);
    }
}

/* Takes in the tail, and which files to read. */
static int receive_answer(struct job *job, struct job_table *table, struct relay *relay,
                          struct error *err)
{
    struct reader body;
    int type = 0;
    table->is_scanned = true;
    while ((type = channel_receive(&job->channel, &body, err)) >= FRAME_FILES && type < FRAME_END)
        take_frame(job, table, relay, type, &body);
    return type < 0 ? -1 : 0;
}

static int open_table(struct job *job, struct job_table *table, struct relay *relay,
                      struct error *err)
{
    /* A worker runs in the lake's directory, so no error can show where that is. */
    relay->reader.directory = ".";
    if (job->borrows_files)
        relay->reader.lender = borrower_lender(&job->borrower);
    duckdb_connect(job->trusted.database, &relay->reader.duck.connection);
    pthread_mutex_lock(&job->channel_lock);
    int result = send_request(job, relay, err) < 0 ? -1 : receive_answer(job, table, relay, err);
    pthread_mutex_unlock(&job->channel_lock);
    if (result == 0 && relay->buckets) {
        pthread_mutex_lock(&job->day_files_lock);
        result = buckets_use_cache(relay->buckets, &job->day_files, err);
        pthread_mutex_unlock(&job->day_files_lock);
    }
    return result < 0 ? -1
                      : lake_cursor_open(&relay->files, &relay->reader, &relay->source,
                                         &(struct readback){0}, err);
}

static void init(duckdb_init_info info)
{
    struct job_table *table = duckdb_init_get_bind_data(info);
    struct relay *relay = memory_new(1, sizeof *relay);
    relay->table = table;
    relay->places = memory_new(duckdb_vector_size(), sizeof *relay->places);
    relay->column_count = duckdb_init_get_column_count(info);
    relay->sources = memory_new(relay->column_count, sizeof *relay->sources);
    relay->columns = memory_new(relay->column_count, sizeof *relay->columns);
    for (size_t i = 0; i < relay->column_count; i++) {
        relay->columns[i] = duckdb_init_get_column_index(info, i);
        relay->sources[i] = i;
    }
    duckdb_init_set_init_data(info, relay, free_relay);
    struct error err;
    if (open_table(duckdb_init_get_extra_info(info), table, relay, &err) < 0)
        duckdb_init_set_error(info, err.message);
}

static enum column_type type_of(const struct relay *relay, size_t index)
{
    return relay->table->schema->columns[relay->columns[index]].type;
}

static int relay_files(struct relay *relay, duckdb_data_chunk output, struct error *err)
{
    duckdb_destroy_data_chunk(&relay->chunk);
    int fetched = lake_cursor_fetch(&relay->files, &relay->chunk, err);
    if (fetched > 0)
        duck_refer(output, relay->chunk);
    return fetched;
}

/* The index of the first that is `value`, or `end`. */
static size_t find_flag(const bool *flags, size_t first, size_t end, bool value)
{
    const bool *found = memchr(flags + first, value, end - first);
    return found ? (size_t)(found - flags) : end;
}

static void set_null(duckdb_vector vector, size_t first, size_t end)
{
    duckdb_vector_ensure_validity_writable(vector);
    uint64_t *validity = duckdb_vector_get_validity(vector);
    while (first < end) {
        size_t count = MIN(end - first, 64 - first % 64);
        validity[first / 64] &= ~(UINT64_MAX >> (64 - count) << first % 64);
        first += count;
    }
}

/* As duck_fill, but quicker, for numbers and times that lie together. A NULL's cell may hold
 * anything, and is not copied. */
static void copy_cells(duckdb_vector vector, const union cell *cells, const bool *present,
                       size_t count)
{
    union cell *data = duckdb_vector_get_data(vector);
    for (size_t row = 0; row < count;) {
        size_t gap = find_flag(present, row, count, false);
        memcpy(data + row, cells + row, (gap - row) * sizeof *data);
        if (gap == count)
            break;
        row = find_flag(present, gap, count, true);
        set_null(vector, gap, row);
    }
}

static void relay_column(struct relay *relay, const struct batch *batch, size_t index, size_t count,
                         duckdb_vector vector)
{
    enum column_type type = type_of(relay, index);
    size_t source = relay->sources[index];
    uint32_t first = relay->next.row;
    if (batch_has_column(batch, source) && !column_type_is_text(type) && type != COLUMN_BOOL) {
        const struct batch_column *column = &batch->columns[source];
        copy_cells(vector, column->cells + first, column->present + first, count);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        relay->places[i] = (struct row_place){0, first + i};
    duck_fill(vector, type, source, &batch, relay->places, count);
}

/* Returns whether that was the last of its rows. */
static bool relay_batch(struct relay *relay, const struct batch *batch, duckdb_data_chunk output)
{
    size_t count = MIN(duckdb_vector_size(), batch->rows - relay->next.row);
    for (size_t i = 0; i < relay->column_count; i++)
        relay_column(relay, batch, i, count, duckdb_data_chunk_get_vector(output, i));
    relay->next.row += (uint32_t)count;
    duckdb_data_chunk_set_size(output, count);
    if (relay->next.row < batch->rows)
        return false;
    relay->next.row = 0;
    return true;
}

static void relay_tail(struct relay *relay, duckdb_data_chunk output)
{
    if (relay->next.batch < relay->tail_count &&
        relay_batch(relay, &relay->tail[relay->next.batch], output))
        relay->next.batch++;
}

static int relay_view(struct relay *relay, duckdb_data_chunk output, struct error *err)
{
    int found = relay->next.row > 0 ? 1 : view_scan_next(relay->view, &relay->piece, err);
    if (found > 0)
        relay_batch(relay, relay->piece, output);
    return found;
}

static int refill_tail(struct relay *relay, struct error *err)
{
    int found = buckets_next(relay->buckets, relay->tail, err);
    if (found > 0)
        relay->next.batch = 0;
    return MIN(found, 0);
}

static void scan(duckdb_function_info info, duckdb_data_chunk output)
{
    struct relay *relay = duckdb_function_get_init_data(info);
    struct error err;
    int relayed = relay_files(relay, output, &err);
    if (relay->view)
        relayed = relay_view(relay, output, &err);
    if (relay->buckets && relay->next.batch == relay->tail_count)
        relayed = refill_tail(relay, &err);
    if (relayed < 0)
        duckdb_function_set_error(info, err.message);
    else if (relayed == 0)
        relay_tail(relay, output);
}

int relay_register(struct job *job, struct error *err)
{
    struct duck_function function = {
        .name = JOB_SCAN_FUNCTION,
        .takes_index = true,
        .projects = true,
        .bind = bind,
        .init = init,
        .scan = scan,
        .context = job,
    };
    return duck_register(&job->callers, &function, err);
}

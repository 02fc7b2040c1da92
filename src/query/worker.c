/* A worker process: it limits itself, then runs one query after another. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/report.h"
#include "base/thread.h"
#include "query/instances.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define DATA_FRAME_BYTES MIB
#define THREADS_MAX 4
#define NICENESS 5
/* After this long with no query, there is likely to be time to open an instance. */
#define LULL_MILLISECONDS 10
/* A worker that has grown this much is replaced, which is the sure way to give memory back. */
#define RETIREMENT_BYTES (192 * MIB)
#define STASH_BYTES (32 * MIB)

struct limits {
    int64_t memory_bytes;
    int64_t timeout;
};

/* A field of /proc/self/statm, in bytes. */
static int64_t memory_in_use(int field)
{
    char text[256] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    char *at = file ? fgets(text, sizeof text, file) : NULL;
    int64_t pages = 0;
    for (int i = 0; at && i <= field; i++)
        pages = strtoll(at, &at, 10);
    if (file)
        fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static int limit_self(const struct limits *limits, struct error *err)
{
    enum {
        DATA_FIELD = 5
    };
    struct rlimit data;
    getrlimit(RLIMIT_DATA, &data);
    data.rlim_max = MIN(data.rlim_max, (rlim_t)(memory_in_use(DATA_FIELD) + limits->memory_bytes));
    data.rlim_cur = data.rlim_max;
    if (setrlimit(RLIMIT_DATA, &data) < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        return error_set(err, ERROR_IO, "cannot limit its memory");

    /* Ingest comes first: for the processor, and when the machine runs out of memory. */
    setpriority(PRIO_PROCESS, 0, MIN(getpriority(PRIO_PROCESS, 0) + NICENESS, PRIO_MAX - 1));
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    prctl(PR_SET_NAME, "weir-sql");
    return 0;
}

/* DuckDB's own limit is set lower, so that it mostly gives its clear error first. */
static struct duck_options duck_options_for(const struct limits *limits)
{
    return (struct duck_options){MIN(thread_processors(), THREADS_MAX),
                                 limits->memory_bytes * 6 / 10};
}

/* A skim tells whose a row is by counting, so this is not left to DuckDB's defaults. */
static int keep_order(struct duck *trusted, struct error *err)
{
    return duck_execute(trusted->connection, "SET GLOBAL preserve_insertion_order = true", err);
}

static void read_table(struct reader *body, struct job_table *table)
{
    table->name = slice_copy(reader_sized(body));
    table->is_view = reader_byte(body);
    table->rows = reader_varint(body);
    table->files = reader_varint(body);
    table->schema = channel_read_schema(body);
}

static void read_query(struct job *job, struct reader *body)
{
    job->began = clock_steady();
    job->format = reader_byte(body);
    job->sql = slice_copy(reader_sized(body));
    job->table_count = reader_varint(body);
    job->tables = memory_new(job->table_count, sizeof *job->tables);
    for (size_t i = 0; i < job->table_count; i++)
        read_table(body, &job->tables[i]);
    job->caller = reader_varint(body);
    job->borrows_files = reader_byte(body);
}

static void forget_query(struct job *job)
{
    for (size_t i = 0; i < job->table_count; i++) {
        free(job->tables[i].name);
        schema_release(job->tables[i].schema);
        buffer_free(&job->tables[i].condition);
    }
    free(job->tables);
    free(job->sql);
    buffer_free(&job->channel.frame);
}

/* One transaction spans planning and running, so that now() is the same in both. */
static int begin_with_views(struct job *job, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "BEGIN;");
    for (size_t i = 0; i < job->table_count; i++) {
        buffer_append_text(&sql, "CREATE VIEW ");
        buffer_append_quoted(&sql, slice_of(job->tables[i].name), '"');
        buffer_printf(&sql, " AS FROM " JOB_SCAN_FUNCTION "(%zu);", i);
    }
    int result = duck_execute(job->callers.connection, buffer_text(&sql), err);
    buffer_free(&sql);
    return result;
}

static int prepare_one_select(struct job *job, duckdb_extracted_statements statements, idx_t count,
                              duckdb_prepared_statement *statement, struct error *err)
{
    const char *problem = duckdb_extract_statements_error(statements);
    if (problem && *problem)
        return error_set(err, ERROR_INVALID, "%s", problem);
    if (count != 1)
        return error_set(err, ERROR_INVALID, "give exactly one SELECT%s",
                         strcasestr(job->sql, "pivot") ? ", and list a PIVOT's values with IN"
                                                       : "");
    duckdb_prepare_extracted_statement(job->callers.connection, statements, 0, statement);
    problem = duckdb_prepare_error(*statement);
    /* DELETE and UPDATE fail this early, for wanting a table where there is a view. */
    if (problem && !strstr(problem, "base table"))
        return error_set(err, ERROR_INVALID, "%s", problem);
    if (problem || duckdb_prepared_statement_type(*statement) != DUCKDB_STATEMENT_TYPE_SELECT ||
        duckdb_nparams(*statement) > 0)
        return error_set(err, ERROR_INVALID, "only a SELECT can be run, and without parameters");
    return 0;
}

static int run_query(struct job *job, struct error *err)
{
    if (begin_with_views(job, err) < 0)
        return -1;
    duckdb_extracted_statements statements = NULL;
    duckdb_prepared_statement statement = NULL;
    idx_t count = duckdb_extract_statements(job->callers.connection, job->sql, &statements);
    int result = prepare_one_select(job, statements, count, &statement, err);
    if (result == 0) {
        plan_find_conditions(job);
        result = (job->format == QUERY_PARQUET ? export_send : result_send)(job, statement, err);
        /* From here on, the line that DuckDB quotes is not one that the caller wrote. */
        char *quotation = result < 0 ? strstr(err->message, "\n\nLINE ") : NULL;
        if (quotation)
            *quotation = '\0';
    }
    duckdb_destroy_prepare(&statement);
    duckdb_destroy_extracted(&statements);
    return result;
}

void job_write_source(const struct job *job, struct buffer *sql)
{
    buffer_append_text(sql, "FROM query(");
    buffer_append_quoted(sql, slice_of(job->sql), '\'');
    buffer_append_text(sql, ")");
}

int job_send_data(struct job *job, struct slice data, struct error *err)
{
    int result = 0;
    pthread_mutex_lock(&job->channel_lock);
    while (result == 0 && data.length > 0) {
        struct slice part = {data.data, MIN(data.length, DATA_FRAME_BYTES)};
        result = channel_send(&job->channel, FRAME_DATA, part, err);
        data = slice_after(data, part.length);
    }
    pthread_mutex_unlock(&job->channel_lock);
    return result;
}

/* DuckDB's advice about memory names settings that a caller cannot change. */
static void explain_failure(const struct limits *limits, struct error *err)
{
    if (strstr(err->message, DUCK_OUT_OF_MEMORY) || strstr(err->message, "bad_alloc") ||
        strstr(err->message, "Allocation failure"))
        error_format(err, ERROR_TOO_LARGE,
                     "the query needs more than %" PRId64 " MB of memory (--sql-memory)",
                     limits->memory_bytes / (int64_t)MIB);
}

/* Returns whether to take another query. */
static bool serve_one(struct job *job, struct instances *instances, const struct limits *limits)
{
    enum {
        RESIDENT_FIELD = 1
    };
    struct reader body;
    struct error failure = {0};
    struct error err;
    if (channel_receive(&job->channel, &body, &err) != FRAME_QUERY)
        return false;
    /* The hub kills at the deadline. This is for when the hub has been killed itself. */
    alarm((unsigned)MIN(limits->timeout / SECOND + 2, INT32_MAX));
    read_query(job, &body);
    stash_begin_round(&job->stash);
    bool failed =
        instances_connect(instances, job->caller, &failure) < 0 || run_query(job, &failure) < 0;
    if (failed)
        explain_failure(limits, &failure);
    /* A streamed query that failed may leave tasks behind, which must not speak after the end. */
    duckdb_disconnect(&job->callers.connection);

    bool reusable = failure.code != ERROR_TOO_LARGE &&
                    memory_in_use(RESIDENT_FIELD) < (int64_t)RETIREMENT_BYTES;
    struct buffer ending = {0};
    buffer_append_byte(&ending, reusable);
    buffer_append_byte(&ending, failure.code);
    buffer_append_text(&ending, failure.message);
    int sent = channel_send(&job->channel, failed ? FRAME_FAILED : FRAME_DONE,
                            buffer_slice(&ending), &err);
    buffer_free(&ending);
    instances_return(instances, job->sql, !failed);
    forget_query(job);
    alarm(0);
    return sent == 0 && reusable;
}

static int serve(struct job *job, const struct limits *limits, struct error *err)
{
    struct instances instances = {.job = job, .options = duck_options_for(limits)};
    int result = instances_open_spare(&instances, err);
    while (result == 0 && serve_one(job, &instances, limits)) {
        struct pollfd hub = {job->channel.socket, POLLIN, 0};
        if (!instances_have_spare(&instances) && poll(&hub, 1, LULL_MILLISECONDS) == 0)
            result = instances_open_spare(&instances, err);
    }
    instances_close(&instances);
    return result;
}

int query_worker_main(int count, char **arguments)
{
    struct job job = {
        .channel = {.socket = CHANNEL_DESCRIPTOR,
                    .asker = -1,
                    .deadline = NEVER,
                    .frame_max = UINT32_MAX},
        .channel_lock = PTHREAD_MUTEX_INITIALIZER,
        .borrower = {&job.channel, &job.channel_lock, .lock = PTHREAD_MUTEX_INITIALIZER},
        .day_files_lock = PTHREAD_MUTEX_INITIALIZER,
        .stash = {.lock = PTHREAD_MUTEX_INITIALIZER, .bytes_max = STASH_BYTES},
    };
    struct limits limits;
    struct error err = {ERROR_INVALID, "this command is for the hub's own use"};
    bool ready = count == 2 &&
                 quantity_parse_count(arguments[0], &limits.memory_bytes, &err) == 0 &&
                 quantity_parse_count(arguments[1], &limits.timeout, &err) == 0 &&
                 limit_self(&limits, &err) == 0 &&
                 duck_open(&job.trusted, duck_options_for(&limits), &err) == 0 &&
                 keep_order(&job.trusted, &err) == 0 && export_register(&job, &err) == 0 &&
                 serve(&job, &limits, &err) == 0;
    if (!ready)
        report(REPORT_ERROR, "a SQL worker cannot start: %s", err.message);
    file_cache_free(&job.day_files);
    stash_free(&job.stash);
    duck_close(&job.trusted);
    buffer_free(&job.borrower.finished);
    return !ready;
}

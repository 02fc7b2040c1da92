/* The worker processes: starting, lending and killing them. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "query/conversation.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    pid_t process; /* zero if it is not running; changed under the pool's lock */
    int socket;
    bool is_lent;
    uint64_t caller; /* to whom, now or last */
};

struct query_pool {
    struct query_options options;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    struct worker *workers;
    bool cancelled;
};

/* A worker inherits no secrets from the environment. A sanitized build keeps its settings. */
static void choose_environment(char *chosen[5])
{
    size_t count = 0;
    chosen[count++] = "TZ=UTC";
    /* Planning a query is mostly small allocations, of which glibc keeps only seven a size at hand.
     */
    chosen[count++] = "GLIBC_TUNABLES=glibc.malloc.tcache_count=256";
    for (char **each = environ; *each && count < 4; each++)
        if (slice_starts_with(slice_of(*each), SLICE("ASAN_OPTIONS=")) ||
            slice_starts_with(slice_of(*each), SLICE("TSAN_OPTIONS=")))
            chosen[count++] = *each;
    chosen[count] = NULL;
}

static int spawn(const struct query_options *options, int socket, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, CHANNEL_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL_DESCRIPTOR + 1);
    posix_spawn_file_actions_addchdir_np(&actions, options->lake_directory);

    /* In a group of its own, so that a Ctrl-C is the hub's to deal with. */
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    char *memory = memory_printf("%" PRId64, options->memory_bytes);
    char *timeout = memory_printf("%" PRId64, options->timeout);
    char *arguments[] = {"weir", QUERY_WORKER_COMMAND, memory, timeout, NULL};
    char *environment[5];
    choose_environment(environment);
    int status =
        posix_spawn(process, "/proc/self/exe", &actions, &attributes, arguments, environment);
    free(memory);
    free(timeout);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

/* With the lock. */
static int start_worker(const struct query_pool *pool, struct worker *worker, struct error *err)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_system(err, errno, "cannot start a SQL worker");
    int status = spawn(&pool->options, sockets[1], &worker->process);
    close(sockets[1]);
    if (status != 0) {
        close(sockets[0]);
        worker->process = 0;
        return error_set(err, ERROR_IO, "cannot start a SQL worker: %s", strerrordesc_np(status));
    }
    worker->socket = sockets[0];
    return 0;
}

/* With the lock. */
static void end_worker(struct worker *worker)
{
    if (!worker->process)
        return;
    kill(worker->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->process, NULL, 0));
    close(worker->socket);
    worker->process = 0;
}

/* A cold start costs many times what a small query does, so one worker is always ready. */
static void keep_one_ready(struct query_pool *pool, struct worker *spare)
{
    struct error err;
    for (int i = 0; i < pool->options.workers; i++)
        if (pool->workers[i].process)
            return;
    if (!pool->cancelled && start_worker(pool, spare, &err) < 0)
        report(REPORT_WARNING, "%s", err.message);
}

struct query_pool *query_pool_start(const struct query_options *options)
{
    struct query_pool *pool = memory_new(1, sizeof *pool);
    pool->options = *options;
    pool->options.lake_directory = memory_copy_text(options->lake_directory);
    pool->workers = memory_new((size_t)options->workers, sizeof *pool->workers);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->returned, NULL);
    keep_one_ready(pool, &pool->workers[0]);
    return pool;
}

void query_pool_cancel(struct query_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->cancelled = true;
    for (int i = 0; i < pool->options.workers; i++)
        if (pool->workers[i].process)
            kill(pool->workers[i].process, SIGKILL);
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

void query_pool_free(struct query_pool *pool)
{
    if (!pool)
        return;
    for (int i = 0; i < pool->options.workers; i++)
        end_worker(&pool->workers[i]);
    free(pool->workers);
    free((char *)pool->options.lake_directory);
    free(pool);
}

size_t query_pool_running(struct query_pool *pool)
{
    size_t count = 0;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < pool->options.workers; i++)
        count += pool->workers[i].is_lent;
    pthread_mutex_unlock(&pool->lock);
    return count;
}

/* Best is one that is running, and best of those one that has an instance for the caller. */
static int fitness(const struct worker *worker, uint64_t caller)
{
    return worker->process ? 1 + (worker->caller == caller) : 0;
}

static struct worker *find_free(struct query_pool *pool, uint64_t caller)
{
    struct worker *found = NULL;
    int held = 0;
    for (struct worker *each = pool->workers; each < pool->workers + pool->options.workers;
         each++) {
        held += each->is_lent && each->caller == caller;
        if (!each->is_lent && (!found || fitness(each, caller) > fitness(found, caller)))
            found = each;
    }
    return held < pool->options.workers - 1 ? found : NULL;
}

/* An idle worker says nothing, so anything to read means that it has died. */
static bool has_died(const struct worker *worker)
{
    return recv(worker->socket, &(char){0}, 1, MSG_DONTWAIT | MSG_PEEK) >= 0 || errno != EAGAIN;
}

static int refuse_cancelled(struct error *err)
{
    return error_set(err, ERROR_IO, "the hub is stopping");
}

static int borrow_locked(struct query_pool *pool, uint64_t caller, struct worker **worker,
                         struct error *err)
{
    int64_t deadline = clock_steady() + 2 * pool->options.timeout;
    while (!pool->cancelled && !(*worker = find_free(pool, caller)))
        if (!thread_wait_until(&pool->returned, &pool->lock, deadline))
            return error_set(err, ERROR_BUSY, "the SQL workers are busy: try again");
    if (pool->cancelled)
        return refuse_cancelled(err);
    if ((*worker)->process && has_died(*worker))
        end_worker(*worker);
    if (!(*worker)->process && start_worker(pool, *worker, err) < 0)
        return -1;
    (*worker)->is_lent = true;
    (*worker)->caller = caller;
    return 0;
}

/* With the lock. Says what a broken conversation means to the caller. */
static void explain_break(const struct query_pool *pool, struct error *err)
{
    if (pool->cancelled)
        refuse_cancelled(err);
    else if (err->code == ERROR_BUSY)
        error_format(err, ERROR_TOO_LARGE, "the query was stopped after %g s (--sql-timeout)",
                     (double)pool->options.timeout / SECOND);
    else if (err->code == ERROR_IO)
        error_format(err, ERROR_TOO_LARGE,
                     "the query ended its worker, most likely by needing more than %" PRId64
                     " MB of memory (--sql-memory)",
                     pool->options.memory_bytes / (int64_t)MIB);
}

int query_run(struct query_pool *pool, const struct query *query, struct buffer *result,
              struct error *err)
{
    return query_run_with(pool, query, NULL, result, err);
}

int query_run_with(struct query_pool *pool, const struct query *query,
                   const struct query_source *source, struct buffer *result, struct error *err)
{
    if (strlen(query->sql) > QUERY_SQL_MAX)
        return error_set(err, ERROR_TOO_LARGE, "the SQL is longer than 1 MB");
    struct worker *worker = NULL;
    pthread_mutex_lock(&pool->lock);
    int outcome = borrow_locked(pool, query->caller, &worker, err);
    pthread_mutex_unlock(&pool->lock);
    if (outcome < 0)
        return -1;

    struct channel channel = {
        .socket = worker->socket,
        .asker = query->socket,
        .deadline = clock_steady() + pool->options.timeout,
        .frame_max = 16 * MIB,
    };
    bool reusable = false;
    struct loans loans = {.query = query};
    outcome =
        conversation_run(&channel, query, source, pool->options.lake_has_store ? &loans : NULL,
                         result, &reusable, err);
    loans_end(&loans);
    buffer_free(&channel.frame);

    pthread_mutex_lock(&pool->lock);
    if (outcome < 0 && loans.failure.code)
        *err = loans.failure;
    else if (outcome < 0)
        explain_break(pool, err);
    if (!reusable)
        end_worker(worker);
    keep_one_ready(pool, worker);
    worker->is_lent = false;
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
    return outcome;
}

bool query_may_need_table(const char *sql, const char *table)
{
    /* The ways to list tables, or to name one without spelling it. */
    static const char *const listings[] = {"show",    "describe", "information_schema", "duckdb_",
                                           "sqlite_", "pg_",      "query_table",        "query("};
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        if (strcasestr(sql, listings[i]))
            return true;
    return strcasestr(sql, table) != NULL;
}

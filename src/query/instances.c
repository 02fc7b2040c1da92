#include "query/instances.h"

#include "base/memory.h"

static void close_instance(struct instance *instance)
{
    duckdb_close(&instance->database);
    *instance = (struct instance){0};
}

static int open_instance(struct instances *instances, struct instance *instance, struct error *err)
{
    static const char seal[] = "SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false;"
                               "SET disabled_filesystems = 'LocalFileSystem';"
                               "SET allowed_configs = ['disabled_optimizers'];"
                               "SET lock_configuration = true;";
    struct duck *duck = &instances->job->callers;
    if (duck_open(duck, instances->options, err) < 0 || relay_register(instances->job, err) < 0 ||
        functions_register(duck, err) < 0 || duck_execute(duck->connection, seal, err) < 0) {
        duck_close(duck);
        return -1;
    }
    duckdb_disconnect(&duck->connection);
    instance->database = duck->database;
    duck->database = NULL;
    return 0;
}

static bool is_spare(const struct instance *instance)
{
    return instance->database && instance->last_use == 0;
}

bool instances_have_spare(const struct instances *instances)
{
    for (size_t i = 0; i < INSTANCES_MAX; i++)
        if (is_spare(&instances->slots[i]))
            return true;
    return false;
}

static struct instance *find_spare(struct instances *instances, struct error *err)
{
    struct instance *oldest = instances->slots;
    for (struct instance *each = instances->slots; each < instances->slots + INSTANCES_MAX;
         each++) {
        if (is_spare(each))
            return each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    close_instance(oldest);
    return open_instance(instances, oldest, err) < 0 ? NULL : oldest;
}

int instances_open_spare(struct instances *instances, struct error *err)
{
    return find_spare(instances, err) ? 0 : -1;
}

static struct instance *find_for(struct instances *instances, uint64_t caller, struct error *err)
{
    for (struct instance *each = instances->slots; each < instances->slots + INSTANCES_MAX; each++)
        if (each->last_use > 0 && each->caller == caller)
            return each;
    return find_spare(instances, err);
}

int instances_connect(struct instances *instances, uint64_t caller, struct error *err)
{
    struct instance *instance = find_for(instances, caller, err);
    if (!instance)
        return -1;
    instance->caller = caller;
    instance->last_use = ++instances->uses;
    struct duck *duck = &instances->job->callers;
    duck->database = instance->database;
    return duckdb_connect(duck->database, &duck->connection) == DuckDBSuccess
               ? 0
               : error_set(err, ERROR_IO, "cannot connect to DuckDB");
}

/* A SELECT can call a few functions that change the whole instance, such as enable_logging(). To
 * do so it must spell their names, or that of a function which runs SQL given as text, or use
 * escapes. test_sql.py fails if a new DuckDB has functions that this list has not considered. */
static bool may_change_instance(const char *sql)
{
    static const char *const signs[] = {"enable_",    "disable_", "truncate_", "write_log",
                                        "checkpoint", "query",    "serialize", "u&"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(sql, signs[i]))
            return true;
    return false;
}

void instances_return(struct instances *instances, const char *sql, bool succeeded)
{
    struct duck *duck = &instances->job->callers;
    for (struct instance *each = instances->slots; each < instances->slots + INSTANCES_MAX; each++)
        if (each->database == duck->database && (!succeeded || may_change_instance(sql)))
            close_instance(each);
    duck->database = NULL;
}

void instances_close(struct instances *instances)
{
    for (size_t i = 0; i < INSTANCES_MAX; i++)
        close_instance(&instances->slots[i]);
}
